"""Compiled steps of an RBF tile. Points are scaled so that k(x, z) = 2^(x.z - h_x - h_z), h_x = |x|^2 / 2."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ..model.arrays import Array
from .compiled import compiled

# By width: mantissa bits; the exponent below which 2^a counts as 0 (clear of slow subnormal numbers); and
# a Chebyshev fit of (2^r - 1) / r on [-1/2, 1/2], good to rounding.
_FORMATS = {
    32: (23, -40.0, (
        1.3381302537320797e-03, 9.666368515385448e-03, 5.550381013796457e-02, 0.2402234903802036,
        0.6931471805599453,
    )),
    64: (52, -400.0, (
        4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07, 1.321544258792169e-06,
        1.525273382983612e-05, 1.540353044173605e-04, 1.3333558146416936e-03, 9.618129107606888e-03,
        5.55041086648216e-02, 0.24022650695910097, 0.6931471805599453,
    )),
}  # fmt: skip


@intrinsic
def _exp2(typing_context: Any, real: Any) -> Any:
    """2^a for a below about 1, without the library call that would stop a loop from vectorising."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a,) = arguments
        mantissa, floor, coefficients = _FORMATS[real.bitwidth]
        number, integer = a.type, ir.IntType(real.bitwidth)
        exact = ("contract",)  # any flag keeps numba from adding "reassoc", which would undo the rounding
        magic = number(1.5 * 2**mantissa)
        shifted = builder.fadd(a, magic, flags=exact)  # its low bits now hold round(a)
        r = builder.fsub(a, builder.fsub(shifted, magic, flags=exact), flags=exact)
        power = number(coefficients[0])
        for coefficient in (*coefficients[1:], 1.0):
            power = builder.fadd(builder.fmul(power, r, flags=exact), number(coefficient), flags=exact)
        exponent = builder.shl(builder.bitcast(shifted, integer), integer(mantissa))
        result = builder.bitcast(builder.add(builder.bitcast(power, integer), exponent), number)
        return builder.select(builder.fcmp_ordered(">", a, number(floor)), result, number(0.0))

    return real(real), generate


@compiled
def exponentiate(dots: Array, row_h: Array, column_h: Array, out: Array, offset: int) -> None:
    """Write the tile's kernel values into ``out``, from column ``offset`` on."""
    for i in range(dots.shape[0]):
        source, target, h = dots[i], out[i, offset:], row_h[i]
        for j in range(len(source)):
            target[j] = _exp2(source[j] - h - column_h[j])


@compiled
def accumulate(dots: Array, row_h: Array, column_h: Array, coef: Array, out: Array) -> None:
    """Add the tile's kernel values times ``coef`` to ``out``, without storing them."""
    for i in range(dots.shape[0]):
        source, h, total = dots[i], row_h[i], dots.dtype.type(0)
        for j in range(len(source)):
            total += coef[j] * _exp2(source[j] - h - column_h[j])
        out[i] += total


@compiled
def subtract_near_pairs(
    dots: Array, row_h: Array, column_h: Array, A: Array, rows: Array, B: Array, columns: Array,
    scale: float, far: float, slack: float,
) -> None:  # fmt: skip
    """Turn dots into exponents. For rows beyond ``far``, whose dots cancel, subtract the raw points."""
    for i in range(dots.shape[0]):
        source, h = dots[i], row_h[i]
        for j in range(len(source)):
            source[j] -= h + column_h[j]
        if h > far:
            a = A[rows[i]]
            for j in range(len(source)):
                if source[j] + slack * (h + column_h[j]) > -64:
                    b, distance = B[columns[j]], 0.0
                    for k in range(len(a)):
                        distance += (a[k] - b[k]) ** 2
                    source[j] = -scale * distance


@compiled
def sparse_dots(starts: Array, features: Array, values: Array, rows: Array, panel: Array, out: Array) -> None:
    """out = A[rows] @ panel for a CSR matrix A, four features at a time to save loads and stores."""
    for i in range(len(rows)):
        target, end = out[i], starts[rows[i] + 1]
        target[:] = 0
        for k in range(starts[rows[i]], end, 4):
            zero, last = values.dtype.type(0), end - 1
            a, p = values[k], panel[features[k]]
            b, q = values[k + 1] if k + 1 < end else zero, panel[features[min(k + 1, last)]]
            c, r = values[k + 2] if k + 2 < end else zero, panel[features[min(k + 2, last)]]
            d, s = values[k + 3] if k + 3 < end else zero, panel[features[min(k + 3, last)]]
            for j in range(len(target)):
                target[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]


@compiled
def posting_dots(
    starts: Array, features: Array, values: Array, rows: Array,
    panel_starts: Array, panel_columns: Array, panel_values: Array, out: Array,
) -> None:  # fmt: skip
    """out = A[rows] @ panel, both CSR."""
    for i in range(len(rows)):
        target = out[i]
        target[:] = 0
        for k in range(starts[rows[i]], starts[rows[i] + 1]):
            a, feature = values[k], features[k]
            for p in range(np.uint64(panel_starts[feature]), np.uint64(panel_starts[feature + 1])):
                target[np.uint64(panel_columns[p])] += a * panel_values[p]
