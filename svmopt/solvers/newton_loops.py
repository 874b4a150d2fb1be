"""Compiled passes of the Newton solver. A term's multiplier is clip(c / q, lo, hi), with c its shifted residual."""

import numpy as np

from ..canonical.compiled import compiled
from ..model.arrays import Array


@compiled
def along(c: Array, change: Array, step: float, q: Array, lo: Array, hi: Array) -> tuple[float, float]:
    """The first two derivatives of the terms' cost at c + step * change, in the step."""
    slope = curvature = 0.0
    for k in range(len(c)):
        ratio = change[k] / q[k]
        wanted = c[k] / q[k] + step * ratio
        slope += min(max(wanted, lo[k]), hi[k]) * change[k]
        curvature += ratio * change[k] if (wanted > lo[k]) & (wanted < hi[k]) else 0.0
    return slope, curvature


@compiled
def sparse_normal_matrix(
    starts: Array, features: Array, values: Array, E: Array, rows: Array, weights: Array, out: Array
) -> None:
    """Add sum_k weight_k a_k a_k' to the lower triangle of ``out``, for a_k = (row k of a CSR matrix, E[k])."""
    width = out.shape[0] - E.shape[1]
    for position in range(len(rows)):
        k = rows[position]
        first, last = np.uint64(starts[k]), np.uint64(starts[k + 1])
        for p in range(first, last):
            target, scaled = out[features[p]], weights[position] * values[p]
            for r in range(first, np.uint64(p + np.uint64(1))):
                target[np.uint64(features[r])] += scaled * values[r]
        for column in range(E.shape[1]):
            target, scaled = out[width + column], weights[position] * E[k, column]
            for p in range(first, last):
                target[np.uint64(features[p])] += scaled * values[p]
            for other in range(column + 1):
                target[width + other] += scaled * E[k, other]
