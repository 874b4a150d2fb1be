"""Cholesky factorisations of Gram matrices: pivoted, to find the numerical rank, and plain, to test definiteness."""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from ..model.arrays import EPS, Array
from .threads import interruptibly


def pivoted_cholesky(K: Array, scale: Array | None = None) -> tuple[Array, Array]:
    """(R, order) with R'R = K[order][:, order], and as many rows as K has rank relative to ``scale``."""
    root = np.sqrt(np.maximum(np.diagonal(K) if scale is None else scale, 1e-300))
    unit = np.divide(K, root, dtype=float, order="C")
    unit /= root[:, None]
    tolerance = EPS * (4 + len(K) ** 0.5)
    if not len(K) or np.diagonal(unit).max() <= tolerance:
        return np.zeros((0, len(K))), np.arange(len(K))
    order, rank = interruptibly(lambda: _factor_in_place(unit, tolerance), len(K))
    R = np.triu(unit.T[:rank])
    R *= root[order]
    return R, order


def is_definite(K: Array, shift: float) -> bool:
    """Whether K + shift I is positive definite."""
    matrix, size, info, at = np.array(K, float, order="C"), ctypes.c_int(len(K)), ctypes.c_int(), ctypes.byref
    matrix.flat[:: len(K) + 1] += shift
    interruptibly(lambda: _lapack("dpotrf", 5)(b"L", at(size), matrix.ctypes.data, at(size), at(info)), len(K))
    return info.value == 0


def _factor_in_place(matrix: Array, tolerance: float) -> tuple[Array, int]:
    size, rank, info = ctypes.c_int(len(matrix)), ctypes.c_int(), ctypes.c_int()
    order, work, at = np.empty(len(matrix), np.intc), np.empty(2 * len(matrix)), ctypes.byref
    _lapack("dpstrf", 9)(
        b"U", at(size), matrix.ctypes.data, at(size), order.ctypes.data, at(rank), at(ctypes.c_double(tolerance)),
        work.ctypes.data, at(info),
    )  # fmt: skip
    return order - 1, rank.value


@cache
def _lapack(name: str, arguments: int) -> Any:
    """SciPy's LAPACK routine. Its Python wrapper holds the GIL, and so would hold up Ctrl-C and other fits."""
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
