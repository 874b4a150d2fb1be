"""The shortest step that makes a model satisfy its linear constraints. The objective there is a true upper bound.

Multipliers give none: between two nearly parallel constraints, a tiny violation buys a large part of the objective.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..canonical.box_qp import BoxQP
from ..canonical.cholesky import pivoted_cholesky
from ..model.arrays import EPS, Array
from .cancellation import are_dependent

_MOST_RESTORED = 500  # terms; the step takes cubic time
_ROUNDS, _CROWDED_ROUNDS = 12, 3


@dataclass(frozen=True, eq=False)
class Step:
    coef: Array  # w moves by sum_j coef_j phi_j
    u: Array
    values: Array  # the change in <phi, w> at each point of the space
    tight: bool  # no room was found beyond rounding, so the constraints may be narrower than float64 can tell


def restore(qp: BoxQP, s: Array, error: Array) -> Step | None:
    """A step after which inequalities hold beyond rounding and equalities to rounding; else all to rounding.

    None if there is no such step. If too many terms stand in the way, the step mends only the worst of them.
    """
    try:
        return _restore(qp, s, error, tight=False) or _restore(qp, s, error, tight=True)
    except _TooNarrowError:
        return None


class _TooNarrowError(Exception):
    """Constraints leave no room that float64 can find, yet do not add up to an equality."""


def _restore(qp: BoxQP, s: Array, error: Array, tight: bool) -> Step | None:
    space, (rises, falls) = qp.space, (qp.hard[np.isinf(x[qp.hard])] for x in (qp.hi, qp.lo))
    terms, side = np.r_[rises, falls], np.r_[np.ones(len(rises)), -np.ones(len(falls))]
    clear = np.where(tight | (np.isinf(qp.lo) & np.isinf(qp.hi))[terms], -1, 1)
    step = Step(np.zeros(space.size), np.zeros(len(qp.r)), np.zeros(space.size), tight)
    watched, used, crowded = np.zeros(len(terms), bool), np.zeros(len(terms), bool), 0
    left, noise, worst = s, error, (side * s[terms] + clear * error[terms]).max(initial=0)
    for _ in range(_ROUNDS):
        excess = side * left[terms] + clear * noise[terms]
        if not (excess > 0).any() or crowded == _CROWDED_ROUNDS:
            return step
        distances = excess / qp.relative_lengths[terms]
        watched |= distances > -distances.max()
        if np.count_nonzero(watched) > _MOST_RESTORED:  # those that shaped the last step stay, beside the worst
            ranks = np.where(used & (np.cumsum(used) <= _MOST_RESTORED / 2), np.inf, distances)
            watched[np.argsort(ranks)[:-_MOST_RESTORED]], crowded = False, crowded + 1
        k, sides, on_u = terms[watched], side[watched], _ease_of_free_variables(qp)
        gram = space.block(qp.point[k], qp.point[k]) + (qp.E[k] * on_u) @ qp.E[k].T
        weights, found = _shortest_step(gram * np.outer(sides, sides), excess[watched] + noise[k] / 2)
        if not found:
            break
        coef = step.coef + np.bincount(qp.point[k], sides * weights, space.size)
        used[watched], moved, u = weights > 0, np.flatnonzero(coef), step.u + on_u * (sides * weights @ qp.E[k])
        step = Step(coef, u, space.product(np.arange(space.size), moved, coef[moved]), tight)
        left = s - step.values[qp.point] - qp.offsets(u)
        noise = error + space.rounding(space.combine(coef))[qp.point] + EPS * np.abs(qp.E) @ np.abs(u)
        if (noise[k] - error[k]).max() > worst:  # the step brings more rounding than it mends
            break
    if not are_dependent(qp, np.bincount(k, sides * weights, len(s))):
        raise _TooNarrowError
    return None


def _ease_of_free_variables(qp: BoxQP) -> Array:
    """For each free variable, the weight that lets it move a residual about as readily as w does."""
    sizes = (qp.E[: qp.losses] ** 2).mean(axis=0)
    return (qp.space.diagonal[qp.point[: qp.losses]].mean() or 1.0) / np.where(sizes > 0, sizes, 1)


def _shortest_step(gram: Array, wanted: Array) -> tuple[Array, bool]:
    """c >= 0 with the least c'Gc for which Gc >= wanted, and True; or else c >= 0 with Gc = 0, and False.

    This is Lawson and Hanson's reduction of least distance to least squares.
    """
    from scipy.optimize import nnls

    lengths = np.sqrt(np.maximum(np.diagonal(gram), 1e-300))
    unit = (wanted / lengths).max()
    if not (np.isfinite(gram).all() and 0 < unit < math.inf):
        raise _TooNarrowError
    R, order = pivoted_cholesky(gram)
    matrix = np.vstack([R[:, np.argsort(order)], wanted / unit]) / lengths
    try:
        weights, distance = nnls(matrix, np.eye(len(matrix))[-1], maxiter=30 * len(wanted))
    except RuntimeError:  # it did not converge
        raise _TooNarrowError from None
    if distance**2 > EPS:
        return unit * weights / lengths / distance**2, True
    return np.where(weights > 1e-9 * weights.max(), weights / lengths, 0), False
