"""Whether a combination of points in feature space is zero: the proof of infeasibility, or of a zero optimum.

A kernel's rounded values hide whatever lies in their last digits, so coordinates are used wherever they exist.
"""

import math
from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP
from ..model.arrays import EPS, Array, Matrix, dense
from ..model.kernels import Polynomial

_MOST_ENTRIES = 4e6  # of a polynomial's feature map


def vanishes(qp: BoxQP, beta: Array) -> bool:
    """Whether sum_k beta_k g_k = 0 to rounding."""
    space, k = qp.space, np.flatnonzero(beta)
    if not len(k):
        return True
    if space.features is not None:
        return cancels(space.features[qp.point[k]], beta[k])
    coef = qp.coefficients(beta)
    norm, error = space.squared_norm(coef, space.values(coef))
    if norm > 4 * error:
        return False
    rows = _coordinates(space, qp.point[k])
    return rows is None or cancels(rows, beta[k]) or cancels(rows, _refined(dense(rows), qp.E[k], beta[k]))


def are_dependent(qp: BoxQP, weights: Array) -> bool:
    """Whether weights near these, found through a Gram matrix, make sum_k weights_k (g_k, E_k, t_k) vanish."""
    space, k = qp.space, np.flatnonzero(weights)
    rows = _coordinates(space, qp.point[k]) if space.features is None else space.features[qp.point[k]]
    if rows is None or not len(k):
        return True
    rows = np.hstack([dense(rows[:, np.unique(rows.nonzero()[1])]), qp.E[k], qp.t[k, None]])
    return cancels(rows, weights[k]) or cancels(rows, _refined(rows, rows[:, :0], weights[k]))


def cancels(rows: Matrix, weights: Array) -> bool:
    """Whether a change in the last few digits of each column makes the rows' weighted sum vanish."""
    if not rows.shape[1]:
        return True
    sizes = dense(abs(rows).max(axis=0)).ravel() * np.abs(weights).sum()
    return bool((np.abs(weights @ rows) <= 8 * EPS * sizes).all())


def _coordinates(space: Any, points: Array) -> Matrix:
    """Rows with the same linear dependencies as these points of a kernel space, or None if none are known."""
    from scipy import sparse

    base = getattr(space, "base", space)
    mix = sparse.eye_array(getattr(space, "kept", base.size), base.size, format="csr")
    mix = (mix if space is base else sparse.vstack([mix, space.combinations], format="csr"))[points]
    used, kernel = np.unique(mix.indices), base.kernel
    if not len(used):
        return np.zeros((len(points), 0))
    if kernel.definite:  # distinct points are independent, however alike their rounded kernel values are
        same = np.unique(dense(base.points[used]), axis=0, return_inverse=True)[1].ravel()
        return mix[:, used] @ sparse.eye_array(same.max() + 1, format="csr")[same]
    if isinstance(kernel, Polynomial) and kernel.psd:
        width = math.comb(base.points.shape[1] + int(kernel.degree), int(kernel.degree))
        if width * max(len(used), 100) <= _MOST_ENTRIES:
            return mix[:, used] @ kernel.feature_map(base.points[used])
    return None


def _refined(rows: Array, E: Array, weights: Array) -> Array:
    """Weights found through a Gram matrix have half the digits. Supply the rest, keeping signs and E'weights."""
    A, room = np.hstack([rows, E]), np.sqrt(np.abs(weights))
    sizes = np.abs(A).max(axis=0)
    A = A / np.where(sizes > 0, sizes, 1)
    excess = np.where(np.arange(A.shape[1]) < rows.shape[1], weights @ A, 0)
    refined = weights - room * np.linalg.lstsq(A.T * room, excess)[0]
    near = np.abs(refined - weights).max() <= 1e-6 * np.abs(weights).max()
    return np.where(refined * weights > 0, refined, 0) if near else weights
