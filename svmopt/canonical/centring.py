"""Moving the origin of X or y near the data, so that an offset such as a timestamp costs no digits."""

import numpy as np

from ..model.arrays import Array, Matrix, dense, is_sparse

_OFFSET = 4  # spreads from zero at which a column is centred


def subtract_row(X: Matrix, row: Array | None, times: Array | None = None) -> Matrix:
    """X less ``row``, or a multiple of it. A sparse X stays sparse in the columns where ``row`` is zero."""
    if row is None:
        return X
    if not is_sparse(X):
        return X - (row if times is None else np.outer(times, row))
    from scipy.sparse import csr_array

    return X - csr_array(np.ones((X.shape[0], 1)) if times is None else times[:, None]) @ csr_array(row[None])


def centre_of(X: Matrix, rows: Array) -> Array:
    sample = X[rows[:: max(len(rows) // 64, 1)]]
    if not is_sparse(sample):
        return offsets(sample)
    centre = np.zeros(X.shape[1])
    if len(full := np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] / 2)):
        centre[full] = offsets(dense(sample[:, full]))
    return centre


def offsets(sample: Array) -> Array:
    """For each column, a typical value if it lies far from zero for its spread, and otherwise 0."""
    sample = np.sort(sample[:: max(len(sample) // 64, 1)], axis=0)
    trimmed = len(sample) // 20
    middle, spread = sample[len(sample) // 2], sample[-1 - trimmed] - sample[trimmed]
    return np.where(np.abs(middle) > _OFFSET * spread, middle, 0.0)
