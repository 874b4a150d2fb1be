"""A fitted model as a function of new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .canonical.centring import subtract_row
from .canonical.data import feature_names
from .canonical.fused_tiles import make_tiles
from .canonical.threads import threads
from .model.arrays import Array, Matrix, as_matrix
from .model.kernel_algebra import BaseKernel
from .model.losses import CLASSIFICATION, REGRESSION


@dataclass(frozen=True, eq=False)
class Predictor:
    """f(Z) = kernel(Z, basis) @ coef + b + shift, or with the linear kernel (Z - centre) @ w + b + shift.

    ``centre`` and ``shift`` are kept apart from b, so that large offsets in the data cost no digits.
    """

    kernel: BaseKernel
    basis: Matrix
    coef: Array
    b: float
    task: str
    n_features: int
    w: Array | None = None
    centre: Array | None = None
    shift: float = 0.0
    less_diagonal: bool = False  # whether k(z, z) is subtracted, as a distance from a centre needs
    classes: Array | None = None
    feature_names: tuple[str, ...] | None = None

    def decision_function(self, Z: Any) -> Array:
        Z = self._rows(Z)
        if self.w is not None:
            f = subtract_row(Z, self.centre) @ self.w
        else:
            with threads():
                tiles = make_tiles(self.kernel, Z, self.basis)
                f = tiles.product(np.arange(Z.shape[0]), np.arange(len(self.coef)), self.coef)
        if self.less_diagonal:
            if self.kernel.precomputed:
                raise ValueError("A distance needs k(z, z), which a precomputed matrix lacks. Use Kernel(function).")
            f -= self.kernel.diagonal(Z)
        return f + self.b + self.shift

    def predict(self, Z: Any) -> Array:
        f = self.decision_function(Z)
        if self.task == REGRESSION:
            return f
        if self.task == CLASSIFICATION:
            assert self.classes is not None
            return self.classes[(f > 0).astype(int)]
        return np.where(f >= 0, 1, -1)

    def _rows(self, Z: Any) -> Matrix:
        names, known = feature_names(Z), self.feature_names
        if names and known and names != known:
            if sorted(names) != sorted(known) or len(set(names)) < len(names):
                raise ValueError(f"Z has the columns {list(names)}, but the model was fitted on {list(known)}.")
            Z = Z[list(known)]
        Z = as_matrix(Z, "Z")
        if Z.shape[1] != self.n_features:
            kind = "training rows" if self.kernel.precomputed else "features"
            raise ValueError(f"Z has {Z.shape[1]} columns, but the model was fitted on {self.n_features} {kind}.")
        return Z
