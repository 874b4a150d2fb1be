"""Solving an estimator's problems side by side, and saying so when one is not certified."""

import os
import warnings
from dataclasses import replace

from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning

from ..canonical.data import Data
from ..canonical.instance import Instance
from ..canonical.threads import run_all, threads
from ..errors import NotCertifiedError, SVMError
from ..model.penalties import L2
from ..options import Options
from ..routes import NATIVE
from ..solution import Solution
from ..solving.driver import INDEFINITE, solve
from ..svm import SVM
from .problems import Problem


def solve_all(svm: SVM, data: Data, problems: list[Problem], options: Options) -> list[Solution]:
    """A solution for each problem. Only a limit in ``options`` or an indefinite kernel leaves one uncertified."""

    def solve_one(problem: Problem) -> Solution:
        try:
            return solve(Instance(svm, problem.select(data, svm.kernel.precomputed)), options)
        except SVMError as error:
            if isinstance(error, NotCertifiedError) and error.solution and _limit_reached(error.solution, options):
                return error.solution
            if len(problems) > 1:
                error.args = (f"Separating {problem.key!r}: {error}",)
            raise

    if len(problems) == 1:
        return [solve_one(problems[0])]
    at_once = options.n_jobs if isinstance(options.n_jobs, int) and options.n_jobs > 0 else os.cpu_count() or 1
    options = replace(options, memory=options.memory / min(at_once, len(problems)))
    if not _runs_on_threads(svm, options):
        n_jobs, options = options.n_jobs, replace(options, n_jobs=None)
        return Parallel(n_jobs)(map(delayed(solve_one), problems))
    largest_first = sorted(problems, key=lambda problem: -len(problem.rows))
    # A small linear fit is all Python, and threads that pass the GIL to and fro take up to three times as long.
    small = svm.kernel.linear and len(largest_first[0].rows) * data.X.size < 1e6 * data.X.shape[0]
    with threads(1 if small else options.n_jobs):
        solved = dict(zip(largest_first, run_all(solve_one, largest_first), strict=True))
    return [solved[problem] for problem in problems]


def _runs_on_threads(svm: SVM, options: Options) -> bool:
    """Whether neither cvxpy nor a user's function takes part. They need not be thread-safe."""
    native = options.solver == "auto" or options.solver in NATIVE
    quadratic = not svm.reads_view and getattr(svm.loss, "profile", True) is not None and isinstance(svm.penalty, L2)
    return native and quadratic and svm.kernel.thread_safe


def _limit_reached(solution: Solution, options: Options) -> str | None:
    if options.max_iter is not None and solution.iterations >= options.max_iter:
        return f"max_iter={options.max_iter}"
    if options.time_limit is not None and solution.seconds >= options.time_limit:
        return f"time_limit={options.time_limit:g}"
    return None


def warn_if_uncertified(solutions: list[Solution], options: Options) -> None:
    failed = [solution for solution in solutions if not solution.certificate.ok]
    reasons = []
    if limit := next(filter(None, (_limit_reached(solution, options) for solution in failed)), None):
        gap = max(abs(solution.certificate.relative_gap) for solution in failed)
        reasons.append(f"The solver stopped at {limit}, with a relative gap of {gap:.1e}. Raise the limit or scale X.")
    if any(INDEFINITE in solution.certificate.assumptions for solution in failed):
        reasons.append(
            "The kernel is indefinite (not positive semidefinite) on this data, so the problem is not convex: "
            "the fit is at best a stationary point, and no bound is claimed."
        )
    if failed:
        warnings.warn(" ".join(["The fit is not certified.", *reasons]), ConvergenceWarning, stacklevel=4)
