"""The compiled steps of SMO. ``s`` is the dual's gradient; within a group it is level at the optimum."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..canonical.compiled import compiled, inlined
from ..model.arrays import Array

INDEX_MASK = 4095  # so a block holds at most 4,096 terms


@intrinsic
def _key(typing_context: Any, real: Any, index: Any) -> Any:
    """An integer that sorts as the score does, with the index in its low bits: argmax then vectorises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(real.bitwidth)
        bits = builder.bitcast(arguments[0], integer)
        flip = builder.lshr(builder.ashr(bits, integer(real.bitwidth - 1)), integer(1))
        ordered = builder.and_(builder.xor(bits, flip), integer(~INDEX_MASK))
        return builder.or_(ordered, context.cast(builder, arguments[1], index, signature.return_type))

    return (types.int32 if real.bitwidth == 32 else types.int64)(real, index), generate


@inlined
def _extremes(s: Array, no_rise: Array, no_fall: Array) -> tuple[int, int]:
    """The highest s that may rise and the lowest that may fall. A bar is -inf where a term may not, else 0."""
    up = down = _key(s.dtype.type(-np.inf), 0)
    for k in range(len(s)):
        up, down = max(up, _key(no_rise[k] + s[k], k)), max(down, _key(no_fall[k] - s[k], k))
    return up & INDEX_MASK, down & INDEX_MASK


@inlined
def _steepest(ups: Array, downs: Array) -> tuple[int, int]:
    up = down = _key(ups.dtype.type(-np.inf), 0)
    for k in range(len(ups)):
        up, down = max(up, _key(ups[k], k)), max(down, _key(-downs[k], k))
    return up & INDEX_MASK, down & INDEX_MASK


@inlined
def _partner(s: Array, no_fall: Array, row: Array, diagonal: Array, top: Any, own: Any, floor: Any) -> int:
    """The term whose pair step with the top one gains most, by the second-order rule."""
    best = _key(s.dtype.type(-np.inf), 0)
    for k in range(len(s)):
        rise, curvature = top - s[k], own + diagonal[k] - row[k] - row[k]
        best = max(best, _key(rise * abs(rise) / (curvature if curvature > floor else floor) + no_fall[k], k))
    return best & INDEX_MASK


@inlined
def _move(k: int, step: float, beta: Array, lo: Array, hi: Array, no_rise: Array, no_fall: Array) -> None:
    beta[k] = hi[k] if step >= hi[k] - beta[k] else lo[k] if step <= lo[k] - beta[k] else beta[k] + step
    no_rise[k] = 0 if beta[k] < hi[k] else -np.inf
    no_fall[k] = 0 if beta[k] > lo[k] else -np.inf


@compiled
def pair_steps(
    K: Array, vectors: Array, beta: Array, lo: Array, hi: Array, edges: Array, unit: float, stop: float, limit: int
) -> int:
    """Trade beta within groups until no violation exceeds ``stop``, and count the steps.

    Group g is the terms from edges[g] to edges[g + 1]. ``vectors`` holds s in ``unit``s, the bars on rising and
    falling, K's diagonal, and the least curvature to believe.
    """
    s, no_rise, no_fall, diagonal, floor = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    real = s.dtype.type
    for steps in range(limit):
        worst, i, a, b = stop, -1, 0, 0
        for g in range(len(edges) - 1):
            start, end = edges[g], edges[g + 1]
            up, down = _extremes(s[start:end], no_rise[start:end], no_fall[start:end])
            violation = s[start + up] + no_rise[start + up] - s[start + down] + no_fall[start + down]
            if violation > worst:
                worst, i, a, b = violation, start + up, start, end
        if i < 0:
            return steps
        j = a + _partner(s[a:b], no_fall[a:b], K[i, a:b], diagonal[a:b], s[i], diagonal[i], floor[i])
        curvature = max(diagonal[i] + diagonal[j] - K[i, j] - K[i, j], floor[i])
        step = min(unit * (s[i] - s[j]) / curvature, min(hi[i] - beta[i], beta[j] - lo[j]))
        _move(i, step, beta, lo, hi, no_rise, no_fall)
        _move(j, -step, beta, lo, hi, no_rise, no_fall)
        rising, falling, change = K[i], K[j], real(step / unit)
        for k in range(len(s)):
            s[k] -= change * (rising[k] - falling[k])
    return limit


