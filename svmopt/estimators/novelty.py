"""OneClassSVM."""

from typing import Any

import numpy as np
from sklearn.base import OutlierMixin

from ..model.arrays import Array
from ..model.losses import NOVELTY
from .drop_in import DropIn

_ON_BOUNDARY = 1e-11  # of the offset


class OneClassSVM(OutlierMixin, DropIn):
    """Outlier detection, with the parameters of ``sklearn.svm.OneClassSVM`` and a ``certificate_``."""

    _impl, _task = "one_class", NOVELTY

    def __init__(
        self, *, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale", coef0: float = 0.0, tol: float = 1e-6,
        nu: float = 0.5, shrinking: bool = True, cache_size: float = 2000, verbose: bool = False,
        max_iter: int = -1, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.kernel, self.degree, self.gamma, self.coef0, self.tol = kernel, degree, gamma, coef0, tol
        self.nu, self.shrinking, self.cache_size = nu, shrinking, cache_size
        self.verbose, self.max_iter, self.n_jobs = verbose, max_iter, n_jobs

    @property
    def offset_(self) -> Array:
        return -self._fitted().intercept_

    def decision_function(self, X: Any) -> Array:
        """Positive inside, negative outside, and 0 on the boundary."""
        values = self._evaluate(X)
        # Free support vectors lie on the boundary, where rounding alone would choose their side.
        return np.where(np.abs(values) <= _ON_BOUNDARY * np.abs(self.offset_), 0.0, values)

    def score_samples(self, X: Any) -> Array:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """+1 inside or on the boundary, and -1 outside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
