"""Compiled passes of the Newton solver. A term's multiplier is clip(gain c, lo, hi), with c its shifted residual."""

import numpy as np

from ..canonical.compiled import compiled
from ..model.arrays import Array


@compiled
def respond(c: Array, gain: Array, lo: Array, hi: Array, beta: Array, rate: Array) -> None:
    for k in range(len(c)):
        wanted = c[k] * gain[k]
        beta[k], rate[k] = min(max(wanted, lo[k]), hi[k]), gain[k] if (wanted > lo[k]) & (wanted < hi[k]) else 0.0


@compiled
def along(c: Array, change: Array, step: float, gain: Array, lo: Array, hi: Array) -> tuple[float, float]:
    """The first two derivatives of the terms' cost at c + step * change, in the step."""
    slope = curvature = 0.0
    for k in range(len(c)):
        wanted = (c[k] + step * change[k]) * gain[k]
        slope += min(max(wanted, lo[k]), hi[k]) * change[k]
        curvature += gain[k] * change[k] ** 2 if (wanted > lo[k]) & (wanted < hi[k]) else 0.0
    return slope, curvature


@compiled
def sparse_normal_matrix(
    starts: Array, features: Array, values: Array, E: Array, rows: Array, weights: Array, out: Array
) -> None:
    """Add sum_k weight_k a_k a_k' to the lower triangle of ``out``, for a_k = (row k of a sorted CSR matrix, E[k])."""
    width = out.shape[0] - E.shape[1]
    for position in range(len(rows)):
        k = rows[position]
        first, last = np.uint64(starts[k]), np.uint64(starts[k + 1])
        for p in range(first, last):
            i, scaled = np.uint64(features[p]), weights[position] * values[p]
            for r in range(first, np.uint64(p + np.uint64(1))):
                out[i, np.uint64(features[r])] += scaled * values[r]
        for column in range(E.shape[1]):
            i, scaled = np.uint64(width + column), weights[position] * E[k, column]
            for p in range(first, last):
                out[i, np.uint64(features[p])] += scaled * values[p]
            for other in range(column + 1):
                out[i, width + other] += scaled * E[k, other]
