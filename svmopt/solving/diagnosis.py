"""A cvxpy solver's word that there is no solution is only a hint to look for the proof."""

import math

from ..canonical.linear_part import LinearPart
from ..errors import InfeasibleError, NotSeparableError, UnboundedError
from ..formulations.forms import Forms
from ..model.losses import CLASSIFICATION
from ..model.trees import domain
from ..solvers import backends
from ..verification.conic import RAY_DIGITS, proves_infeasible
from .search import Search

_RAY_OPTIONS = {"tol_infeas_rel": 0.01 * 10.0**-RAY_DIGITS}


def diagnose(search: Search, status: str) -> None:
    """Raise the error that says why the problem has no solution, if that can be shown."""
    instance, svm = search.instance, search.instance.svm
    linear = None if instance.obstacle is None else LinearPart(instance)
    (search if linear is None else Search(linear, search.options, search.run.started)).require_feasible()
    if (linear is None and not instance.w_is_free) or not ("infeasible" in status or "unbounded" in status):
        return
    forms = Forms(instance, scaled=True)
    program = forms.program
    any_point = backends.solve_program(program, 1, search.run, _RAY_OPTIONS, aimless=True)
    decided = (linear is None or linear.complete) and not domain(forms.primal.objective)  # by the exact test above
    # A Gram matrix's factor drops the last half of the digits, in which a hard margin may yet find room.
    factor = forms.primal.factor
    blurred = factor is not None and len(factor.pivots) < len(factor.features)
    digits = 7 if blurred else RAY_DIGITS
    if not (decided or (blurred and math.isinf(svm.C))) and proves_infeasible(program, ray := any_point.z):
        if math.isinf(svm.C) and instance.data.task == CLASSIFICATION and not svm.constraints:
            raise NotSeparableError(
                f"To {digits} digits, no model has the zero loss that C=inf demands. Use a finite C.", ray
            )
        raise InfeasibleError(f"The constraints are contradictory, to {digits} digits. Relax or drop one.", ray)
    if forms.primal.never_negative or "Solved" not in any_point.status:
        return
    if program.falls_freely or "DualInfeasible" in backends.solve_program(program, 1, search.run, {}).status:
        raise UnboundedError(
            "The objective is unbounded below. Bound or penalise any extra variable, and use a loss with a least value."
        )
