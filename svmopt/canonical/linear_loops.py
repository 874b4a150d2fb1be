"""Compiled passes over a matrix that NumPy would make with large temporary arrays."""

import numpy as np

from ..model.arrays import Array
from .compiled import compiled


@compiled
def gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]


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
