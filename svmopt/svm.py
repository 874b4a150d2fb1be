"""The declaration that users write, and the four textbook problems."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .canonical.data import validate
from .canonical.instance import Instance
from .formulation import Formulation
from .model.declaration import Declaration
from .options import Options
from .solution import Solution
from .solving.driver import solve

if TYPE_CHECKING:
    from .explanation import Explanation


class SVM(Declaration):
    """Minimise penalty(w) + C sum_i weight_i loss_i + extra_cost, subject to the constraints.

    A declaration is immutable and holds no data. ``C=math.inf`` demands zero loss: the hard margin.
    """

    def solve(
        self, X: Any, y: Any = None, solver: str = "auto", tol: float = 1e-6, sample_weight: Any = None,
        data: Any = None, warm_start: Solution | None = None, max_iter: int | None = None,
        time_limit: float | None = None, polish: bool = True, strict: bool = True, trace: bool = False,
        **more: Any,
    ) -> Solution:  # fmt: skip
        """The optimum, certified to ``tol``; or NotCertifiedError.

        ``strict=False`` returns the solver's point whatever its certificate says. ``more`` takes
        ``n_jobs``, ``memory``, ``progress`` and ``solver_options``.
        """
        options = Options(solver, tol, warm_start, max_iter, time_limit, polish, strict, trace, **more)
        return solve(Instance(self, validate(self, X, y, sample_weight, data)), options)

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None, data: Any = None) -> Formulation:
        return self._formulate("primal", X, y, sample_weight, data)

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None, data: Any = None) -> Formulation:
        """The box QP's dual if the problem has one, and otherwise the conic dual."""
        return self._formulate("dual", X, y, sample_weight, data)

    def _formulate(self, form: str, X: Any, y: Any, sample_weight: Any, side: Any) -> Formulation:
        data = validate(self, X, y, sample_weight, side)
        # A formulation outlives this call, so it must not see the caller's later edits.
        return Formulation(Instance(self, replace(data, X=data.X.copy(), side=deepcopy(data.side))), form)

    def explain(self, X: Any = None, y: Any = None, sample_weight: Any = None, data: Any = None) -> "Explanation":
        """The primal, the derived dual, the KKT conditions, and the solver that "auto" picks."""
        from .explanation import explain

        return explain(self, X, y, sample_weight, data)


def hard_margin_primal(X: Any, y: Any, sample_weight: Any = None) -> Formulation:
    """minimise |w|^2 / 2  subject to  y_i (w.x_i + b) >= 1"""
    return SVM(C=math.inf).primal(X, y, sample_weight)


def soft_margin_primal(X: Any, y: Any, C: float = 1.0, sample_weight: Any = None) -> Formulation:
    """minimise |w|^2 / 2 + C sum_i xi_i  subject to  y_i (w.x_i + b) >= 1 - xi_i,  xi >= 0"""
    return SVM(C=C).primal(X, y, sample_weight)


def lagrangian_dual(X: Any, y: Any, C: float = 1.0, sample_weight: Any = None) -> Formulation:
    """maximise sum_i alpha_i - |sum_i alpha_i y_i x_i|^2 / 2  subject to  0 <= alpha <= C,  y'alpha = 0"""
    return SVM(C=C).dual(X, y, sample_weight)


def kernel_dual(X: Any, y: Any, kernel: Any, C: float = 1.0, sample_weight: Any = None) -> Formulation:
    """The Lagrangian dual with k(x_i, x_j) in place of x_i.x_j."""
    return SVM(C=C, kernel=kernel).dual(X, y, sample_weight)
