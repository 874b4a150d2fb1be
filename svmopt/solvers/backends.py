"""Running cvxpy's solvers: their option names, statuses and side effects."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ..canonical.cone_program import ConeProgram
from ..errors import UnsupportedSolverError
from ..model.arrays import Array
from .run import Run
from .stoppable_clarabel import run_clarabel


@dataclass(frozen=True)
class _Dialect:
    tolerances: tuple[str, ...]
    accuracies: tuple[float, ...]  # on the first attempt, and on each retry
    iterations: str
    most_iterations: tuple[int, ...]
    seconds: str | None


_DIALECTS = {
    "OSQP": _Dialect(("eps_abs", "eps_rel"), (1e-5, 1e-6, 1e-9), "max_iter", (10_000, 20_000, 200_000), "time_limit"),
    "ECOS": _Dialect(("abstol", "reltol", "feastol"), (1e-8, 1e-9, 1e-12), "max_iters", (100, 200, 500), None),
    "CLARABEL": _Dialect(
        ("tol_gap_abs", "tol_gap_rel", "tol_feas"), (1e-8, 1e-10, 1e-13), "max_iter", (200, 200, 500), "time_limit"
    ),
    "SCS": _Dialect(
        ("eps_abs", "eps_rel"), (1e-5, 1e-7, 1e-10), "max_iters", (20_000, 50_000, 200_000), "time_limit_secs"
    ),
}
_OSQP_INTERRUPTED, _ECOS_INTERRUPTED, _SCS_INTERRUPTED = 10, -4, -5
_one_at_a_time = threading.RLock()  # warning filters and the solvers' signal handlers are process-wide


class SolverFailedError(Exception):
    """The solver returned no point. ``status`` is cvxpy's."""

    def __init__(self, solver: str, status: str) -> None:
        super().__init__(f"{solver} stopped with the status {status!r}")
        self.status = status


@cache
def installed() -> tuple[str, ...]:
    return tuple(name.lower() for name in cp.installed_solvers())


def require_limits(solver: str, max_iter: int | None, time_limit: float | None) -> None:
    dialect = _DIALECTS.get(solver.upper())
    if time_limit is not None and not (dialect and dialect.seconds):
        raise UnsupportedSolverError(f"{solver} cannot honour time_limit. Use clarabel, osqp or a native solver.")
    if max_iter is not None and not dialect:
        raise UnsupportedSolverError(
            f"svmopt cannot give {solver} a max_iter, which a trace needs too. Use solver_options."
        )


def _options(solver: str, attempt: int, run: Run, cap: int | None) -> dict[str, Any]:
    """Every option, every time: cvxpy keeps those of a problem's last solve."""
    if (dialect := _DIALECTS.get(solver)) is None:
        return {}
    options: dict[str, Any] = dict.fromkeys(dialect.tolerances, dialect.accuracies[attempt])
    most = dialect.most_iterations[attempt] if run.max_iter is None else run.max_iter - run.iterations
    options[dialect.iterations] = max(min(most, cap or most, 2**31 - 1), 1)
    if dialect.seconds and (solver != "SCS" or math.isfinite(run.seconds_left)):
        options[dialect.seconds] = min(max(run.seconds_left, 1e-3), 1e9)
    if solver == "OSQP":
        options["polishing"] = False  # it prints unasked, and may accept a worse point
    return options


@contextmanager
def _quietly() -> Iterator[None]:
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the certificate says how accurate the point is
        yield


def solve_problem(
    problem: cp.Problem, solver: str, attempt: int, run: Run, extra: dict[str, Any],
    cap: int | None = None, warm: bool = False,
) -> int:  # fmt: skip
    """Leave a point in the problem's variables and constraints, and return the iterations taken."""
    name = solver.upper()
    options = _options(name, attempt, run, cap) | extra
    with _quietly():
        try:
            data, chain, inverse = problem.get_problem_data(name, solver_opts=options)
        except cp.SolverError:
            raise UnsupportedSolverError(
                f"{solver} cannot take this problem: it needs cones that {solver} lacks, as losses such as "
                'Logistic and norms of w do. Use solver="clarabel" or "auto".'
            ) from None
        except ValueError as error:  # cvxpy could not factor a nearly singular quadratic form
            raise SolverFailedError(solver, str(error)) from None
        try:
            if name == "CLARABEL":
                problem.unpack_results(run_clarabel(data, options), chain, inverse)
            else:
                problem.solve(solver=name, **({"warm_start": warm} | options))
        except cp.SolverError as error:
            _raise_if_interrupted(problem.solver_stats and problem.solver_stats.extra_stats)
            raise SolverFailedError(solver, str(error.__cause__ or cp.SOLVER_ERROR)) from None
    if problem.status not in cp.settings.SOLUTION_PRESENT:
        raise SolverFailedError(solver, problem.status)
    if any(variable.value is None for c in problem.constraints for variable in c.dual_variables[:1]):
        raise UnsupportedSolverError(f"{solver} gave no multipliers, which a certificate needs. Use clarabel.")
    return int(problem.solver_stats.num_iters or 0)


def _raise_if_interrupted(details: Any) -> None:
    """OSQP, ECOS and SCS catch Ctrl-C, and cvxpy reports it as a failure."""
    info = details.get("info", {}) if isinstance(details, dict) else {}
    by_osqp = getattr(getattr(details, "info", None), "status_val", None) == _OSQP_INTERRUPTED
    if by_osqp or info.get("exitFlag") == _ECOS_INTERRUPTED or info.get("status_val") == _SCS_INTERRUPTED:
        raise KeyboardInterrupt


class ConicResult(NamedTuple):
    x: Array
    z: Array
    status: str
    iterations: int
    seconds: float


def solve_program(
    program: ConeProgram, attempt: int, run: Run, extra: dict[str, Any], cap: int | None = None, aimless: bool = False
) -> ConicResult:
    """Clarabel on the program's arrays, with x in units of ``program.size``. ``aimless`` drops the objective."""
    size, weight = program.size, float(not aimless)
    data = program.data | {
        "b": program.data["b"] / size,
        "c": weight * size * program.c,
        "P": weight * size**2 * program.P,
    }
    result = run_clarabel(data, _options("CLARABEL", attempt, run, cap) | extra)
    x, z = size * np.array(result.x), np.array(result.z) / size
    return ConicResult(x, z, str(result.status), result.iterations, result.solve_time)
