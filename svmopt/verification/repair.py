"""Making multipliers exactly feasible, so that the dual function at them is a true bound."""

from dataclasses import replace

import numpy as np

from ..canonical.box_qp import BoxQP
from ..model.arrays import Array
from .summation import weighted_sum

_SHORT_SUM = 32


def repair(qp: BoxQP, beta: Array) -> Array | None:
    """Multipliers near beta, inside the box and on the equalities to rounding; None if none are found.

    Each moves in proportion to the room it has. Those at a bound move only if the others cannot do it.
    """
    beta = np.clip(beta, qp.lo, qp.hi)
    wanted = None
    for attempt in range(12):
        missing, rounding = imbalance(qp, beta)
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


def imbalance(qp: BoxQP, beta: Array) -> tuple[Array, Array]:
    """``qp.imbalance``, summed with enough care that its allowance holds for any number of terms."""
    missing, rounding = qp.imbalance(beta)
    if len(beta) > _SHORT_SUM:
        missing = qp.r - weighted_sum(qp.E, beta, rounding)
    return missing, rounding


def _direction(qp: BoxQP, room: Array, missing: Array) -> Array:
    """x such that the step room * x supplies ``missing`` with the least sum of step^2 / room."""
    normal = qp.E.T @ (qp.E * room[:, None])
    size = np.sqrt(np.diagonal(normal))
    size[size == 0] = 1
    if not np.isfinite(normal).all():
        return np.zeros(len(room))
    return qp.offsets(np.linalg.lstsq(normal / size / size[:, None], missing / size, rcond=1e-14)[0] / size)


def _shrink(qp: BoxQP, beta: Array) -> Array | None:
    """The last resort: move towards zero, which is feasible unless a free variable has a price.

    With L1, each feature's own term takes up its equality, and then all are divided to bring those into their box.
    """
    may_shrink = not qp.r.any() and (qp.lo <= 0).all() and (qp.hi >= 0).all()
    count = np.count_nonzero(np.isfinite(qp.hi[qp.losses :]))  # a constraint's multiplier has no upper bound
    if not count or qp.space.features.shape[1]:
        return np.zeros(len(beta)) if may_shrink else None
    others = qp.take(np.arange(len(beta) - count))
    reduced = replace(others, E=np.ascontiguousarray(others.E[:, :-count]), r=qp.r[:-count], summands=None)
    rest = repair(reduced, beta[:-count])
    if rest is None:
        return None
    own = imbalance(others, rest)[0][-count:]
    excess = max(1.0, (np.abs(own) / qp.hi[-count:]).max()) if may_shrink else 1.0
    beta = np.clip(np.r_[rest, own] / excess, qp.lo, qp.hi)
    missing, rounding = imbalance(qp, beta)
    return beta if (np.abs(missing) <= rounding).all() else None
