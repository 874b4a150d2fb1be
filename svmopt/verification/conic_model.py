"""The certificate of a model with no box QP: made feasible where scaling can, and charged for rounding."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..canonical.answer import DUST, Answer
from ..canonical.cone_program import ConeProgram
from ..canonical.linear_part import LinearPart
from ..model.arrays import EPS, Array
from ..model.trees import domain
from .box import ZERO
from .breach import Breach, Gauge
from .certificate import KKT, Certificate
from .conic import examine_conic
from .mending import all_hold, mendings, scaled
from .restoration import restore

_WEDGE = 100  # by how much two constraints at a small angle are assumed to raise each other's price


@np.errstate(all="ignore")
def examine_model(
    primal: Any, program: ConeProgram, answer: Answer, x: Array, z: Array, tol: float, keep_model: bool = False
) -> tuple[Certificate, Answer]:
    """Bound p* by the user's objective at the answer's model, and by the conic dual at z.

    ``primal`` is the builder of ``program``. The answer that comes back is the certified one.
    """
    instance = primal.instance
    values = instance.base_space.values(answer.w if instance.linear else answer.coef) + answer.b + instance.shift
    alpha = np.where(np.abs(answer.alpha) > DUST * np.abs(answer.alpha).max(), answer.alpha, 0)
    answer = replace(answer, values=values, alpha=alpha)
    gauge = Gauge(primal)
    linear = LinearPart(instance) if gauge.constraints else None

    # The targets' offset was folded into the program's constants, whose last digits it took.
    folding = 4 * EPS * primal.unit * abs(primal.shift) * (abs(program.A).T @ np.abs(z)).max()

    def judged(answer: Answer) -> tuple[Certificate, Answer]:
        on_primal, on_dual = _rounding(primal, answer, gauge.leverage)
        rounding = on_primal, on_dual + folding
        value, breach = float(primal.objective.value), gauge.measure(answer.alpha)
        if linear is not None and breach.worst <= tol:
            breach = _with_restoration(gauge, linear, answer, value, breach)
        return examine_conic(program, x, z, value, breach, primal.unit, tol, rounding), answer

    given, as_given = judged(answer), float(primal.objective.value)
    inequalities = gauge.domain + gauge.inequalities
    if all_hold(inequalities) or (np.isinf(given[0].primal) and all_hold(gauge.domain)):
        return given
    for trial, safer in mendings(instance, answer, tol):
        primal.adopt(trial)
        if all_hold(inequalities):
            mended = judged(safer)
            # The caller of certify keeps the model, so the bound must cover it as it stands.
            covers = not keep_model or mended[0].primal >= as_given - tol * abs(as_given)
            if all_hold(inequalities) and covers and (mended[0].ok or not given[0].ok):
                return mended
            break
    primal.adopt(answer)
    return given


@np.errstate(all="ignore")
def examine_lossless(primal: Any, near: Answer, tol: float) -> tuple[Certificate, Answer] | None:
    """A feasible model that costs nothing, which is optimal if the objective is never negative.

    It is sought among the constant models, and among multiples of ``near``.
    """
    instance = primal.instance
    if not primal.never_negative:
        return None
    multipliers = [[0 * x for x in group] for group in near.multipliers or ()]
    near, targets = replace(near, alpha=0 * near.alpha, multipliers=multipliers), instance.data.y[instance.rows]
    zero, middle = scaled(instance, near, 0.0), (targets.min() + targets.max()) / 2 - instance.shift
    assert zero.values is not None
    levels = (near.b, 0.0, middle) if instance.svm.has_intercept else (0.0,)
    constants = [replace(zero, b=float(b), values=zero.values + b) for b in levels]
    for answer in [*constants, *(scaled(instance, near, factor) for factor in (1, 2))]:
        on_primal = _rounding(primal, answer)[0]
        if primal.objective.value == 0 and all_hold([*primal.own_constraints, *domain(primal.objective)]):
            return Certificate(True, on_primal, 0.0, on_primal, 0.0, KKT(0.0, 0.0, 0.0, 0.0), tol, (ZERO,)), answer
    return None


def _with_restoration(gauge: Gauge, linear: LinearPart, answer: Answer, value: float, breach: Breach) -> Breach:
    """Also charge what the objective rises by on the way to a model that satisfies the linear constraints."""
    primal, instance = gauge.primal, gauge.primal.instance
    qp, u = linear.qp, np.full(len(linear.qp.r), answer.b)
    space, vector = qp.space, answer.w if instance.linear else answer.coef
    assert vector is not None
    values, error = (x[qp.point] for x in space.readings(vector))
    if (step := restore(qp, qp.t - values - qp.offsets(u), error + qp.offset_rounding(u))) is None:
        return replace(breach, charge=math.inf)
    if not (step.coef.any() or step.u.any()):
        return replace(breach, tight=step.tight)
    vector, b = vector + space.expand(space.combine(step.coef)), answer.b + step.u.sum()
    values = instance.base_space.values(vector) + b + instance.shift
    moved = replace(answer, b=b, values=values)
    primal.adopt(replace(moved, w=vector) if instance.linear else replace(moved, coef=vector))
    rise = float(np.nan_to_num(primal.objective.value - value, nan=math.inf, posinf=math.inf))
    # The step may trade one violation for another, of a nonlinear constraint that it knew nothing of.
    traded = 0.0 if linear.complete else _WEDGE * gauge.measure(answer.alpha).charge
    primal.adopt(answer)
    return replace(breach, charge=breach.charge + traded + 2 * max(rise, 0), tight=step.tight)


def _rounding(primal: Any, answer: Answer, leverage: float = 0.0) -> tuple[float, float]:
    """The rounding to allow for in the primal and in the dual. It leaves the model in the builder's variables."""
    instance, n, vector = primal.instance, primal.instance.n, answer.w if answer.coef is None else answer.coef
    assert answer.values is not None and vector is not None
    space, factor, alpha = instance.base_space, instance.svm.objective_factor, np.abs(answer.alpha)
    error = space.rounding(vector) + 2 * EPS * (np.abs(answer.values) + abs(answer.b))
    error[:n] += EPS * np.abs(instance.data.y)
    objectives, losses = [], []
    for side in (-1, 1, 0):
        primal.adopt(replace(answer, values=answer.values + side * error))
        objectives.append(float(primal.objective.value))
        losses.append(primal.weighted_losses())
    below, above, here = objectives
    # Each row's loss may err its own way. Multipliers and the whole objective cover what acts through other parts.
    changes = np.r_[np.maximum(losses[0], losses[1]) - losses[2], below + above - 2 * here, above - below]
    on_primal = np.abs(changes[np.isfinite(changes)]).sum() + factor * float(alpha @ error[:n]) + 8 * EPS * abs(here)
    if instance.linear:
        return on_primal, 0.0
    # The program knows the kernel only by a factor of its rounded values.
    prices = np.r_[alpha, np.zeros(space.size - n)] + np.abs(vector) + leverage / space.size
    of_norm, of_dual = (2 * factor * float(np.abs(c) @ space.rounding(c)) for c in (vector, prices))
    return on_primal + of_norm, of_dual
