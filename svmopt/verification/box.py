"""The closed-form certificate of a point of the box QP."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..canonical.spaces import LinearSpace, Space
from ..model.arrays import EPS, Array
from .cancellation import vanishes
from .certificate import KKT, Certificate, Offender, ratio, scale
from .feasibility import charge_for, feasible_factor, worst_violation
from .repair import imbalance, repair
from .restoration import restore
from .summation import weighted_sum

CHARGED = "constraints hold only to the stated residual; the gap is charged for it at the multipliers' prices"
ZERO = "the optimum is 0 to within rounding, so the gap is judged against that rounding"


@dataclass(frozen=True, eq=False)
class Verdict:
    certificate: Certificate
    point: Point  # the certified one: its model made feasible, its multipliers repaired
    values: Array  # <phi, w> at each point of the space
    factor: float  # by which the model was multiplied


def examine(qp: BoxQP, point: Point, tol: float, keep_model: bool = False) -> Verdict:
    """Bound p* from both sides, using nothing but the data and ``point``.

    The model is rescaled if that makes it feasible. Unless ``keep_model``, it becomes 0 if that is the optimum.
    """
    verdict = _examine(qp, point, tol, least_factor=1 - tol)
    certificate = verdict.certificate
    if certificate.ok and keep_model and verdict.factor != 1 and _rescaling_gained(qp, point, verdict) > tol:
        return _examine(qp, point, tol, least_factor=math.inf)
    if certificate.ok:
        return verdict
    blended = 0 < abs(verdict.factor - 1) <= tol and qp.hard[-1] >= qp.losses
    if blended and (charged := _examine(qp, point, tol, least_factor=1.0)).certificate.ok:
        return charged
    # A nu form whose classes' reduced hulls meet has the optimum 0, and a solver returns noise for its model.
    allowance = 4 * certificate.rounding * scale(certificate.primal, certificate.dual)
    overlap = qp.r.any() and not qp.t.any() and certificate.dual >= -allowance
    # So it does where constraints leave only w = 0, and noise breaks them by all of its own size.
    pinned = math.isinf(certificate.primal) and certificate.kkt.complementarity <= tol and point.vector.any()
    if not keep_model and (overlap or pinned):
        u = point.u if pinned else np.zeros_like(point.u)
        zero = _examine(qp, Point(point.beta, u, np.zeros_like(point.vector)), tol, 1.0)
        return zero if zero.certificate.ok else verdict
    return verdict


def _rescaling_gained(qp: BoxQP, point: Point, verdict: Verdict) -> float:
    """The share of the objective that the losses fell by. At a dear kink it is far more than the factor's."""
    before = qp.cost(qp.t - verdict.values[qp.point] / verdict.factor - qp.offsets(point.u))
    after = qp.cost(qp.t - verdict.values[qp.point] - qp.offsets(verdict.point.u))
    return ratio(qp.factor * (before - after).sum(), abs(verdict.certificate.primal))


