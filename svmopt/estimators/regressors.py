"""SVR and NuSVR."""

from typing import Any

from sklearn.base import RegressorMixin

from ..model.arrays import Array
from ..model.losses import REGRESSION
from .base import Estimator
from .drop_in import DropIn


class Regressor(RegressorMixin, Estimator):
    _task = REGRESSION

    def predict(self, X: Any) -> Array:
        return self._evaluate(X)


class SVR(Regressor, DropIn):
    """epsilon-support vector regression, with the parameters of ``sklearn.svm.SVR`` and a ``certificate_``."""

    _impl = "epsilon_svr"

    def __init__(
        self, *, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale", coef0: float = 0.0, tol: float = 1e-6,
        C: float = 1.0, epsilon: float = 0.1, shrinking: bool = True, cache_size: float = 2000,
        verbose: bool = False, max_iter: int = -1, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.kernel, self.degree, self.gamma, self.coef0, self.tol = kernel, degree, gamma, coef0, tol
        self.C, self.epsilon, self.shrinking, self.cache_size = C, epsilon, shrinking, cache_size
        self.verbose, self.max_iter, self.n_jobs = verbose, max_iter, n_jobs


class NuSVR(Regressor, DropIn):
    """nu-support vector regression, with the parameters of ``sklearn.svm.NuSVR`` and a ``certificate_``."""

    _impl = "nu_svr"

    def __init__(
        self, *, nu: float = 0.5, C: float = 1.0, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale",
        coef0: float = 0.0, shrinking: bool = True, tol: float = 1e-6, cache_size: float = 2000,
        verbose: bool = False, max_iter: int = -1, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.kernel, self.degree, self.gamma, self.coef0, self.tol = kernel, degree, gamma, coef0, tol
        self.nu, self.C, self.shrinking, self.cache_size = nu, C, shrinking, cache_size
        self.verbose, self.max_iter, self.n_jobs = verbose, max_iter, n_jobs
