"""Weighted sums of rows whose error does not grow with the number of rows.

Thousands of multipliers that all equal C round the same way in a plain product, which then errs by thousands
of times its allowance. Here each term is split in two: a multiple of a grid, and such parts add up exactly,
and a remainder that is too small for its rounding to matter.
"""

import numpy as np

from ..canonical.compiled import compiled
from ..model.arrays import Array, Matrix, is_sparse


def weighted_sum(rows: Matrix, weights: Array, allowance: Array) -> Array:
    """weights @ rows, to within ``allowance``, which is 4 eps |weights| @ |rows| or more."""
    grid = np.ldexp(1.0, np.frexp(np.maximum(allowance, 1e-300))[1])
    coarse, fine = np.zeros(len(grid)), np.zeros(len(grid))
    if is_sparse(rows):
        _add_sparse(rows.indptr, rows.indices, rows.data, weights, grid, 1 / grid, coarse, fine)
    else:
        _add_dense(rows, weights, grid, 1 / grid, coarse, fine)
    return coarse * grid + fine


@compiled
def _add_dense(rows: Array, weights: Array, grid: Array, inverse: Array, coarse: Array, fine: Array) -> None:
    for i in range(len(weights)):
        if weights[i]:
            row, weight = rows[i], weights[i]
            for j in range(len(grid)):
                term = weight * row[j]
                steps = np.rint(term * inverse[j])
                coarse[j] += steps
                fine[j] += term - steps * grid[j]


@compiled
def _add_sparse(
    starts: Array, columns: Array, values: Array, weights: Array, grid: Array, inverse: Array, coarse: Array,
    fine: Array,
) -> None:  # fmt: skip
    for i in range(len(weights)):
        if weights[i]:
            for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                j, term = np.uint64(columns[k]), weights[i] * values[k]
                steps = np.rint(term * inverse[j])
                coarse[j] += steps
                fine[j] += term - steps * grid[j]
