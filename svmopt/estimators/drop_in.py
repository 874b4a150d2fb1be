"""What the five counterparts of scikit-learn's estimators share: its parameters and fitted attributes."""

import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ..canonical.data import Data
from ..canonical.limits import require_memory
from ..model.arrays import Array, Matrix, as_matrix, dense, is_sparse
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import Precomputed
from ..model.losses import NOVELTY
from ..model.value import check_number
from ..options import Options
from ..svm import SVM
from . import expansion
from .base import Estimator
from .libsvm_forms import PARAMETERS, declare, named_kernel, resolve_gamma
from .problems import row_count


class DropIn(Estimator):
    """Adds ``n_support_``, ``shape_fit_`` and ``_gamma`` to the fitted state.

    A plain function as ``kernel`` may take samples of any kind, such as strings. Its Gram matrix is fitted as a
    precomputed one, and ``_samples`` keeps the support vectors as they were given.
    """

    _declared = "kernel"
    _impl: str  # LIBSVM's name for the problem
    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    tol: float
    cache_size: float
    verbose: bool
    max_iter: int

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the certified tolerance ``tol``, or raise. A row of weight 2 counts as two rows."""
        with self._all_or_nothing():
            _, groups = self._fit(X, y, sample_weight)
            self.n_support_ = np.bincount(groups, minlength=len(getattr(self, "classes_", [0]))).astype(np.int32)
            self._samples = _safe_indexing(as_samples(X), self.support_) if self._calls_function() else None
        if self.verbose:
            print(self.certificate_)
        return self

    def _calls_function(self) -> bool:
        return callable(self.kernel) and not isinstance(self.kernel, BaseKernel)

    def _precomputed(self) -> bool:
        return self._calls_function() or self.kernel in ("precomputed", Precomputed())

    def _thread_safe(self) -> bool:
        return self._samples is None and super()._thread_safe()

    def _options(self) -> Options:
        check_number("cache_size", self.cache_size, 0)
        if not isinstance(self.max_iter, numbers.Integral) or not (self.max_iter == -1 or self.max_iter > 0):
            raise ValueError(f"max_iter must be a positive integer, or -1 for no limit, but is {self.max_iter!r}.")
        return Options(
            tol=self.tol, max_iter=None if self.max_iter == -1 else self.max_iter, n_jobs=self.n_jobs,
            memory=self.cache_size * 1e6, allow_indefinite=True,
        )  # fmt: skip

    def _validated(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        if not self._calls_function():
            X, y = super()._validated(X, y)
            self.shape_fit_ = X.shape
            return X, y
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        X, y = self._checked_samples(X, reset=True), None if self._task == NOVELTY else column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        self.shape_fit_ = getattr(X, "shape", None) or (len(X),)
        return gram(self.kernel, X, X), y

    def _checked_samples(self, X: Any, reset: bool) -> Any:
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, skip_check_array=True, reset=reset)
        return as_samples(X)

    def _declaration(self, data: Data) -> SVM:
        uses_gamma = self.kernel in ("poly", "polynomial", "rbf", "sigmoid")
        self._gamma = resolve_gamma(self.gamma, data.X, data.weights) if uses_gamma else 0.0
        kernel = "precomputed" if self._calls_function() else self.kernel
        if not isinstance(kernel, BaseKernel):
            kernel = named_kernel(kernel, self.degree, self._gamma, self.coef0)
        parameters = {name: getattr(self, name) for name in PARAMETERS[self._impl]}
        return declare(self._impl, kernel, float(data.weights.sum()), parameters)

    def _evaluator(self, X: Any) -> tuple[int, expansion.Evaluator]:
        if self._samples is None:
            return super()._evaluator(X)
        X, columns = self._checked_samples(X, reset=False), np.arange(len(self.support_))

        def evaluate(span: slice) -> Array:
            K = gram(self.kernel, _safe_indexing(X, span), self._samples)
            return expansion.kernel_values(K, self.kernel_, columns, self._blocks, self.intercept_)(slice(None))

        return row_count(X), evaluate

    @property
    def support_vectors_(self) -> Matrix:
        check_is_fitted(self)
        return np.empty((0, 0)) if self.kernel_.precomputed else self._basis

    @property
    def dual_coef_(self) -> Matrix:
        return self._like_input(np.vstack([coef for _, coef in self._fitted()._blocks]).T)

    @property
    def coef_(self) -> Matrix:
        return self._like_input(super().coef_)

    @property
    def fit_status_(self) -> int:
        """0 if the fit is certified, and otherwise 1."""
        return int(not self._fitted().certificate_.ok)

    def _fitted(self) -> Self:
        check_is_fitted(self)
        return self

    def _like_input(self, values: Array) -> Matrix:
        return csr_array(values) if is_sparse(self._basis) else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed() and not self._calls_function()
        return tags


def as_samples(X: Any) -> Any:
    """X for a user's kernel: as it is, except that float32 would round the Gram matrix into an indefinite one."""
    X = X.tocsr() if is_sparse(X) else X
    return X.astype(float, copy=False) if getattr(getattr(X, "dtype", None), "kind", "") == "f" else X


def gram(function: Callable[[Any, Any], Any], A: Any, B: Any) -> Array:
    shape = row_count(A), row_count(B)
    if not all(shape):
        return np.zeros(shape)
    advice = "Pass kernel=svmopt.Kernel(function), which is evaluated in blocks."
    require_memory(16.0 * shape[0] * shape[1], f"A Gram matrix of {shape[0]:,} by {shape[1]:,}", advice)
    K = dense(as_matrix(function(A, B), "The result of the kernel function"))
    if K.shape != shape:
        raise ValueError(f"The kernel function must give a Gram matrix of shape {shape}, but gave shape {K.shape}.")
    return K
