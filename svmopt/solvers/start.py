"""Where a method starts, and where it aims."""

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..model.arrays import Array
from ..verification.repair import repair


def feasible_start(qp: BoxQP, beta: Array | None = None, u: Array | None = None) -> Point:
    """A point with feasible multipliers: near ``beta``, or else with as few of them as possible nonzero."""
    cold = beta is None
    beta = np.clip(np.zeros(len(qp.t)) if beta is None else beta, qp.lo, qp.hi)
    if cold and (missing := qp.imbalance(beta)[0]).any():
        label, rows = qp.groups
        for group, total in enumerate(np.linalg.lstsq(rows.T, missing)[0]):
            k = np.random.default_rng(0).permutation(np.flatnonzero(label == group))
            end = (qp.hi if total > 0 else qp.lo)[k]
            room = np.minimum(np.abs(end - beta[k]), abs(total))
            taken = np.clip(abs(total) - (np.cumsum(room) - room), 0, room)
            beta[k] = np.clip(beta[k] + np.sign(total) * taken, qp.lo[k], qp.hi[k])
    if (repaired := repair(qp, beta)) is not None:
        beta = repaired
    return Point(beta, np.zeros(len(qp.r)) if u is None else u, qp.vector(beta))


def constant_model(qp: BoxQP) -> Point | None:
    """The point with w = 0 that loses nothing, if some intercept gives one."""
    if qp.curve is not None or qp.constant or (qp.lo > 0).any() or (qp.hi < 0).any():
        return None
    beta, u = np.zeros(len(qp.t)), np.zeros(len(qp.r))
    if len(u):
        e = qp.E[:, 0]
        rises, falls = np.where(e > 0, qp.hi > 0, qp.lo < 0), np.where(e > 0, qp.lo < 0, qp.hi > 0)
        floors, ceilings = (qp.t[k & (e != 0)] / e[k & (e != 0)] for k in (rises, falls))
        ends = [*([floors.max()] if len(floors) else []), *([ceilings.min()] if len(ceilings) else [])]
        u[0] = np.mean(ends) if ends else 0.0
    s = qp.t - qp.offsets(u)
    if (np.where(s > 0, qp.hi > 0, qp.lo < 0) * np.abs(s) > 1e-14 * np.abs(qp.t)).any():
        return None
    if qp.r.any():  # the same share of every box, so that a row's two terms cancel exactly
        k = slice(qp.losses)
        beta[k] = qp.lo[k] + qp.hi[k]
        beta *= np.abs(qp.r).max() / np.abs(beta).sum()
    return Point(beta, u, np.zeros_like(qp.vector(beta)))


def nudge(qp: BoxQP, beta: Array, allowance: float) -> Array:
    """A change of t that costs at most ``allowance`` of gap, and puts small errors on each kink's cheap side.

    It makes constraints hold strictly, and saves a nearly hard margin from paying C for each error.
    """
    side = qp.safe_side(beta) * qp.relative_lengths
    k = np.flatnonzero(qp.inside(beta) & (side != 0))
    price = np.minimum(qp.hi[k] - beta[k], beta[k] - qp.lo[k]) @ np.abs(side[k])
    whole = np.abs(beta) @ qp.relative_lengths
    return side * (allowance / max(price, whole / 8)) if whole else 0 * side
