"""The pivoted Cholesky factorisation, which also finds a Gram matrix's numerical rank."""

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


def _factor_in_place(matrix: Array, tolerance: float) -> tuple[Array, int]:
    size, rank, info = ctypes.c_int(len(matrix)), ctypes.c_int(), ctypes.c_int()
    order, work, at = np.empty(len(matrix), np.intc), np.empty(2 * len(matrix)), ctypes.byref
    _dpstrf()(
        b"U", at(size), matrix.ctypes.data, at(size), order.ctypes.data, at(rank), at(ctypes.c_double(tolerance)),
        work.ctypes.data, at(info),
    )  # fmt: skip
    return order - 1, rank.value


@cache
def _dpstrf() -> Any:
    """SciPy's LAPACK routine. Its Python wrapper holds the GIL, and so would hold up Ctrl-C and other fits."""
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_lapack", "dpstrf")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 9)(address)
