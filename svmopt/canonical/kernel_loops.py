"""Kernels in SIMD registers: dot products, the kernel's function and the sum, with no matrix in between.

For the RBF kernel, points are scaled so that k(x, z) = 2^a, with a = x.z - h_x - h_z and h_x = |x|^2 / 2. A ``form``
(degree, gamma, coef0) gives other functions of a: see ``_value``. One side's points are packed into a panel, a point
to a lane. The other side's are broadcast against it, six at a time.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from ..model.arrays import Array
from .compiled import compiled, inlined

Form = tuple[int, float, float]

# Six rows of lanes must fit in the registers: 32 of 64 bytes with AVX-512, and otherwise 16 of 32.
LANE_BYTES = 256 if binding.get_host_cpu_features().get("avx512f") else 64
_EXACT = ("contract",)  # any flag keeps numba from adding "reassoc", which would undo deliberate rounding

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


class _Lanes(types.Type):
    def __init__(self, real: Any) -> None:
        self.real, self.count = real, 8 * LANE_BYTES // real.bitwidth
        super().__init__(f"Lanes({real}, {self.count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.real).get_value_type(), lanes.count))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if isinstance(kind, _Lanes):
        return value
    empty, index = context.get_value_type(lanes)(ir.Undefined), ir.IntType(32)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.real), index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, lanes.count)(None))


@intrinsic
def _load(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def _store(typing_context: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, lanes), generate


def _operation(instruction: str) -> Any:
    """Lanes with lanes, or with a number."""

    def define(typing_context: Any, lanes: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            right = _spread(context, builder, arguments[1], other, lanes)
            return getattr(builder, instruction)(arguments[0], right, flags=_EXACT)

        return lanes(lanes, other), generate

    return intrinsic(define)


_add, _sub, _mul = _operation("fadd"), _operation("fsub"), _operation("fmul")


@intrinsic
def _exp2(typing_context: Any, lanes: Any) -> Any:
    """2^a for a below about 1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a,) = arguments
        mantissa, floor, coefficients = _FORMATS[lanes.real.bitwidth]
        number, integer = a.type, ir.VectorType(ir.IntType(lanes.real.bitwidth), lanes.count)
        magic = number(1.5 * 2**mantissa)
        shifted = builder.fadd(a, magic, flags=_EXACT)  # its low bits now hold round(a)
        r = builder.fsub(a, builder.fsub(shifted, magic, flags=_EXACT), flags=_EXACT)
        power = number(coefficients[0])
        for coefficient in (*coefficients[1:], 1.0):
            power = builder.fadd(builder.fmul(power, r, flags=_EXACT), number(coefficient), flags=_EXACT)
        exponent = builder.shl(builder.bitcast(shifted, integer), integer(mantissa))
        result = builder.bitcast(builder.add(builder.bitcast(power, integer), exponent), number)
        return builder.select(builder.fcmp_ordered(">", a, number(floor)), result, number(0.0))

    return lanes(lanes), generate


