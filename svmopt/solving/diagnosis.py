"""A cvxpy solver's word that there is no solution is only a hint to look for the proof."""

import math

import numpy as np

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
    linear = search if instance.obstacle is None else Search(instance.linear_part, search.options, search.run.started)
    linear.require_feasible()
    if (instance.obstacle is None and not instance.w_is_free) or not ("infeasible" in status or "unbounded" in status):
        return
    forms = Forms(instance, scaled=True)
    result = backends.solve_program(forms.program, 1, search.run, _RAY_OPTIONS)
    decided = instance.is_polyhedral and not domain(forms.primal.objective)  # by the exact test above
    if not decided and proves_infeasible(forms.program, ray := np.array(result.z)):
        if math.isinf(svm.C) and instance.data.task == CLASSIFICATION and not svm.constraints:
            raise NotSeparableError(
                f"To {RAY_DIGITS} digits, no model has the zero loss that C=inf demands. Use a finite C.", ray
            )
        raise InfeasibleError(f"The constraints are contradictory, to {RAY_DIGITS} digits. Relax or drop one.", ray)
    if "DualInfeasible" in str(result.status) and not forms.primal.never_negative:
        raise UnboundedError(
            "The objective is unbounded below, by Clarabel's test. Bound or penalise the extra variables, and "
            "use a loss with a least value."
        )
