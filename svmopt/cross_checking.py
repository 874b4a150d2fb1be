"""Every form by every solver, side by side."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .canonical.data import validate
from .canonical.instance import Instance
from .errors import InfeasibleError, NotCertifiedError, SVMError, UnboundedError
from .formulation import Formulation, require_well_posed
from .routes import NATIVE, objection, require_known
from .solution import Solution, plain
from .svm import SVM
from .verification.certificate import Printable, scale

_MOST_ENTRIES = 10e6  # in a cvxpy form: about 3,000 rows with a kernel, and minutes for each solver


@dataclass(frozen=True, eq=False)
class Row:
    """A ``solution``, or the ``error`` that stopped it.

    ``value`` should be p*: the optimum of a researcher's own problem, or in a certified primal row the
    objective as it was declared, which owes nothing to the table of terms behind the certificate.
    """

    form: str
    solver: str
    solution: Solution | None = None
    error: str | None = None
    seconds: float = 0.0
    distance: float | None = None  # the largest difference from the certified rows' median decision values
    value: float | None = None

    @property
    def certified(self) -> bool:
        return self.solution is not None and self.solution.certificate.ok

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"form": self.form, "solver": self.solver, "primal": self.value, "dual": self.value}
        fields |= dict.fromkeys(("relative_gap", "kkt", "distance", "support_vectors"))
        if self.solution is not None:
            c, count = self.solution.certificate, len(self.solution.support)
            fields |= {"primal": float(c.primal), "dual": float(c.dual), "relative_gap": float(c.relative_gap)}
            fields |= {"kkt": c.kkt.worst, "distance": self.distance, "support_vectors": count}
        return fields | {"seconds": self.seconds, "certified": self.certified, "error": self.error}


@dataclass(frozen=True, eq=False, repr=False)
class CrossCheck(Printable):
    """``ok`` needs certified rows from two solvers, a primal and a dual, and no ``disagreements``."""

    svm: SVM
    rows: tuple[Row, ...]
    ok: bool
    verdict: str
    disagreements: tuple[str, ...]

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame([row.to_dict() for row in self.rows])

    def to_dict(self) -> dict[str, Any]:
        summary = {"svm": repr(self.svm), "ok": self.ok, "verdict": self.verdict, "disagreements": self.disagreements}
        return plain(summary | {"rows": [row.to_dict() for row in self.rows]})

    def __str__(self) -> str:
        columns = {
            "form": ("form", ""), "solver": ("solver", ""), "primal": ("primal p", "#.10g"),
            "dual": ("dual d", "#.10g"), "relative_gap": ("gap", ".0e"), "kkt": ("KKT", ".0e"),
            "distance": ("distance", ".0e"), "support_vectors": ("SVs", "d"), "seconds": ("seconds", ".3f"),
        }  # fmt: skip
        table = [[title for title, _ in columns.values()]]
        for row in self.rows:
            fields = row.to_dict()
            table.append(["-" if fields[k] is None else format(fields[k], spec) for k, (_, spec) in columns.items()])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [repr(self.svm)]
        for cells, shown in zip(table, (None, *self.rows), strict=True):
            cells = [x.ljust(w) if i < 2 else x.rjust(w) for i, (x, w) in enumerate(zip(cells, widths, strict=True))]
            if shown is not None and shown.error:
                cells = [*(cells[:2] if shown.solution is None and shown.value is None else cells), shown.error]
            lines.append("  ".join(cells))
        return "\n".join([*lines, self.verdict])


def cross_check(
    svm: SVM, X: Any, y: Any = None, sample_weight: Any = None, data: Any = None, tol: float = 1e-6,
    solvers: Iterable[str] | None = None, extra: Mapping[str, Any] | None = None,
    most_entries: float = _MOST_ENTRIES, **options: Any,
) -> CrossCheck:  # fmt: skip
    """Solve each form with each solver, independently, and compare.

    ``extra`` names cvxpy problems whose optimal value should be p*, such as a dual derived by hand. A
    cvxpy form whose matrices would exceed ``most_entries`` is skipped.
    """
    if "solver" in options:
        raise ValueError('cross_check runs several solvers. Name them as solvers=["smo", "osqp"].')
    if options.get("warm_start") is not None:
        raise ValueError("cross_check takes no warm_start: rows that start from one answer would not be independent.")
    instance = Instance(svm, validate(svm, X, y, sample_weight, data))
    require_well_posed(instance)
    if solvers is None:
        native = [name for name in ("smo", "newton") if not objection(instance, name)]
        names = ["osqp", "ecos", "clarabel", *(native if instance.linear or "smo" not in native else ["smo"])]
    else:
        names = [name.lower() for name in ([solvers] if isinstance(solvers, str) else solvers)]
        for name in set(names) - {"ecos"}:
            require_known(name)
    pairs = [
        (form, name) for form in ("primal", "dual") for name in names if name not in NATIVE or NATIVE[name].form == form
    ]
    options["tol"] = tol
    rows = [_row(svm, instance, form, name, most_entries, options) for form, name in pairs]
    if solvers is None and {row.solver for row in rows if row.certified} == {"clarabel"}:
        # A second opinion on power and semidefinite cones, and wherever ECOS is not installed.
        rows += [_row(svm, instance, form, "scs", most_entries, options) for form in ("primal", "dual")]
    rows = _with_distances(rows)
    return _judged(svm, rows + [_own_row(name, problem) for name, problem in (extra or {}).items()], tol)


def _row(svm: SVM, instance: Instance, form: str, solver: str, most: float, options: dict[str, Any]) -> Row:
    from .formulations.size import matrix_entries

    data = instance.data
    if solver not in NATIVE and (entries := matrix_entries(instance)) > most:
        return Row(
            form, solver, error=f"skipped: too large for cvxpy ({entries:.1e} matrix entries; the limit is {most:.0e})"
        )
    started, solution, reason, value = time.perf_counter(), None, None, None
    try:
        if solver in NATIVE:
            y = data.y if data.classes is None else data.classes[(data.y > 0).astype(int)]
            solution = svm.solve(data.X, y, solver, sample_weight=data.weights, data=data.side, **options)
        else:
            require_known(solver)
            formulation = Formulation(Instance(svm, data), form)
            solution = formulation.solve(solver, **options)
            if form == "primal" and solution.certificate.ok:
                value = float(formulation.problem.objective.value)
    except (InfeasibleError, UnboundedError):
        raise
    except SVMError as error:
        solution, reason = (
            error.solution if isinstance(error, NotCertifiedError) else None,
            str(error).splitlines()[0],
        )
    return Row(form, solver, solution, reason, time.perf_counter() - started, value=value)


def _with_distances(rows: list[Row]) -> list[Row]:
    margins = {i: np.asarray(row.solution.margin, float) for i, row in enumerate(rows) if row.solution is not None}
    for i, own in margins.items():
        if others := [margin for j, margin in margins.items() if j != i and rows[j].certified]:
            rows[i] = replace(rows[i], distance=float(np.abs(own - np.median(others, axis=0)).max()))
    return rows


def _own_row(name: str, problem: Any) -> Row:
    import cvxpy as cp

    from .solvers.backends import SolverFailedError, solve_problem
    from .solvers.run import Run

    if not isinstance(problem, cp.Problem):
        raise ValueError(f"extra[{name!r}] must be a cvxpy.Problem, not a {type(problem).__name__}.")
    if not problem.is_dcp():
        reason = "not convex by cvxpy's DCP rules (for a Gram matrix, use cp.psd_wrap)"
        return Row(name, "clarabel", error=reason, value=math.nan)
    run = Run(0.0)
    try:
        solve_problem(problem, "clarabel", 1, run, {})
    except (SolverFailedError, SVMError) as error:
        return Row(name, "clarabel", error=str(error), seconds=run.seconds, value=math.nan)
    return Row(name, "clarabel", seconds=run.seconds, value=float(problem.value))


def _judged(svm: SVM, rows: list[Row], tol: float) -> CrossCheck:
    certificates = [row.solution.certificate for row in rows if row.solution is not None]
    low, high = (
        max((c.dual for c in certificates), default=-math.inf),
        min((c.primal for c in certificates), default=math.inf),
    )
    size, problems = scale(low, high), []
    # A bound that rests on an assumption holds only to the tolerance.
    if low - high > size * (tol if any(c.assumptions for c in certificates) else 1e-12):
        problems.append(f"one row's dual bound {float(low):.10g} exceeds another's primal bound {float(high):.10g}")
    for i, row in enumerate(rows):
        if row.value is None:
            continue
        # A row's own model is only as good as its own certificate.
        top = high if row.solution is None else row.solution.certificate.primal
        if not row.error and not low - tol * size <= row.value <= top + tol * size:
            bounds = f"[{float(low):.10g}, {float(top):.10g}]"
            rows[i] = row = replace(row, error=f"its objective {row.value:.10g} is outside the certified {bounds}")
        problems += [f"{row.form}: {row.error}"] * bool(row.error)
    certified = [row for row in rows if row.certified]
    enough = len({row.solver for row in certified}) > 1 and len({row.form for row in certified}) > 1
    if problems:
        verdict = "DISAGREEMENT: " + "; ".join(problems)
    elif enough:
        verdict = f"Agreed: {len(certified)} of {len(rows)} rows are certified, and d* = p* = {float(high):.8g}."
    else:
        verdict = "Not cross-checked: that needs certified rows from two solvers, one primal and one dual."
    return CrossCheck(svm, tuple(rows), enough and not problems, verdict, tuple(problems))
