"""Array types, and the one conversion of a caller's features to them."""

import math
import sys
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D float64 array or a scipy CSR array
Expression: TypeAlias = Any  # a cvxpy expression; cvxpy is imported only when needed

EPS = float(np.finfo(float).eps)


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # unloaded, it cannot have made X
    return sparse is not None and sparse.issparse(X)


def dense(X: Matrix) -> Array:
    return X.toarray() if is_sparse(X) else X


def rational(values: Any) -> Any:
    """A number or an array as exact fractions. Infinities stay floats."""
    return np.frompyfunc(lambda x: x if isinstance(x, Fraction) or math.isinf(x) else Fraction(float(x)), 1, 1)(values)


def like(model: Array, values: Any) -> Any:
    """``values`` in the arithmetic of ``model``: fractions if it holds fractions, and otherwise floats."""
    return rational(values) if model.dtype == object else np.asarray(values, float)[()]


def take_rows(X: Matrix, rows: Array) -> Matrix:
    return X[rows] if is_sparse(X) else X.take(rows, axis=0)  # several times faster than indexing


def stack(blocks: list[Matrix]) -> Matrix:
    """The blocks' rows in one matrix, sparse if any block is."""
    if not any(is_sparse(block) for block in blocks):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")


def squared_norms(X: Matrix) -> Array:
    if not is_sparse(X):
        return np.einsum("ij,ij->i", X, X)
    return type(X)((X.data**2, X.indices, X.indptr), shape=X.shape) @ np.ones(X.shape[1])


def as_floats(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it has type {array.dtype}")
        if np.ma.is_masked(values):
            raise TypeError("some entries are masked")
        return array.astype(float, order="C", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers only, in rows of equal length: {error}") from None


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """X as a finite float64 matrix, dense or CSR. It may share memory with X, and is never written to."""
    if is_sparse(X):
        from scipy import sparse

        matrix = sparse.csr_array(X)
        matrix.data = as_floats(matrix.data, name)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values = matrix.data
    else:
        matrix = values = as_floats(X, name)
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, one row a sample, but has shape {matrix.shape}. "
            "Use reshape(-1, 1) for one feature or reshape(1, -1) for one sample."
        )
    if not np.isfinite(values).all():
        first = int(np.argmin(np.isfinite(values).ravel()))
        if is_sparse(matrix):
            row, column = np.searchsorted(matrix.indptr, first, side="right") - 1, matrix.indices[first]
        else:
            row, column = divmod(first, matrix.shape[1])
        kind = "NaN" if np.isnan(values.flat[first]) else "infinity"
        raise ValueError(f"{name} contains {kind} at row {row}, column {column}. Impute or drop it.")
    return matrix
