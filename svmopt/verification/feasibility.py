"""How far a model is from satisfying the hard terms, and the factor that makes it satisfy them."""

import math

import numpy as np

from ..canonical.box_qp import BoxQP
from ..model.arrays import Array
from .certificate import scale

_CONDITION = 1e4  # how much further the multipliers may be from their optimum than the gap suggests


def charge_for(price: float, violation: float, tight: bool, bounds: tuple[float, float], tol: float) -> float:
    """The ``price`` of a relative ``violation``, raised because multipliers are true prices only at a gap of 0.

    Constraints that are ``tight`` leave nothing but the multipliers to go by, so they need the gap closed.
    """
    size = scale(*bounds)
    gap = min(abs(bounds[0] + price - bounds[1]), size)
    if tight and gap > tol * size:
        return math.inf
    return float(price + min(gap, _CONDITION * violation * (gap * size) ** 0.5))


def worst_violation(qp: BoxQP, s: Array, excess: Array, least_size: float = 0.0) -> float:
    """The largest of the hard terms' ``excess``: in margin units, or for a constraint relative to its sides."""
    if not (excess > 0).any():
        return 0.0
    # A bound of 0 has no size of its own, so the size of the decision values stands in for it.
    k, losses = qp.hard, slice(qp.losses)
    typical = max(np.abs(qp.t[losses] - s[losses]).mean(), least_size) or 1.0
    unit = np.maximum(np.abs(qp.t[k]), typical * qp.relative_lengths[k])
    return float(np.nan_to_num(excess / np.where((k < qp.losses) & (qp.t[k] != 0), np.abs(qp.t[k]), unit)).max())


def feasible_factor(qp: BoxQP, s: Array, error: Array, least: float) -> float:
    """The factor on (w, b) nearest to 1 that satisfies every inequality beyond rounding. 1 if there is none.

    For a hard margin it is one over the least margin, however large. A constraint may move the model only
    slightly: by a factor from ``least`` to 2 - ``least``.
    """
    if not len(k := qp.hard):
        return 1.0
    k = k[np.isfinite(np.minimum(-qp.lo[k], qp.hi[k]))]
    side = np.where(np.isinf(qp.hi[k]), 1.0, -1.0)
    short = side * s[k] + error[k] > 0
    if not short.any():
        return 1.0
    needed, reached = side * qp.t[k], side * (qp.t[k] - s[k]) - 3 * error[k]
    if (needed[short] * reached[short]).min() <= 0:
        return 1.0
    factors = needed[short] / reached[short]
    factor = float(factors.max() if factors.max() > 1 else factors.min())
    allowed = least <= factor <= (np.inf if k[0] < qp.losses else 2 - least)
    return factor if allowed and (factor * (reached + error[k]) >= needed).all() else 1.0
