"""A declaration as readable mathematics: ``SVM.explain``."""

import dis
import sys
from collections import Counter
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from ..canonical.data import validate
from ..canonical.instance import Instance
from ..model.declaration import Declaration
from ..model.losses import NOVELTY, NoLoss
from ..model.penalties import NoPenalty, Penalty
from ..routes import choose_route, objection
from .derivation import Sections, box_dual, conic_dual, primal
from .notation import Line, latex_text

_ANY_CONES = "a product of cones"
_CONES = {"nonneg": "nonnegative", "soc": "second-order", "psd": "semidefinite", "exp": "exponential"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """Text in a terminal and LaTeX in a notebook. ``solver`` is None if the choice depends on the data."""

    title: str
    sections: Sections
    solver: str | None

    def __repr__(self) -> str:
        blocks = ("\n".join([name, *(line.text() for line in lines)]) for name, lines in self.sections.items())
        return "\n\n".join([self.title, *blocks])

    def _repr_latex_(self) -> str:
        rows = [f"& {latex_text(self.title)}"]
        for name, lines in self.sections.items():
            rows += [rf"\textbf{{{name}}} &", *(line.latex() for line in lines)]
        return "$$\\begin{array}{ll}\n" + " \\\\\n".join(rows) + "\n\\end{array}$$"


def explain(svm: Declaration, X: Any, y: Any, sample_weight: Any, data: Any) -> Explanation:
    """The explanation. It is printed too if ``svm.explain()`` is a statement whose result nothing shows."""
    cost = "C" if sample_weight is None else "C_i"
    if X is None:
        explanation = _without_data(svm, cost)
    else:
        instance = Instance(svm, validate(svm, X, y, sample_weight, data))
        route = choose_route(instance, "auto")
        sections = {"Primal": primal(svm, instance.penalty, cost)}
        if instance.obstacle is None and instance.penalty is not None:
            sections |= box_dual(svm, instance.penalty, cost)
        else:
            sections |= conic_dual(_cones(instance))
        sections["Solver"] = [Line('"auto" picks', "", f"{route.solvers[0]}: {route.reason}")]
        sections["Solver"] += [Line("if that fails", "", name) for name in route.solvers[1:]]
        explanation = Explanation(repr(svm), sections, route.solvers[0])
    if _discards_result(sys._getframe(2)):
        print(explanation)
    return explanation


def _discards_result(caller: FrameType) -> bool:
    """A prompt or a notebook passes a call's result to its display; a script's bare call pops it."""
    following = (step.opname for step in dis.get_instructions(caller.f_code) if step.offset > caller.f_lasti)
    return next(following, None) == "POP_TOP"


def _without_data(svm: Declaration, cost: str) -> Explanation:
    """Functions of w or of the view need data, so the rest is explained on two rows, with that reservation."""
    opaque = isinstance(svm.penalty, Penalty)
    penalty = None if opaque else svm.penalty.weights(1)
    sections = {"Primal": primal(svm, penalty, cost)}
    picks, reason, solver = "smo or newton", "", None
    if svm.extra_cost is not None or isinstance(svm.loss, NoLoss) or isinstance(svm.penalty, NoPenalty):
        picks, reason, solver = "clarabel", "the objective is not a penalty plus losses, so it is conic", "clarabel"
    elif not svm.loss.reads_view and not opaque:
        bare = svm.replace(constraints=())
        stand_in = Instance(bare, validate(bare, np.eye(2), None if svm.loss.task == NOVELTY else [-1, 1]))
        route = choose_route(stand_in, "auto")
        picks = solver = route.solvers[0]
        reason = route.reason
        if svm.kernel.linear and not objection(stand_in, "smo"):
            picks, solver = "newton for few features, coordinate for many sparse ones, and otherwise smo", None
            reason = "the dual is a box QP, and the shape of X decides"
    conic = penalty is None or solver == "clarabel"
    sections |= conic_dual(_ANY_CONES) if penalty is None or conic else box_dual(svm, penalty, cost)
    lines = [Line('"auto" picks', "", f"{picks}: {reason}" if reason else picks)]
    if solver != "clarabel" and (svm.reads_view or opaque):
        conditions = ["the loss is piecewise linear-quadratic in each f_i"] * svm.loss.reads_view
        conditions += ["the constraints are linear"] * bool(svm.constraints)
        conditions += ["the penalty is a mix of |w|^2 and |w|_1"] * opaque
        lines.append(Line("provided that", "", " and ".join(conditions)))
        lines.append(Line("otherwise", "", "clarabel, with the conic dual. Pass X, y and data to find out."))
        solver = None
    return Explanation(repr(svm), sections | {"Solver": lines}, solver)


def _cones(instance: Instance) -> str:
    from ..formulations.forms import Forms

    rows = Counter[str]()
    for cones in Forms(instance).program.cones:
        rows[_CONES.get(cones.kind, cones.kind)] += cones.rows.size
    return f"{_ANY_CONES}: " + ", ".join(f"{kind} ({count:,} rows)" for kind, count in rows.items() if count)
