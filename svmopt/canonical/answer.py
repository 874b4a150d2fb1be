"""A candidate in the user's terms, and its translation to and from a point of the box QP."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..model.arrays import Array
from .box_qp import Point
from .instance import Instance

DUST = 1e-7  # of the largest entry: what an interior-point solver leaves in place of 0


@dataclass(frozen=True, eq=False)
class Answer:
    alpha: Array
    b: float  # of the centred problem: f = <w, phi(x - centre)> + b + shift
    w: Array | None = None
    coef: Array | None = None  # one for each of the instance's points
    values: Array | None = None  # f at each of the instance's points
    multipliers: list[list[Array]] | None = None  # by constraint, then by the cvxpy constraints it made
    variables: dict[str, Any] = field(default_factory=dict)
    free: Array | None = None  # whether each row has a multiplier strictly inside its box


def to_answer(instance: Instance, point: Point, values: Array) -> Answer:
    """``values`` are <phi, w> at the points of the QP's space."""
    qp, names = instance.qp, instance.free_names
    free = dict(zip(names, point.u.tolist(), strict=False))
    b, w, coef = free.pop("b", 0.0), None, None
    if instance.linear:
        w = point.u[len(names) :] if instance.w_is_free else point.vector
    else:
        coef = qp.space.expand(point.vector)
    if instance.w_is_free or instance.points is not instance.data.X:
        values = instance.base_space.values(coef if w is None else w)
    multipliers, rows = list[list[Array]](), instance.constraints if instance.svm.constraints else None
    if rows is not None:
        beta = point.beta[qp.losses :][: len(rows.entry)]
        flat = qp.factor * rows.price_signs * np.bincount(rows.entry, _oriented(rows, beta), len(rows.price_signs))
        for group in instance.survey.constraints:
            multipliers.append([])
            for constraint in group:
                multipliers[-1].append(flat[: constraint.size].reshape(constraint.shape, order="F"))
                flat = flat[constraint.size :]
    f = values[: instance.base_space.size] + b + instance.shift
    inside = qp.inside(point.beta)[: qp.losses]
    is_free = np.bincount(qp.point[: qp.losses], inside, instance.n) > 0
    return Answer(qp.alpha(point.beta), b, w, coef, f, multipliers, free, is_free)


def _oriented(rows: Any, beta: Array) -> Array:
    return np.where(rows.folded, np.abs(beta), beta)


def to_point(instance: Instance, answer: Answer) -> Point:
    """The point with this answer's multipliers. Its model is theirs too, unless w or coef is given."""
    qp = instance.qp
    beta = np.zeros(len(qp.t))
    beta[: qp.losses] = qp.split(answer.alpha / qp.row_scale)
    named = {"b": answer.b} | answer.variables
    u = np.array([float(named[name]) for name in instance.free_names])
    vector = answer.w
    if instance.w_is_free:
        u, vector = np.r_[u, answer.w], np.zeros(0)
    elif answer.coef is not None:
        vector = np.r_[answer.coef[: instance.n], np.zeros(qp.space.size - instance.n)]
    if instance.svm.constraints:
        _price_constraints(instance, answer, Point(beta, u, qp.vector(beta) if vector is None else vector))
    if instance.penalty is not None and instance.penalty[1]:
        # The subgradient of |w|_1 is whatever stationarity leaves over.
        k = slice(len(beta) - instance.data.X.shape[1], None)
        if instance.w_is_free:
            beta[k] = qp.imbalance(beta)[0][len(instance.free_names) :]
        else:
            beta[k] = -qp.vector(beta) if vector is None else vector - qp.vector(beta)
        beta[k] = np.clip(beta[k], qp.lo[k], qp.hi[k])
    return Point(beta, u, qp.vector(beta) if vector is None else vector)


def _price_constraints(instance: Instance, answer: Answer, point: Point) -> None:
    """Fill in the constraints' beta. A price belongs to the linear pieces of its entry that are active."""
    qp, rows = instance.qp, instance.constraints
    assert rows is not None
    k = qp.losses + np.arange(len(rows.entry))
    s = (qp.shortfall(point.vector) - qp.offsets(point.u))[k]
    if answer.values is not None and not instance.linear:
        s = rows.bound - rows.on_values @ answer.values - rows.on_b * (answer.b + instance.shift)
    closeness = 1e-5 * np.sqrt(np.abs(qp.space.diagonal[qp.point[k]]) / (qp.space.diagonal[: instance.n].mean() or 1))
    if answer.multipliers is None:
        unknown = rows.equal | (s >= -closeness)
    else:
        flat = np.concatenate([np.zeros(0), *(np.ravel(x, order="F") for group in answer.multipliers for x in group)])
        highest = np.full(len(flat), -np.inf)
        np.maximum.at(highest, rows.entry, s)
        active = s >= highest[rows.entry] - closeness
        count, price = (np.bincount(rows.entry, active)[rows.entry], (flat * rows.price_signs / qp.factor)[rows.entry])
        point.beta[k] = active * price / count * np.where(rows.folded & (s < 0), -1, 1)
        unknown = active & (price != 0) & ((count > 1) | rows.folded)
    model_is_known = answer.w is not None or answer.coef is not None or answer.values is not None
    if model_is_known and unknown.any():  # the prices that best explain the model
        j = k[unknown]
        point.beta[j] = 0
        explained = (qp.shortfall(qp.vector(point.beta)) - qp.offsets(point.u))[j] - s[unknown]
        G = qp.space.block(qp.point[j], qp.point[j]) + qp.E[j] @ qp.E[j].T
        prices = np.linalg.lstsq(G, explained + qp.E[j] @ qp.imbalance(point.beta)[0])[0]
        point.beta[j] = np.clip(prices, qp.lo[j], qp.hi[j])
