"""Making multipliers exactly feasible, so that the dual function at them is a true bound."""

import numpy as np

from ..canonical.box_qp import BoxQP
from ..model.arrays import Array


def repair(qp: BoxQP, beta: Array) -> Array | None:
    """Multipliers near beta, inside the box and on the equalities to rounding; None if none are found.

    Each moves in proportion to the room it has. Those at a bound move only if the others cannot do it.
    """
    beta = np.clip(beta, qp.lo, qp.hi)
    wanted = None
    for attempt in range(12):
        missing, rounding = qp.imbalance(beta)
        if (np.abs(missing) <= rounding).all():
            return beta
        above, below = qp.hi - beta, beta - qp.lo
        if attempt < 3:
            room = np.minimum(above, below)
        elif attempt % 2 or wanted is None:
            room = np.where(_direction(qp, np.ones(len(beta)), missing) > 0, above, below)
        else:
            room = np.where(wanted > 0, above, below)
        room = np.minimum(room, max(np.abs(beta).max(), np.abs(missing).max()))
        wanted = _direction(qp, room, missing)
        beta = np.clip(beta + room * wanted, qp.lo, qp.hi)
    return _shrink(qp, beta)


def _direction(qp: BoxQP, room: Array, missing: Array) -> Array:
    """x such that the step room * x supplies ``missing`` with the least sum of step^2 / room."""
    normal = qp.E.T @ (qp.E * room[:, None])
    size = np.sqrt(np.diagonal(normal))
    size[size == 0] = 1
    if not np.isfinite(normal).all():
        return np.zeros(len(room))
    return qp.offsets(np.linalg.lstsq(normal / size / size[:, None], missing / size, rcond=1e-14)[0] / size)


def _shrink(qp: BoxQP, beta: Array) -> Array | None:
    """The last resort, and a weak bound: zero is feasible unless a free variable has a price."""
    return np.zeros(len(beta)) if not qp.r.any() and (qp.lo <= 0).all() and (qp.hi >= 0).all() else None
