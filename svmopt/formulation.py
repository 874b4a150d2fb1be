"""One form of one problem, as a cvxpy problem that can be read, changed and solved."""

import time
from typing import Any

from .canonical.instance import Instance
from .canonical.threads import threads
from .options import Options
from .solution import Solution
from .solving.driver import conclude, search_for_optimum
from .solving.search import Candidate
from .verification.certificate import Printable
from .verification.mercer import require_psd


def require_well_posed(instance: Instance) -> None:
    """Refuse an infeasible nu, before any kernel is computed, and then an indefinite kernel."""
    instance.obstacle  # noqa: B018  (it reads the loss's terms)
    require_psd(instance)


class Formulation(Printable):
    """``problem`` is a ``cvxpy.Problem``; ``variables`` and ``constraints`` hold its parts by name."""

    def __init__(self, instance: Instance, form: str) -> None:
        from .formulations.forms import Forms

        self.svm, self.form, self._forms = instance.svm, form, Forms(instance)
        with threads():
            require_well_posed(instance)
            built = self._forms.shown(form)
        self.problem: Any = built.problem
        self.variables: dict[str, Any] = dict(built.variables)
        self.constraints: dict[str, Any] = dict(built.constraints)

    def solve(self, solver: str = "auto", **options: Any) -> Solution:
        """Solve and certify this form, with the options of ``SVM.solve``.

        The certified point is left in ``variables``. "auto" and the native solvers solve their own form.
        """
        settings = Options(solver, **options)
        with threads(settings.n_jobs):
            search = search_for_optimum(self._forms.instance, settings, time.perf_counter(), self.form, self._forms)
            solution = conclude(search)
            assert search.best is not None
            self._adopt(search.best)
        return solution

    def _adopt(self, best: Candidate) -> None:
        import cvxpy as cp
        from cvxpy.reductions.solution import Solution as Result

        forms = self._forms
        if self.form == "primal":
            forms.primal.adopt(best.answer(), multipliers=True)
        elif forms.has_box_dual and best.point is not None:
            forms.box_dual.adopt(best.point)
        else:
            return
        values = {variable.id: variable.value for variable in self.problem.variables()}
        if all(value is not None for value in values.values()):
            status = cp.OPTIMAL if best.certificate.ok else cp.OPTIMAL_INACCURATE
            self.problem.unpack(Result(status, self.problem.objective.value, values, {}, {}))

    def __str__(self) -> str:
        variables = ", ".join(f"{name} {variable.shape}" for name, variable in self.variables.items())
        return (
            f"The {self.form} of {self.svm!r}\n  variables:   {variables}\n"
            f"  constraints: {', '.join(self.constraints) or 'none'}"
        )
