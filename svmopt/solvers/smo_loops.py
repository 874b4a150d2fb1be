"""The compiled steps of SMO. ``s`` is the dual's gradient; within a group it is level at the optimum."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..canonical.compiled import compiled
from ..model.arrays import Array

_INDEX_MASK = 4095  # so a block holds at most 4,096 terms


@intrinsic
def _key(typing_context: Any, real: Any, index: Any) -> Any:
    """An integer that sorts as the score does, with the index in its low bits: argmax then vectorises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(real.bitwidth)
        bits = builder.bitcast(arguments[0], integer)
        flip = builder.lshr(builder.ashr(bits, integer(real.bitwidth - 1)), integer(1))
        ordered = builder.and_(builder.xor(bits, flip), integer(~_INDEX_MASK))
        return builder.or_(ordered, context.cast(builder, arguments[1], index, signature.return_type))

    return (types.int32 if real.bitwidth == 32 else types.int64)(real, index), generate


@compiled
def _highest(s: Array, barred: Array, sign: Any) -> int:
    """The argmax of sign * s. ``barred`` is -inf for the terms that cannot move that way, and else 0."""
    best = _key(sign * s[0] + barred[0], 0)
    for k in range(len(s)):
        best = max(best, _key(sign * s[k] + barred[k], k))
    return best & _INDEX_MASK


@compiled
def _partner(s: Array, no_fall: Array, row: Array, diagonal: Array, top: Any, own: Any, floor: Any) -> int:
    """The term whose pair step with the top one gains most, by the second-order rule."""
    best = _key(s.dtype.type(-np.inf), 0)
    for k in range(len(s)):
        rise, curvature = top - s[k], own + diagonal[k] - row[k] - row[k]
        best = max(best, _key(rise * abs(rise) / (curvature if curvature > floor else floor) + no_fall[k], k))
    return best & _INDEX_MASK


@compiled
def _move(k: int, step: float, beta: Array, lo: Array, hi: Array, no_rise: Array, no_fall: Array) -> None:
    beta[k] = hi[k] if step >= hi[k] - beta[k] else lo[k] if step <= lo[k] - beta[k] else beta[k] + step
    no_rise[k] = 0 if beta[k] < hi[k] else -np.inf
    no_fall[k] = 0 if beta[k] > lo[k] else -np.inf


@compiled
def _loose_direction(
    s: Array, no_rise: Array, no_fall: Array, edges: Array, mix: Array, scores: Array, terms: Array, rates: Array
) -> float:
    """The best step of a term outside the groups, with one partner from each group that it unbalances."""
    groups, first, one, best = len(edges) - 1, edges[-1], s.dtype.type(1), 0.0
    for sign in (one, -one):
        scores[:] = s[first:]
        for g in range(groups):
            a, b = edges[g], edges[g + 1]
            i, j = a + _highest(s[a:b], no_rise[a:b], one), a + _highest(s[a:b], no_fall[a:b], -one)
            terms[groups + 1 + 2 * g], terms[groups + 2 + 2 * g] = i, j
            for k in range(len(scores)):
                if mix[k, g]:
                    falls = sign * mix[k, g] > 0
                    scores[k] -= mix[k, g] * (s[j] - no_fall[j] if falls else s[i] + no_rise[i])
        barred = no_rise[first:] if sign > 0 else no_fall[first:]
        k = _highest(scores, barred, sign)
        if sign * scores[k] + barred[k] > best:
            best, terms[groups], rates[groups] = sign * scores[k], first + k, sign
            for g in range(groups):
                rates[g] = -sign * mix[k, g]
                terms[g] = terms[groups + 1 + 2 * g + (rates[g] < 0)]
    return best


@compiled
def solve_block(
    K: Array, s: Array, beta: Array, lo: Array, hi: Array, edges: Array, mix: Array,
    unit: float, stop: float, limit: int,
) -> int:  # fmt: skip
    """Step until no violation exceeds ``stop``, and count the steps. s and ``stop`` are in ``unit``s.

    Group g is the terms from edges[g] to edges[g + 1]. The rest are loose, with E = mix @ the groups' rows.
    """
    n, groups, real = len(s), len(edges) - 1, s.dtype.type
    no_rise, no_fall, diagonal, scores = (np.empty_like(s), np.empty_like(s), np.empty_like(s), s[edges[-1] :].copy())
    terms, rates = np.zeros(3 * groups + 2, np.intp), np.zeros(groups + 2)
    for k in range(n):
        _move(k, 0.0, beta, lo, hi, no_rise, no_fall)
        diagonal[k] = K[k, k]
    eps, tiny = np.finfo(s.dtype).eps, np.finfo(s.dtype).tiny ** 0.5
    for steps in range(limit):
        worst, i, a, b = 0.0, 0, 0, 0
        for g in range(groups):
            start, end = edges[g], edges[g + 1]
            up = start + _highest(s[start:end], no_rise[start:end], real(1))
            down = start + _highest(s[start:end], no_fall[start:end], real(-1))
            violation = s[up] + no_rise[up] - s[down] + no_fall[down]
            if violation > worst:
                worst, i, a, b = violation, up, start, end
        slope = _loose_direction(s, no_rise, no_fall, edges, mix, scores, terms, rates) if len(scores) else 0.0
        if max(worst, slope) <= stop:
            return steps
        if slope > worst or (slope > stop and steps % 8 == 0):  # a short g has small slopes, but long steps
            curvature, step = 0.0, np.inf
            for p in range(groups + 1):
                k = terms[p]
                for q in range(groups + 1):
                    curvature += rates[p] * rates[q] * K[k, terms[q]]
                if rates[p]:
                    step = min(step, ((hi[k] if rates[p] > 0 else lo[k]) - beta[k]) / rates[p])
            step = min(step, unit * slope / max(curvature, eps * diagonal[terms[groups]] + tiny))
            for p in range(groups + 1):
                _move(terms[p], step * rates[p], beta, lo, hi, no_rise, no_fall)
                row, change = K[terms[p]], real(step * rates[p] / unit)
                for k in range(n):
                    s[k] -= change * row[k]
            continue
        floor = real(eps * abs(diagonal[i]) + tiny)
        j = a + _partner(s[a:b], no_fall[a:b], K[i, a:b], diagonal[a:b], s[i], diagonal[i], floor)
        curvature = max(diagonal[i] + diagonal[j] - K[i, j] - K[i, j], floor)
        step = min(unit * (s[i] - s[j]) / curvature, hi[i] - beta[i], beta[j] - lo[j])
        _move(i, step, beta, lo, hi, no_rise, no_fall)
        _move(j, -step, beta, lo, hi, no_rise, no_fall)
        rising, falling, change = K[i], K[j], real(step / unit)
        for k in range(n):
            s[k] -= change * (rising[k] - falling[k])
    return limit


@compiled
def find_levels(s: Array, beta: Array, lo: Array, hi: Array, label: Array, levels: Array) -> None:
    """Each group's multiplier: the mean s of its free terms, or else the middle of what its bounds allow."""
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
    """(gap, worst violation, free terms) from s less its level. Fills in how far each term wants to move.

    A broken constraint is charged at ``price``.
    """
    gap, broken, worst, free = 0.0, 0.0, 0.0, 0
    for k in range(len(excess)):
        above, below, x = hi[k] - beta[k], beta[k] - lo[k], excess[k] - nudge[k]
        up[k], down[k] = excess[k] if above > 0 else -np.inf, -excess[k] if below > 0 else -np.inf
        worst = max(worst, max(up[k], down[k]))
        free += (above > 0) & (below > 0)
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
