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


def nudge(qp: BoxQP, beta: Array, allowance: float) -> Array:
    """A change of t that costs at most ``allowance`` of gap, and puts small errors on each kink's cheap side.

    It makes constraints hold strictly, and saves a nearly hard margin from paying C for each error.
    """
    side = qp.safe_side(beta) * qp.relative_lengths
    k = np.flatnonzero((beta > qp.lo) & (beta < qp.hi) & (side != 0))
    price = np.minimum(qp.hi[k] - beta[k], beta[k] - qp.lo[k]) @ np.abs(side[k])
    whole = np.abs(beta) @ qp.relative_lengths
    return side * (allowance / max(price, whole / 8)) if whole else 0 * side
