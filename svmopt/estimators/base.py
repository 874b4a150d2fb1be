"""What every estimator does: fit its problems, keep the result, and evaluate it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from ..canonical.data import Data, feature_names, row_numbers
from ..canonical.limits import require_memory
from ..canonical.threads import run_all, threads
from ..model.arrays import Array, Matrix, as_matrix
from ..model.losses import NOVELTY, REGRESSION
from ..model.value import Value
from ..options import Options
from ..solution import Solution
from ..svm import SVM
from . import expansion
from .fitting import solve_all, warn_if_uncertified
from .problems import Problem, joint_certificate, unlabelled, whole

_CHUNK_VALUES, _CHUNK_ROWS = 1_000_000, 4096


class Estimator(BaseEstimator):
    """The fitted state is plain data, so ``vars(estimator)`` can be stored, and predicting needs no loss.

    certificate_, n_iter_, n_features_in_, feature_names_in_, classes_, class_weight_
    kernel_      the kernel, with gamma resolved
    support_     rows of the caller's X, grouped by class
    intercept_   one for each binary machine
    _basis       X[support_], then any other points; ``support_`` itself with a precomputed kernel
    _blocks      the coefficients of ``_basis``, as a list of pairs of arrays (see ``expansion``)
    _planes      (w, centre, levels) with the linear kernel, and otherwise None
    """

    _task: str
    _declared: str  # the parameter that may hold a declaration, whose own parameters are then nested in it
    _overrides: Mapping[str, Any] = MappingProxyType({})
    n_jobs: int | None

    def _precomputed(self) -> bool:
        raise NotImplementedError

    def _options(self) -> Options:
        raise NotImplementedError

    def _declaration(self, data: Data) -> SVM:
        raise NotImplementedError

    def _declared_value(self) -> Any:
        return getattr(self, self._declared)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        if not (deep and isinstance(value := self._declared_value(), Value)):
            return super().get_params(deep)
        nested = value.nested_parameters()
        return super().get_params(deep=False) | {f"{self._declared}__{name}": x for name, x in nested.items()}

    def set_params(self, **params: Any) -> Self:
        """``svm__loss__tau``, ``kernel__sigma`` and the like put a changed copy in place of the immutable value."""
        super().set_params(**{name: x for name, x in params.items() if "__" not in name})
        prefix, nested = f"{self._declared}__", {name: x for name, x in params.items() if "__" in name}
        if nested and isinstance(value := self._declared_value(), Value):
            setattr(self, self._declared, value.replace(**{k.removeprefix(prefix): x for k, x in nested.items()}))
            return self
        return super().set_params(**nested)

    def _fit_with(self, overrides: Mapping[str, Any], X: Any, y: Any, **more: Any) -> None:
        """``fit``, with options of a solve that scikit-learn's parameters lack."""
        self._overrides = overrides
        try:
            self.fit(X, y, **more)
        finally:
            del self._overrides

    def _scales(self, solutions: list[Solution]) -> Array:
        """The factor from each solution's decision function to the estimator's."""
        return np.ones(len(solutions))

    def _split(self, data: Data, y: Any) -> tuple[Data, list[Problem], Array]:
        """The data with its final weights, the problems, and each row's group of support vectors."""
        if self._task == REGRESSION:
            data = replace(data, y=row_numbers(y, "y", len(data.y)).copy(), task=REGRESSION)
        return data, whole(data), np.zeros(len(data.y), int)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        if _is_plain(X, 2) and (self._task == NOVELTY or (_is_plain(y, 1) and len(y) == len(X))):
            return validate_data(self, X, skip_check_array=True), y
        if self._task == NOVELTY:
            return validate_data(self, X, accept_sparse="csr", dtype=np.float64), None
        return validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=self._task == REGRESSION)

    def _fit(self, X: Any, y: Any, sample_weight: Any, side: Any = None) -> tuple[list[Solution], Array]:
        """The solutions, and the group of each support vector."""
        options, names = replace(self._options(), **self._overrides), feature_names(X)
        X, y = self._validated(X, y)
        data = replace(unlabelled(X, sample_weight, side, self._precomputed()), feature_names=names)
        svm = self._declaration(data)
        data, problems, groups = self._split(data, y)
        self.kernel_ = kernel = svm.kernel
        size = 16.0 * len(problems) * data.X.shape[1] * kernel.linear
        require_memory(size, f"Keeping {len(problems):,} hyperplanes", "Use fewer classes or features.")
        solutions = solve_all(svm, data, problems, options)

        scales, by_pair = self._scales(solutions), len(problems) > 1 and isinstance(problems[0].key, tuple)
        support, blocks = expansion.gather(problems, solutions, scales, groups, by_pair)
        basis = support if kernel.precomputed else data.X[support]
        self._basis, self._blocks = expansion.with_other_points(basis, blocks, solutions, scales)
        self._planes = expansion.hyperplanes(solutions, scales) if kernel.linear else None
        self.support_, self.intercept_ = support.astype(np.int32), scales * [x.b for x in solutions]
        iterations = np.array([x.iterations for x in solutions])
        self.n_iter_ = iterations if problems[0].signs is not None else int(iterations[0])
        self.certificate_ = joint_certificate(problems, (x.certificate for x in solutions))
        warn_if_uncertified(solutions, options)
        return solutions, groups[support]

    def _evaluator(self, X: Any) -> tuple[int, expansion.Evaluator]:
        Z = as_matrix(validate_data(self, X, accept_sparse="csr", reset=False, skip_check_array=_is_plain(X, 2)))
        if self._planes is not None:
            return Z.shape[0], expansion.linear_values(Z, *self._planes)
        return Z.shape[0], expansion.kernel_values(Z, self.kernel_, self._basis, self._blocks, self.intercept_)

    def _evaluate(self, X: Any, finish: Callable[[Array], Array] = lambda values: values[0]) -> Array:
        """``finish`` of the machines' values, a bounded number of rows at a time."""
        check_is_fitted(self)
        with threads(self.n_jobs):
            n, evaluate = self._evaluator(X)
            chunks = -(-n // min(max(_CHUNK_VALUES // len(self.intercept_), 64), _CHUNK_ROWS))
            spans = [slice(n * i // chunks, n * (i + 1) // chunks) for i in range(chunks)]
            if self._thread_safe():
                return np.concatenate(run_all(lambda span: finish(evaluate(span)), spans))
            return np.concatenate([finish(evaluate(span)) for span in spans])

    def _thread_safe(self) -> bool:
        return self.kernel_.thread_safe

    @property
    def coef_(self) -> Matrix:
        """One row of feature weights for each binary machine. Linear kernel only."""
        check_is_fitted(self)
        if self._planes is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = self._planes[0].T
        coef.flags.writeable = False
        return coef

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed()
        tags.input_tags.sparse = True
        return tags


def _is_plain(values: Any, ndim: int) -> bool:
    """Whether scikit-learn's conversion would change nothing. It costs a small fit a tenth of its time."""
    plain = type(values) is np.ndarray and values.ndim == ndim and values.size > 0 and values.dtype.kind in "biuf"
    return plain and (ndim == 2 or bool(np.isfinite(values).all()))
