"""Proofs that there is no feasible model, or no least objective."""

from dataclasses import dataclass

import numpy as np

from ..canonical.box_qp import BoxQP
from ..canonical.instance import Instance
from ..errors import InfeasibleError, NotSeparableError, UnboundedError
from ..model.arrays import Array
from ..model.losses import CLASSIFICATION
from .cancellation import cancels, vanishes


@dataclass(frozen=True, eq=False)
class Witness:
    """One weight a row. Each class's weights sum to 1, and both weighted means are the same point.

    Without an intercept all weights sum to 1, and the weighted mean of y_i phi_i is the origin.
    """

    weights: Array
    point: Array | None  # that point, with the linear kernel


def is_ray(instance: Instance, ray: Array) -> bool:
    """Whether the dual grows without end along ``ray``: sum ray_k (g_k, E_k) = 0 to rounding, t'ray > 0."""
    qp = instance.qp
    allowed = np.zeros(len(ray), bool)
    allowed[qp.hard] = np.isinf(np.where(ray > 0, qp.hi, qp.lo))[qp.hard]
    if not np.isfinite(ray).all() or ray[~allowed].any() or qp.t @ ray <= 1e-9 * (np.abs(qp.t) @ np.abs(ray)):
        return False
    k = np.flatnonzero(ray)
    return cancels(qp.E[k], ray[k]) and vanishes(qp, ray)


def coincident_ray(instance: Instance) -> Array | None:
    """Two hard terms that ask the same point for incompatible values, if there are any."""
    qp = instance.qp
    k = qp.hard[qp.hard < qp.losses]
    if not len(k) or instance.svm.kernel.precomputed:
        return None
    X = instance.data.X
    _, same = np.unique((X @ np.random.default_rng(0).uniform(1, 2, X.shape[1]))[qp.point[k]], return_inverse=True)
    floors, ceilings = (np.where(np.isinf(qp.hi[k]), qp.t[k], -np.inf), np.where(np.isinf(qp.lo[k]), qp.t[k], np.inf))
    highest = np.full(len(k), -np.inf)
    np.maximum.at(highest, same, floors)
    for low in np.flatnonzero(ceilings < highest[same])[:20]:
        high = np.flatnonzero((same == same[low]) & (floors == highest[same]))[0]
        ray = np.bincount(k[[high, low]], [1.0, -1.0], len(qp.t))
        if is_ray(instance, ray):
            return ray
    return None


def infeasibility_error(instance: Instance, ray: Array) -> InfeasibleError:
    """The error for a ray that ``is_ray`` accepted."""
    qp, data = instance.qp, instance.data
    if ray[qp.losses :].any():
        assert instance.constraints is not None
        entries = instance.constraints.entry[np.flatnonzero(ray[qp.losses :][: len(instance.constraints.entry)])]
        ends = np.cumsum([sum(c.size for c in group) for group in instance.survey.constraints])
        involved = np.unique(np.searchsorted(ends, entries, side="right"))
        names = [f"constraints[{j}] = {instance.svm.constraints[j]!r}" for j in involved]
        names += ["the hard margin (C=inf)"] * bool(ray[: qp.losses].any())
        return InfeasibleError(
            f"The constraints are contradictory: no model satisfies {' and '.join(names)}. Relax or drop one.", ray
        )
    if data.task != CLASSIFICATION:
        return InfeasibleError("No model fits every row without loss, as C=inf demands. Use a finite C.", ray)
    weights = np.abs(qp.alpha(ray))
    positive = weights * (data.y > 0)
    weights /= positive.sum() if instance.svm.has_intercept else weights.sum()
    point = None
    if instance.linear:
        point = (weights * (data.y > 0 if instance.svm.has_intercept else data.y)) @ data.X
    rows = np.flatnonzero(weights).tolist()
    return NotSeparableError(
        f"The classes are not separable with {instance.svm.kernel!r}: their convex hulls meet, as rows "
        f"{rows[:8]}{' and others' * (len(rows) > 8)} show (see .witness). Use a finite C, or a richer kernel.",
        Witness(weights, point),
    )


def require_bounded(qp: BoxQP) -> None:
    """Refuse an objective that falls for ever as one free variable grows."""
    if qp.curve is None and (qp.lo <= 0).all() and (qp.hi >= 0).all() and not qp.r.any():
        return
    for column, price in zip(qp.E.T, qp.r, strict=True):
        k = np.flatnonzero(column)
        ends = column[k] * np.array([qp.lo[k], qp.hi[k]])
        slack = 1e-12 * abs(price)
        if not ends.min(axis=0).sum() - slack <= price <= ends.max(axis=0).sum() + slack:
            raise UnboundedError(
                "The objective is unbounded below: it falls for ever as the intercept, or the loss's own "
                "variable, moves. Use a loss with a least value, or intercept=False."
            )
