"""Weighted sums of rows whose error does not grow with the number of rows.

Thousands of multipliers that all equal C round the same way in a plain product, which then errs by thousands
of times its allowance. Here each term is split in two: a multiple of a grid, and such parts add up exactly,
and a remainder that is too small for its rounding to matter.
"""

import numpy as np

from ..model.arrays import Array, Matrix, is_sparse


def weighted_sum(rows: Matrix, weights: Array, allowance: Array) -> Array:
    """weights @ rows, to within ``allowance``, which is 4 eps |weights| @ |rows| or more."""
    from ..canonical.linear_loops import add_dense_on_grid, add_sparse_on_grid

    grid = np.ldexp(1.0, np.frexp(np.maximum(allowance, 1e-300))[1])
    coarse, fine = np.zeros(len(grid)), np.zeros(len(grid))
    if is_sparse(rows):
        add_sparse_on_grid(rows.indptr, rows.indices, rows.data, weights, grid, 1 / grid, coarse, fine)
    else:
        add_dense_on_grid(rows, weights, grid, 1 / grid, coarse, fine)
    return coarse * grid + fine
