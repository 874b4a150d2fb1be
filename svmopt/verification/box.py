"""The closed-form certificate of a point of the box QP."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..model.arrays import EPS, Array
from .certificate import KKT, Certificate, Offender, ratio, scale
from .repair import repair

CHARGED = "constraints hold only to the stated residual; the gap is charged for it at the multipliers' prices"
ZERO = "the optimum is 0 to within rounding, so the gap is judged against that rounding"


@dataclass(frozen=True, eq=False)
class Verdict:
    certificate: Certificate
    point: Point  # the certified one: its model made feasible, its multipliers repaired
    values: Array  # <phi, w> at each point of the space


@np.errstate(over="ignore", invalid="ignore")
def examine(qp: BoxQP, point: Point, tol: float) -> Verdict:
    """Bound p* from both sides, using nothing but the data and ``point``."""
    vector, u, given = point.vector, point.u, point.beta
    values = qp.space.values(vector)
    s, error = qp.t - values[qp.point] - qp.offsets(u), qp.rounding(vector, u)
    infeasibility = _infeasibility(qp, s, error)
    if (stretch := _stretch_to_feasible(qp, s, error)) != 1:
        vector, u, values = stretch * vector, stretch * u, stretch * values
        s, error = qp.t - values[qp.point] - qp.offsets(u), stretch * error
    repaired = repair(qp, given)
    beta = np.clip(given, qp.lo, qp.hi) if repaired is None else repaired

    norm, norm_error = qp.space.squared_norm(vector, values)
    costs = qp.cost(s)
    objective = norm / 2 + costs.sum() + qp.r @ u + qp.constant
    primal_rounding = norm_error / 2 + (np.maximum(qp.cost(s + error), qp.cost(s - error)) - costs).sum()
    primal_rounding += 4 * EPS * (np.abs(costs).sum() + np.abs(qp.r) @ np.abs(u) + abs(qp.constant))
    primal, assumptions = objective + primal_rounding, ()
    if len(qp.hard):
        broken = np.maximum(qp.violation(s + error), qp.violation(s - error))
        primal += 2 * np.abs(beta[qp.hard]) @ broken
        if qp.violation(s).any() or np.isinf(np.minimum(-qp.lo, qp.hi)[qp.hard]).any():
            assumptions = (CHARGED,)
        if _infeasibility(qp, s, error) > tol:
            primal, assumptions = math.inf, ()

    distance, dual_norm, dual_norm_error = qp.space.squared_distance(vector, qp.coefficients(beta), values)
    conjugates = qp.conjugate(beta, s)
    missing, missing_error = qp.imbalance(beta)
    dual_rounding = dual_norm_error / 2 + np.abs(u) @ (np.abs(missing) + missing_error)
    dual_rounding += 4 * EPS * (np.abs(qp.t) @ np.abs(beta) + np.abs(conjugates).sum() + abs(qp.constant))
    dual = qp.t @ beta - conjugates.sum() - dual_norm / 2 + qp.constant - dual_rounding
    if repaired is None:
        dual = -math.inf

    size = scale(primal, dual) if math.isfinite(primal) else scale(objective, dual)
    gaps = np.abs(costs - beta * s + conjugates)
    moved, extent = np.abs(beta - given), np.maximum(np.abs(beta), np.abs(given))
    repair_size = max(ratio(moved.max(), extent.max()), ratio(moved.sum(), extent.sum()))
    kkt = KKT(
        stationarity=ratio(max(distance, 0) / 2, size),
        primal_feasibility=infeasibility,
        dual_feasibility=math.inf if repaired is None else repair_size,
        complementarity=ratio(gaps.sum(), size),
    )
    certificate = Certificate.judge(
        qp.factor * primal, qp.factor * dual, kkt, tol,
        assumptions=assumptions, rounding=ratio(primal_rounding + dual_rounding, size),
    )  # fmt: skip
    if not certificate.ok:
        if not vector.any() and repair_size <= tol and _is_zero(qp, u, s, error, dual, dual_rounding):
            exact = KKT(0.0, infeasibility, repair_size, 0.0)
            certificate = replace(certificate, ok=True, relative_gap=0.0, kkt=exact).assuming(ZERO)
        else:
            shares = gaps / (size or 1) + moved / (extent.max() or 1)
            shares[qp.hard] += qp.violation(s)
            certificate = replace(certificate, worst_samples=_offenders(qp, given, shares, tol))
    return Verdict(certificate, Point(beta, u, vector), values)


def _infeasibility(qp: BoxQP, s: Array, error: Array) -> float:
    """The worst violation beyond rounding: in margin units, or for a constraint relative to its sides."""
    if not len(k := qp.hard):
        return 0.0
    excess = np.maximum(qp.violation(s) - error[k], 0)
    if not excess.any():
        return 0.0
    # A bound of 0 has no size of its own, so the size of the decision values stands in for it.
    losses = slice(qp.losses)
    typical = np.abs(qp.t[losses] - s[losses]).mean() or 1.0
    unit = np.maximum(np.abs(qp.t[k]), typical * qp.relative_lengths[k])
    return float(np.nan_to_num(excess / np.where((k < qp.losses) & (qp.t[k] != 0), np.abs(qp.t[k]), unit)).max())


def _stretch_to_feasible(qp: BoxQP, s: Array, error: Array) -> float:
    """The factor on (w, b) that satisfies a hard margin: one over the least margin. 1 if there is none."""
    k = qp.hard
    if not len(k) or k[0] >= qp.losses or np.isinf(np.minimum(-qp.lo[k], qp.hi[k])).any():
        return 1.0
    side = np.where(np.isinf(qp.hi[k]), 1.0, -1.0)
    needed, reached = side * qp.t[k], side * (qp.t[k] - s[k]) - 2 * error[k]
    short = side * s[k] + error[k] > 0
    if not short.any() or reached[short].min() <= 0:
        return 1.0
    stretch = float((needed[short] / reached[short]).max())
    return stretch if (stretch * (reached + error[k]) >= needed).all() else 1.0


def _is_zero(qp: BoxQP, u: Array, s: Array, error: Array, dual: float, dual_rounding: float) -> bool:
    """Whether w = 0 costs nothing but rounding, term by term, and the dual agrees to its own rounding."""
    forgiven = np.sign(s) * np.maximum(np.abs(s) - 4 * error, 0)
    free = qp.cost(forgiven).sum() + qp.r @ u + qp.constant == 0 and not qp.violation(forgiven).any()
    return bool(free and abs(dual) <= 4 * dual_rounding)


def _offenders(qp: BoxQP, beta: Array, shares: Array, tol: float) -> tuple[Offender, ...]:
    rows = qp.point[: qp.losses]
    by_row = np.bincount(rows, np.nan_to_num(shares[: qp.losses]))
    worst = np.argpartition(-by_row, min(4, len(by_row) - 1))[:5]
    alpha = qp.alpha(beta)
    found = [Offender(int(i), float(alpha[i]), float(by_row[i])) for i in worst if by_row[i] > tol / len(rows)]
    return tuple(sorted(found, key=lambda offender: -offender.share))
