"""Any declaration as a scikit-learn estimator."""

from difflib import get_close_matches
from typing import Any, Self

from ..canonical.data import Data
from ..errors import SVMError
from ..model.arrays import Array
from ..model.catalogue import EpsilonInsensitive
from ..options import Options
from ..svm import SVM
from .base import Estimator
from .problems import row_count
from .regressors import Regressor
from .voting import Classifier


class _Wrapper(Estimator):
    """Adds ``solutions_`` to the fitted state: one for each binary problem, numbered by that problem's rows."""

    _declared = "svm"
    _default: SVM
    svm: SVM | None
    solver: str
    tol: float
    max_iter: int | None
    time_limit: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, data: Any = None, **columns: Any) -> Self:
        """Side data for ``v.data`` comes as keywords (``z=z``), or as a data frame or a dict in ``data``.

        scikit-learn slices keywords and frames with the folds. It cannot slice a dict.
        """
        if slips := get_close_matches("sample_weight", columns, cutoff=0.8):
            raise ValueError(f"{slips[0]}= would be side data, not weights. Use sample_weight=, or put it in data=.")
        side = side_data(data, columns)
        with self._all_or_nothing():
            try:
                self.solutions_, _ = self._fit(X, y, sample_weight, side)
            except ValueError as error:
                longer = [k for k, x in data.items() if row_count(x) > row_count(X)] if isinstance(data, dict) else []
                if not longer or isinstance(error, SVMError):
                    raise
                raise ValueError(
                    f"{error} Note that data[{longer[0]!r}] has more rows than X. Cross-validation cannot slice a "
                    f"dict: pass fit(X, y, {longer[0]}=...), or a data frame as data."
                ) from error
        return self

    def _declared_value(self) -> Any:
        return self._default if self.svm is None else self.svm

    def _precomputed(self) -> bool:
        return isinstance(self.svm, SVM) and self.svm.kernel.precomputed

    def _options(self) -> Options:
        return Options(
            self.solver, self.tol, max_iter=self.max_iter, time_limit=self.time_limit, n_jobs=self.n_jobs,
            allow_indefinite=True,
        )  # fmt: skip

    def _declaration(self, data: Data) -> SVM:
        svm, name = self._declared_value(), type(self).__name__
        if not isinstance(svm, SVM):
            raise ValueError(f"{name} takes a declaration such as svmopt.SVM(C=10), not {svm!r}.")
        if svm.loss.task not in (None, self._task):
            raise ValueError(f"{name} needs a {self._task} loss, but {svm.loss!r} is a {svm.loss.task} loss.")
        return svm


def side_data(data: Any, columns: dict[str, Any]) -> dict[str, Any]:
    if names := getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in names}
    if data is not None and not hasattr(data, "keys"):
        raise ValueError(f"data must be a data frame or a dict of arrays, not a {type(data).__name__}.")
    return ({} if data is None else dict(data)) | columns


class SVMClassifier(Classifier, _Wrapper):
    """A classifier from any declaration, one-vs-one ("ovo") or one-vs-rest ("ovr"). By default ``SVM()``."""

    _default = SVM()

    def __init__(
        self, svm: SVM | None = None, *, multi_class: str = "ovo", class_weight: Any = None, solver: str = "auto",
        tol: float = 1e-6, max_iter: int | None = None, time_limit: float | None = None, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.svm, self.multi_class, self.class_weight, self.solver = svm, multi_class, class_weight, solver
        self.tol, self.max_iter, self.time_limit, self.n_jobs = tol, max_iter, time_limit, n_jobs

    def _options(self) -> Options:
        if self.multi_class not in ("ovo", "ovr"):
            raise ValueError(f'multi_class must be "ovo" or "ovr", but is {self.multi_class!r}.')
        self._pairwise = self.multi_class == "ovo"
        return super()._options()

    def _by_pair(self) -> bool:
        return self._pairwise

    def decision_function(self, X: Any) -> Array:
        """One value a row for two classes, and otherwise one for each class."""
        return self._evaluate(X, self._scores)

    def predict(self, X: Any) -> Array:
        best = self._evaluate(X, self._best)
        return self.classes_[best]


class SVMRegressor(Regressor, _Wrapper):
    """A regressor from any declaration. By default ``SVM(EpsilonInsensitive())``."""

    _default = SVM(EpsilonInsensitive())

    def __init__(
        self, svm: SVM | None = None, *, solver: str = "auto", tol: float = 1e-6, max_iter: int | None = None,
        time_limit: float | None = None, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.svm, self.solver, self.tol = svm, solver, tol
        self.max_iter, self.time_limit, self.n_jobs = max_iter, time_limit, n_jobs
