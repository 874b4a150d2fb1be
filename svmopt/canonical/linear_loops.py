"""Compiled passes over a matrix that NumPy would make with large temporary arrays."""

import numpy as np

from ..model.arrays import Array, Matrix, is_sparse
from .compiled import compiled


@compiled
def gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]


@compiled
def symmetrise(K: Array) -> tuple[float, float]:
    """Make K (K + K') / 2, a square at a time. Returns the largest entries of |K| and of |K - K'|."""
    largest = asymmetry = 0.0
    for top in range(0, len(K), 32):
        for left in range(0, top + 1, 32):
            for i in range(top, min(top + 32, len(K))):
                for j in range(left, min(left + 32, i + 1)):
                    a, b = K[i, j], K[j, i]
                    largest, asymmetry = max(largest, abs(a), abs(b)), max(asymmetry, abs(a - b))
                    K[i, j] = K[j, i] = a / 2 + b / 2
    return largest, asymmetry


@compiled
def dense_magnitudes(X: Array, w: Array, coef: Array, by_row: Array, by_column: Array) -> None:
    for i in range(X.shape[0]):
        row, weight, total = X[i], coef[i], 0.0
        if weight:
            for j in range(len(w)):
                by_column[j] += abs(row[j]) * weight
        for j in range(len(w)):
            total += abs(row[j]) * w[j]
        by_row[i] = total


@compiled
def sparse_magnitudes(
    starts: Array, features: Array, values: Array, w: Array, coef: Array, by_row: Array, by_column: Array
) -> None:
    for i in range(len(by_row)):
        weight, total = coef[i], 0.0
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            feature = np.uint64(features[k])
            total += abs(values[k]) * w[feature]
            if weight:
                by_column[feature] += abs(values[k]) * weight
        by_row[i] = total


def sum_rows(X: Matrix, weights: Array) -> Array:
    """weights @ X, reading only the rows that have a weight."""
    rows, out = np.flatnonzero(weights != 0), np.zeros(X.shape[1])
    if is_sparse(X):
        _sum_sparse_rows(X.indptr, X.indices, X.data, rows, weights, out)
    elif 3 * len(rows) > len(weights):
        return weights @ X
    else:
        _sum_dense_rows(X, rows, weights, out)
    return out


@compiled
def _sum_dense_rows(X: Array, rows: Array, weights: Array, out: Array) -> None:
    for i in rows:
        row, weight = X[i], weights[i]
        for j in range(len(out)):
            out[j] += weight * row[j]


@compiled
def _sum_sparse_rows(starts: Array, features: Array, values: Array, rows: Array, weights: Array, out: Array) -> None:
    for i in rows:
        weight = weights[i]
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            out[np.uint64(features[k])] += weight * values[k]


@compiled
def add_dense_on_grid(rows: Array, weights: Array, grid: Array, inverse: Array, coarse: Array, fine: Array) -> None:
    for i in range(len(weights)):
        if weights[i]:
            row, weight = rows[i], weights[i]
            for j in range(len(grid)):
                term = weight * row[j]
                steps = np.rint(term * inverse[j])
                coarse[j] += steps
                fine[j] += term - steps * grid[j]


@compiled
def add_sparse_on_grid(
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