@compiled
def loose_steps(
    K: Array, vectors: Array, beta: Array, lo: Array, hi: Array, edges: Array, unit: float, stop: float, limit: int,
    mix: Array,
) -> int:  # fmt: skip
    """Step on the terms after the groups, whose E is mix @ the groups' rows, with a partner from each group."""
    s, no_rise, no_fall, floor, gains = vectors[0], vectors[1], vectors[2], vectors[4], vectors[5]
    real, groups, first = s.dtype.type, len(edges) - 1, edges[-1]
    terms, rates, ends = np.zeros(groups + 1, np.intp), np.zeros(groups + 1), np.zeros((groups, 2), np.intp)
    ups, downs, no_up, no_down = gains[first:], vectors[6, first:], no_rise[first:], no_fall[first:]
    for steps in range(limit):
        loose = s[first:]
        for k in range(len(loose)):
            ups[k], downs[k] = loose[k] + no_up[k], loose[k] - no_down[k]
        for g in range(groups):
            a, b = edges[g], edges[g + 1]
            i, j = _extremes(s[a:b], no_rise[a:b], no_fall[a:b])
            ends[g, 0], ends[g, 1] = a + i, a + j
            top, bottom = s[a + i] + no_rise[a + i], s[a + j] - no_fall[a + j]
            for k in range(len(loose)):
                if mix[k, g]:
                    ups[k] -= mix[k, g] * (bottom if mix[k, g] > 0 else top)
                    downs[k] -= mix[k, g] * (top if mix[k, g] > 0 else bottom)
        up, down = _steepest(ups, downs)
        k, sign, slope = (up, 1.0, ups[up]) if ups[up] > -downs[down] else (down, -1.0, -downs[down])
        if not slope > stop:
            return steps
        terms[groups], rates[groups] = first + k, sign
        for g in range(groups):
            rates[g] = -sign * mix[k, g]
            terms[g] = ends[g, int(rates[g] < 0)]
        curvature, step = 0.0, np.inf
        for p in range(groups + 1):
            k = terms[p]
            for q in range(groups + 1):
                curvature += rates[p] * rates[q] * K[k, terms[q]]
            if rates[p]:
                step = min(step, ((hi[k] if rates[p] > 0 else lo[k]) - beta[k]) / rates[p])
        step = min(step, unit * slope / max(curvature, floor[terms[groups]]))
        for p in range(groups + 1):
            _move(terms[p], step * rates[p], beta, lo, hi, no_rise, no_fall)
            row, change = K[terms[p]], real(step * rates[p] / unit)
            for k in range(len(s)):
                s[k] -= change * row[k]
    return limit


@compiled
def find_levels(s: Array, beta: Array, lo: Array, hi: Array, label: Array, levels: Array) -> None:
    """Each group's multiplier: the mean s of its undecided terms, or else the middle of what its bounds allow."""
    for g in range(len(levels)):
        top, bottom, total, count = -np.inf, np.inf, 0.0, 0
        for k in range(len(s)):
            rises, falls = (label[k] == g) & (beta[k] < hi[k]), (label[k] == g) & (beta[k] > lo[k])
            total += s[k] if rises & falls else 0.0
            count += rises & falls
        if not count:
            for k in range(len(s)):
                if label[k] == g and beta[k] < hi[k]:
                    top = max(top, s[k])
                if label[k] == g and beta[k] > lo[k]:
                    bottom = min(bottom, s[k])
            top, bottom = top if top > -np.inf else bottom, bottom if bottom < np.inf else top
        levels[g] = total / count if count else (top + bottom) / 2 if abs(top) < np.inf else 0.0


@compiled
def measure(
    excess: Array, nudge: Array, beta: Array, lo: Array, hi: Array, d: Array, price: float, up: Array, down: Array
) -> tuple[float, float, int]:
    """(gap, worst violation, undecided terms) from s less its level. Fills in how far each term wants to move.

    A broken constraint is charged at ``price``.
    """
    gap, broken, worst, free = 0.0, 0.0, 0.0, 0
    for k in range(len(excess)):
        above, below, x = hi[k] - beta[k], beta[k] - lo[k], excess[k] - nudge[k]
        up[k], down[k] = excess[k] if above > 0 else -np.inf, -excess[k] if below > 0 else -np.inf
        worst = max(worst, max(up[k], down[k]))
        free += max(up[k], down[k]) >= 0
        room = above if x > 0 else below
        if d[k]:
            room = min(room, abs(x) / (2 * d[k]))
        if room < np.inf:
            gap += room * abs(x)
        else:
            broken = max(broken, abs(x))
    return gap + price * broken, worst, free


@compiled
def add_rows(matrix: Array, rows: Array, weights: Array, start: int, out: Array) -> None:
    """out += weights @ matrix[rows, start : start + len(out)]"""
    total = np.zeros(len(out), matrix.dtype)
    for i in range(len(rows)):
        row, weight = matrix[rows[i], start:], matrix.dtype.type(weights[i])
        for j in range(len(total)):
            total[j] += weight * row[j]
    for j in range(len(total)):
        out[j] += total[j]