@intrinsic
def _sqrt(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = arguments[0].type, f"llvm.sqrt.v{lanes.count}f{lanes.real.bitwidth}"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return builder.call(root, arguments, fastmath=_EXACT)

    return lanes(lanes), generate


@inlined
def _value(a: Any, form: Form) -> Any:
    """2^a for degree 0, 2^-sqrt(-a) for degree -1, and otherwise (gamma a + coef0)^degree."""
    degree, gamma, coef0 = form
    if degree > 0:
        value = base = _add(_mul(a, gamma), coef0)
        for _ in range(degree - 1):
            value = _mul(value, base)
    else:
        value = _exp2(_mul(_sqrt(_mul(a, -1)), -1) if degree else a)
    return value


@inlined
def _square(total: Any, lanes: Any, number: Any) -> Any:
    difference = _sub(lanes, number)
    return _add(total, _mul(difference, difference))


@inlined
def _finish(
    work: Array, count: int, first: int, coef: Array, out: Array, targets: Array, start: int, used: int, form: Form
) -> None:
    """Evaluate ``count`` rows of a in ``work``. Sum them with ``coef``, or with none store them.

    ``work`` has a row for -h, then the running sum, its lost digits (Kahan's), a spare row and the rows of a.
    """
    width = LANE_BYTES // work.itemsize
    if len(coef):
        part = _load(work, 2 * width)
        for j in range(count):
            part = _add(part, _mul(_value(_load(work, (4 + j) * width), form), coef[first + j]))
        before = _load(work, width)
        total = _add(before, part)
        _store(work, width, total)
        _store(work, 2 * width, _sub(part, _sub(total, before)))
        return
    for j in range(count):
        values = _value(_load(work, (4 + j) * width), form)
        if used == width:
            _store(out, targets[first + j] * out.shape[1] + start, values)
        else:
            _store(work, 3 * width, values)
            for lane in range(used):
                out[targets[first + j], start + lane] = work[3 * width + lane]


@inlined
def _aligned(rows: int, cleared: int, like: Array) -> Array:
    """Rows of lanes, of which the first ``cleared`` are zero."""
    buffer = np.empty((rows + 1) * LANE_BYTES // like.itemsize, like.dtype)
    buffer = buffer[np.intp((LANE_BYTES - buffer.ctypes.data % LANE_BYTES) // like.itemsize) :]
    for k in range(cleared * LANE_BYTES // like.itemsize):
        buffer[k] = 0
    return buffer


@compiled
def dense_sweep(
    A: Array, A_h: Array, packed: Array, begin: int, end: int, B: Array, B_h: Array, broadcast: Array,
    coef: Array, out: Array, targets: Array, form: Form, scale: float,
) -> None:  # fmt: skip
    """With K = k(B[broadcast], A[packed]): out[0] += coef @ K, or with no coef out[targets] = K; from begin to end.

    A nonzero ``scale`` asks for a = -scale |x - z|^2 by subtraction, for points whose dot products would cancel.
    """
    width, features, last = LANE_BYTES // A.itemsize, A.shape[1], len(broadcast) - 1
    panel, work = _aligned(features, features, A_h), _aligned(10, 10, A_h)
    for start in range(begin, end, width):
        used = min(width, end - start)
        for lane in range(used):
            i = packed[start + lane]
            work[lane], work[width + lane], work[2 * width + lane] = 0 if scale else -A_h[i], 0, 0
            for k in range(features):
                panel[np.uint64(k * width + lane)] = A[np.uint64(i), k]
        for j in range(0, last + 1, 6):
            p, q, r = (
                np.uint64(broadcast[j]),
                np.uint64(broadcast[min(j + 1, last)]),
                np.uint64(broadcast[min(j + 2, last)]),
            )
            s, t, u = (
                np.uint64(broadcast[min(j + 3, last)]),
                np.uint64(broadcast[min(j + 4, last)]),
                np.uint64(broadcast[min(j + 5, last)]),
            )
            a = b = c = d = e = f = _load(work, 0)
            if scale:
                for k in range(features):
                    x = _load(panel, k * width)
                    a, b, c = _square(a, x, B[p, k]), _square(b, x, B[q, k]), _square(c, x, B[r, k])
                    d, e, f = _square(d, x, B[s, k]), _square(e, x, B[t, k]), _square(f, x, B[u, k])
                a, b, c = _mul(a, -scale), _mul(b, -scale), _mul(c, -scale)
                d, e, f = _mul(d, -scale), _mul(e, -scale), _mul(f, -scale)
            else:
                a, b, c = _sub(a, B_h[p]), _sub(b, B_h[q]), _sub(c, B_h[r])
                d, e, f = _sub(d, B_h[s]), _sub(e, B_h[t]), _sub(f, B_h[u])
                for k in range(features):
                    x = _load(panel, k * width)
                    a, b, c = _add(a, _mul(x, B[p, k])), _add(b, _mul(x, B[q, k])), _add(c, _mul(x, B[r, k]))
                    d, e, f = _add(d, _mul(x, B[s, k])), _add(e, _mul(x, B[t, k])), _add(f, _mul(x, B[u, k]))
            _store(work, 4 * width, a), _store(work, 5 * width, b), _store(work, 6 * width, c)
            _store(work, 7 * width, d), _store(work, 8 * width, e), _store(work, 9 * width, f)
            _finish(work, min(6, last + 1 - j), j, coef, out, targets, start, used, form)
        if len(coef):
            for lane in range(used):
                out[0, start + lane] += work[width + lane]


@compiled
def sparse_sweep(
    A: tuple[Array, ...], A_h: Array, packed: Array, begin: int, end: int, B: tuple[Array, ...], B_h: Array,
    broadcast: Array, coef: Array, out: Array, targets: Array, form: Form, features: int,
) -> None:  # fmt: skip
    """``dense_sweep`` for CSR triples. The panel has a row for each feature in use, after a row of zeros."""
    (A_starts, A_features, A_values), (B_starts, B_features, B_values) = A, B
    width, most = LANE_BYTES // A_h.itemsize, 0
    for i in packed[begin:end]:
        most = max(most, A_starts[i + 1] - A_starts[i])
    panel, work = _aligned(min(most * width, features) + 1, 1, A_h), _aligned(10, 10, A_h)
    places = np.zeros(features, np.int32)
    for start in range(begin, end, width):
        used, filled = min(width, end - start), 0
        for lane in range(used):
            i = packed[start + lane]
            work[lane], work[width + lane], work[2 * width + lane] = -A_h[i], 0, 0
            for k in range(np.uint64(A_starts[i]), np.uint64(A_starts[i + 1])):
                feature = np.uint64(A_features[k])
                if not places[feature]:
                    filled += width
                    places[feature] = filled
                    _store(panel, filled, _load(panel, 0))
                panel[places[feature] + lane] = A_values[k]
        for j in range(0, len(broadcast), 6):
            count = min(6, len(broadcast) - j)
            for row in range(count):
                p = np.uint64(broadcast[j + row])
                a = _sub(_load(work, 0), B_h[p])
                for k in range(np.uint64(B_starts[p]), np.uint64(B_starts[p + np.uint64(1)])):
                    a = _add(a, _mul(_load(panel, places[np.uint64(B_features[k])]), B_values[k]))
                _store(work, (4 + row) * width, a)
            _finish(work, count, j, coef, out, targets, start, used, form)
        for lane in range(used):
            i = packed[start + lane]
            for k in range(np.uint64(A_starts[i]), np.uint64(A_starts[i + 1])):
                places[np.uint64(A_features[k])] = 0
            if len(coef):
                out[0, start + lane] += work[width + lane]
