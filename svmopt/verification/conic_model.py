"""The certificate of a model with no box QP: made feasible where scaling can, and charged for rounding."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..canonical.answer import Answer
from ..canonical.cone_program import ConeProgram
from ..canonical.instance import Instance
from ..model.arrays import EPS, Array
from ..model.trees import kinds
from .certificate import Certificate
from .conic import examine_conic


def examine_model(
    primal: Any, program: ConeProgram, answer: Answer, x: Array, z: Array, tol: float
) -> tuple[Certificate, Answer]:
    """Bound p* by the user's objective at the answer's model, and by the conic dual at z.

    ``primal`` is the builder of ``program``. The answer that comes back is the certified one.
    """
    instance = primal.instance
    values = instance.base_space.values(answer.w if instance.linear else answer.coef) + answer.b + instance.shift
    alpha = np.where(np.abs(answer.alpha) > 1e-7 * np.abs(answer.alpha).max(), answer.alpha, 0)
    answer = replace(answer, values=values, alpha=alpha)
    computed = ("decision", "slack", "margin") if "slack" in primal.constraints else ("decision",)
    constraints = [c for name, c in primal.constraints.items() if name not in computed]

    # The targets' offset was folded into the program's constants, whose last digits it took.
    folding = 4 * EPS * primal.unit * abs(primal.shift) * (abs(program.A).T @ np.abs(z)).max()

    def judged(answer: Answer) -> tuple[Certificate, Answer]:
        on_primal, on_dual = _rounding(primal, answer)
        rounding = on_primal, on_dual + folding
        return examine_conic(program, x, z, primal.objective, constraints, primal.unit, tol, rounding), answer

    given = judged(answer)
    inequalities = [c for c in constraints if not kinds(c) & {"Equality", "Zero"}]
    if np.isinf(given[0].primal) or _hold(inequalities):
        return given
    # Shrinking mends a bound on a norm or a spread, and stretching mends a hard margin.
    for step in np.outer(tol * 10.0 ** np.arange(-7, 0), [-1, 1]).ravel():
        primal.adopt(_scaled(instance, answer, 1 + step))
        if _hold(inequalities):
            mended = judged(_scaled(instance, answer, 1 + 2 * step))
            if _hold(inequalities) and (mended[0].ok or not given[0].ok):
                return mended
            break
    primal.adopt(answer)
    return given


def _hold(constraints: list[Any]) -> bool:
    return not any(np.any(constraint.violation()) for constraint in constraints)


def _scaled(instance: Instance, answer: Answer, factor: float) -> Answer:
    def times(x: Any) -> Any:
        return None if x is None else factor * x

    assert answer.values is not None
    return replace(
        answer, b=factor * answer.b, w=times(answer.w), coef=times(answer.coef),
        values=factor * (answer.values - instance.shift) + instance.shift,
        variables={name: times(x) for name, x in answer.variables.items()},
    )  # fmt: skip


@np.errstate(all="ignore")
def _rounding(primal: Any, answer: Answer) -> tuple[float, float]:
    """The rounding to allow for in the primal and in the dual. It leaves the model in the builder's variables."""
    instance, n, vector = primal.instance, primal.instance.n, answer.w if answer.coef is None else answer.coef
    assert answer.values is not None and vector is not None
    space, factor, alpha = instance.base_space, instance.svm.objective_factor, np.abs(answer.alpha)
    error = space.rounding(vector) + 2 * EPS * (np.abs(answer.values) + abs(answer.b))
    error[:n] += EPS * np.abs(instance.data.y)
    objectives = []
    for side in (-1, 1, 0):
        primal.adopt(replace(answer, values=answer.values + side * error))
        objectives.append(float(primal.objective.value))
    below, above, here = objectives
    # Multipliers give the slopes along the losses' smooth parts, and the second difference adds the kinks.
    kinks = np.nan_to_num(abs(below + above - 2 * here), posinf=0)
    shared = factor * float(alpha @ error[:n])
    on_primal = shared + kinks + abs(np.nan_to_num(above - below, posinf=0, neginf=0)) + 8 * EPS * abs(here)
    if instance.linear:
        return on_primal, 0.0
    # The program knows the kernel only by a factor of its rounded values.
    prices = np.r_[alpha, np.zeros(space.size - n)] + np.abs(vector)  # the model stands in for the constraints' share
    of_norm, of_dual = (2 * factor * float(np.abs(c) @ space.rounding(c)) for c in (vector, prices))
    return on_primal + of_norm, of_dual