@np.errstate(over="ignore", invalid="ignore")
def _examine(qp: BoxQP, point: Point, tol: float, least_factor: float) -> Verdict:
    vector, u, given = point.vector, point.u, point.beta
    values = qp.space.values(vector)
    s, error = qp.t - values[qp.point] - qp.offsets(u), qp.rounding(vector, u)
    infeasibility = worst_violation(qp, s, qp.violation(s) - error[qp.hard]) if len(qp.hard) else 0.0
    if (stretch := feasible_factor(qp, s, error, least_factor)) != 1:
        vector, u, values = stretch * vector, stretch * u, stretch * values
        s, error = qp.t - values[qp.point] - qp.offsets(u), stretch * error
    repaired = repair(qp, given)
    beta = np.clip(given, qp.lo, qp.hi) if repaired is None else repaired

    norm, norm_error = qp.space.squared_norm(vector, values)
    costs = qp.cost(s)
    objective = norm / 2 + costs.sum() + qp.r @ u + qp.constant
    primal_rounding = norm_error / 2 + (np.maximum(qp.cost(s + error), qp.cost(s - error)) - costs).sum()
    primal_rounding += 4 * EPS * (np.abs(costs).sum() + np.abs(qp.r) @ np.abs(u) + abs(qp.constant))
    primal, assumptions = objective + primal_rounding, tuple[str, ...]()

    distance, dual_norm, dual_norm_error = _squared_distance(qp.space, vector, qp.coefficients(beta), values)
    conjugates = qp.conjugate(beta, s)
    missing, missing_error = imbalance(qp, beta)
    dual_rounding = dual_norm_error / 2 + np.abs(u) @ (np.abs(missing) + missing_error)
    if qp.r.any():  # balancing beta exactly would move its w, which shows where the optimum is nearly 0
        drift = (np.abs(missing) + missing_error).sum() * np.abs(qp.space.diagonal[: len(qp.row_scale)]).max() ** 0.5
        dual_rounding += drift * (drift + 2 * max(distance, 0) ** 0.5)
    dual_rounding += 4 * EPS * (np.abs(qp.t) @ np.abs(beta) + np.abs(conjugates).sum() + abs(qp.constant))
    # NumPy sums in pairs, while a dot product's error grows with the number of equal terms.
    dual = (qp.t * beta - conjugates).sum() - dual_norm / 2 + qp.constant - dual_rounding
    if repaired is None:
        dual = -math.inf
    if len(qp.hard) and (broken := np.maximum(qp.violation(s + error), qp.violation(s - error))).any():
        primal_rounding += 2 * np.abs(beta[qp.hard]) @ np.minimum(broken, 2 * error[qp.hard])
        primal += _charge(qp, beta, values, s, error, broken, (primal, dual), tol)
        assumptions = (CHARGED,) * math.isfinite(primal)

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
        zero = not vector.any() and repair_size <= tol and abs(dual) <= 4 * dual_rounding
        if zero and _is_zero(qp, beta, u, s, error):
            exact = KKT(0.0, infeasibility, repair_size, 0.0)
            certificate = replace(certificate, ok=True, relative_gap=0.0, kkt=exact).assuming(ZERO)
        else:
            shares = gaps / (size or 1) + moved / (extent.max() or 1)
            shares[qp.hard] += qp.violation(s)
            certificate = replace(certificate, worst_samples=_offenders(qp, given, shares, tol))
    return Verdict(certificate, Point(beta, u, vector), values, stretch)


def _charge(
    qp: BoxQP, beta: Array, values: Array, s: Array, error: Array, broken: Array, bounds: tuple[float, float],
    tol: float,
) -> float:  # fmt: skip
    """What the model may have saved by breaking the hard terms, each by at most ``broken``."""
    real = np.maximum(qp.violation(s) - error[qp.hard], 0)
    share = worst_violation(qp, s, broken, np.abs(qp.t[: qp.losses]).mean())
    if worst_violation(qp, s, real) > tol or share > tol**0.5:
        return math.inf
    if (step := restore(qp, s, error)) is None:
        return math.inf
    left = s - step.values[qp.point] - qp.offsets(step.u)
    rise = step.coef @ (values + step.values / 2) + qp.r @ step.u + (qp.cost(left) - qp.cost(s)).sum()
    rise += np.abs(step.coef[qp.point[qp.hard]]) @ error[qp.hard]
    # A multiplier may be too small, so a real violation costs at least what moving every f by as much would.
    least = np.abs(beta[: qp.losses]).sum() * (real / qp.relative_lengths[qp.hard]).max()
    return charge_for(2 * np.abs(beta[qp.hard]) @ broken + max(least, rise), share, step.tight, bounds, tol)


def _squared_distance(space: Space, vector: Array, coef: Array, values: Array) -> tuple[float, float, float]:
    """With v = sum_j coef_j phi_j: |vector - v|^2, |v|^2, and the rounding error of |v|^2."""
    if not isinstance(space, LinearSpace):
        return space.squared_distance(vector, coef, values)
    error = space.combination_error(coef)
    v = weighted_sum(space.features, coef, error)
    return float((vector - v) @ (vector - v)), float(v @ v), float(error @ (2 * np.abs(v) + error))


def _is_zero(qp: BoxQP, beta: Array, u: Array, s: Array, error: Array) -> bool:
    """Whether w = 0 costs nothing but rounding, term by term, and beta's own w is 0 too."""
    forgiven = np.sign(s) * np.maximum(np.abs(s) - 4 * error, 0)
    free = qp.cost(forgiven).sum() + qp.r @ u + qp.constant == 0 and not qp.violation(forgiven).any()
    return bool(free) and vanishes(qp, beta)


def _offenders(qp: BoxQP, beta: Array, shares: Array, tol: float) -> tuple[Offender, ...]:
    rows = qp.point[: qp.losses]
    by_row = np.bincount(rows, np.nan_to_num(shares[: qp.losses]))
    worst = np.argpartition(-by_row, min(4, len(by_row) - 1))[:5]
    alpha = qp.alpha(beta)
    found = [Offender(int(i), float(alpha[i]), float(by_row[i])) for i in worst if by_row[i] > tol / len(rows)]
    return tuple(sorted(found, key=lambda offender: -offender.share))
