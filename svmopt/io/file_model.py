"""A model that takes rows as its training file held them: unscaled, and as wide as they come."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import min_max_axis

from ..canonical.limits import require_memory
from ..model.arrays import EPS, Array, Matrix, as_matrix, dense, is_sparse
from ..model.kernel_algebra import BaseKernel, Clipped
from ..model.kernels import BSpline
from ..solution import Solution
from ..verification.certificate import Certificate
from .dataset import Columns, padded


@dataclass(frozen=True, eq=False)
class Scaling:
    """(X - centre) * factor. As in svm-scale, a feature that was constant in training becomes 0."""

    method: str
    centre: Array | None
    factor: Array

    @classmethod
    def fit(cls, method: str, X: Matrix) -> "Scaling":
        low, high = min_max_axis(X, axis=0) if is_sparse(X) else (X.min(axis=0), X.max(axis=0))
        size = np.maximum(-low, high)
        if method == "maxabs":
            centre, spread = None, size
        elif method == "minmax":
            centre, spread = low / 2 + high / 2, high / 2 - low / 2
        else:
            X = _densified(X)
            centre, spread = X.mean(axis=0), X.std(axis=0) * (low < high)
        return cls(method, centre, np.divide(1, spread, out=np.zeros(len(spread)), where=spread > EPS * size))

    def apply(self, X: Matrix) -> Matrix:
        X = X[:, : len(self.factor)]
        if self.centre is None and is_sparse(X):
            return sparse.csr_array(X.multiply(self.factor))
        return (_densified(X) - (0 if self.centre is None else self.centre)) * self.factor


def _densified(X: Matrix) -> Array:
    what = f"Centring {X.shape[0]:,} rows of {X.shape[1]:,} features"
    require_memory(24.0 * X.shape[0] * X.shape[1], what, "Scale with maxabs, which keeps zeros.")
    return dense(X)


@dataclass(frozen=True, eq=False)
class FileModel:
    """What ``svmopt train`` saves. ``model`` is an estimator or a Solution, fitted on the scaled rows."""

    model: Any
    columns: Columns
    scaling: Scaling | None = None

    @classmethod
    def of(cls, model: Any) -> "FileModel":
        """Any saved model as a FileModel."""
        if isinstance(model, FileModel):
            return model
        if isinstance(model, Solution):
            count, names = model.predictor.n_features, model.predictor.feature_names
        else:
            count, names = model.n_features_in_, tuple(getattr(model, "feature_names_in_", ())) or None
        return cls(model, Columns(count, features=tuple(range(count)) if names else (), names=names))

    @property
    def certificate(self) -> Certificate:
        return self.model.certificate if isinstance(self.model, Solution) else self.model.certificate_

    @property
    def kernel(self) -> BaseKernel:
        return self.model.predictor.kernel if isinstance(self.model, Solution) else self.model.kernel_

    @property
    def task(self) -> str:
        return self.model.predictor.task if isinstance(self.model, Solution) else self.model._task

    def predict(self, X: Any) -> Array:
        model, Z = self.matched(X)
        return model.predict(Z)

    def decision_function(self, X: Any) -> Array:
        model, Z = self.matched(X)
        return getattr(model, "decision_function", model.predict)(Z)

    def matched(self, X: Any) -> tuple[Any, Matrix]:
        """The model and the scaled rows, at one width. A feature that training never saw was 0 throughout it."""
        names, count = self.columns.names, self.columns.count
        if names and hasattr(X, "columns"):
            X = X[[names[j] for j in self.columns.features]]
        Z = as_matrix(X)
        if self.columns.width and Z.shape[1] != count:
            raise ValueError(f"X has {Z.shape[1]} features, but the model was fitted on {count}.")
        Z = padded(Z, max(Z.shape[1], count))
        if self.kernel.precomputed:
            Z = without_serials(Z[:, :count], self.columns)
        elif self.scaling is not None:
            Z = self.scaling.apply(Z)
        elif Z.shape[1] > count and self.kernel.linear and not isinstance(self.model, Solution):
            Z = Z[:, :count]
        elif Z.shape[1] > count:
            return _widened(self.model, self.kernel, Z.shape[1]), Z
        return _nameless(self.model), Z


def without_serials(K: Matrix, columns: Columns) -> Matrix:
    """A LIBSVM file of kernel values numbers its rows at index 0."""
    return K[:, 1:] if columns.zero_based else K


def _nameless(model: Any) -> Any:
    """A copy that does not ask for column names, which have been matched already."""
    model = copy(model)
    vars(model).pop("feature_names_in_", None)
    return model


def _widened(model: Any, kernel: BaseKernel, width: int) -> Any:
    """Dropping the new features instead would shorten every distance to a support vector."""
    if _depends_on_width(kernel):
        raise ValueError(f"The data has features that training never saw, and {kernel!r} cannot take more.")
    if isinstance(model, Solution):
        p = model.predictor
        w, centre = (None if x is None else padded(x[None], width)[0] for x in (p.w, p.centre))
        return replace(model, predictor=replace(p, basis=padded(p.basis, width), w=w, centre=centre, n_features=width))
    model = _nameless(model)
    model._basis, model.n_features_in_ = padded(model._basis, width), width
    return model


def _depends_on_width(kernel: BaseKernel) -> bool:
    return isinstance(kernel, BSpline | Clipped) or any(map(_depends_on_width, kernel.parts))
