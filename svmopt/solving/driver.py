"""From a declaration with data to a certified Solution, or to an error that says why there is none."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..assembly import assemble, unmerge
from ..canonical.answer import Answer, to_point
from ..canonical.box_qp import Point
from ..canonical.data import merge_duplicates
from ..canonical.instance import Instance
from ..canonical.threads import threads
from ..errors import NotAKernelError, NotCertifiedError, NotConvexError, TooLargeError, UnsupportedSolverError
from ..options import Options
from ..routes import NATIVE, choose_route, default_form, screens
from ..solution import Solution, Trace
from ..solvers.start import feasible_start
from ..verification.mercer import require_psd
from ..verification.witness import require_bounded
from .screening import solve_by_screening
from .search import Search

if TYPE_CHECKING:
    from ..formulations.forms import Forms

_MERGED_FROM = 2000  # rows
INDEFINITE = "nothing: the kernel is indefinite, so this is a stationary point and no bound is claimed"


def solve(instance: Instance, options: Options) -> Solution:
    started = time.perf_counter()
    with threads(options.n_jobs):
        svm, data = instance.svm, instance.data
        plain = options.solver in ("auto", "smo") and not (
            svm.reads_view or svm.kernel.precomputed or svm.kernel.linear
        )
        if plain and instance.n >= _MERGED_FROM and "merged" not in instance.shared:
            instance.shared["merged"] = merge_duplicates(data)
        if not plain or (merged := instance.shared.get("merged")) is None:
            return conclude(search_for_optimum(instance, options, started))
        search = search_for_optimum(Instance(svm, merged[0], instance.shared), options, started, new_row=merged[1])
        return conclude(search, instance, merged[1])


@np.errstate(all="ignore")  # a method may overflow on its way, and the certificate sees that
def search_for_optimum(
    instance: Instance, options: Options, started: float, form: str | None = None,
    forms: "Forms | None" = None, new_row: np.ndarray | None = None, screen: bool = True,
) -> Search:  # fmt: skip
    """Try the route's solvers in turn. A ``form`` binds the cvxpy solvers only."""
    if options.trace:  # a rehearsal loads libraries and compiled code, which are no part of the method's time
        rehearsal = replace(options, trace=False, strict=False, max_iter=50, time_limit=None, progress=None)
        search_for_optimum(Instance(instance.svm, instance.data), rehearsal, started, form, None, new_row)
        started = time.perf_counter()
    route, search = choose_route(instance, options.solver), Search(instance, options, started)
    if options.solver_options and set(route.solvers) <= set(NATIVE):
        raise UnsupportedSolverError(
            f"solver_options is for a cvxpy solver, and {route.solvers[0]} would ignore it. Name that solver too."
        )
    if "path" in instance.shared:  # a dear kernel is worth storing, if it fits
        for space, _ in instance.gram_matrices():
            if space.cost > 5 and 8 * space.size**2 < options.memory / 4:
                space.store()
    assumptions = _check_kernels(instance, options)
    if instance.obstacle is None:
        require_bounded(instance.qp)
        if math.isinf(instance.svm.C) and instance.n > 500:  # a solver would take long to diverge
            search.require_feasible(5e8)
    for solver in route.solvers:
        search.solver = solver
        search.form = form if form and solver not in NATIVE else default_form(instance, solver)
        if solver in NATIVE and not NATIVE[solver].warm and options.warm_start is not None:
            raise UnsupportedSolverError(f"{solver} cannot honour warm_start. Use smo, or leave warm_start out.")
        if solver == "exact":
            from .exactly import solve_exactly

            solve_exactly(search)
        elif solver in NATIVE:
            from .native import solve_natively

            previous = None if search.best is None else search.best.point
            start = _start(instance, options.warm_start, new_row) if previous is None else previous
            solve_natively(search, start, solver == route.solvers[-1])
        else:
            if screen and options.solver == "auto" and forms is None and not options.trace and screens(instance):
                solve_by_screening(search, partial(_search_narrow, search))
            if not search.over:
                _solve_with_cvxpy(search, forms)
        if search.over:
            break
    if search.best is not None:
        certificate = search.best.certificate
        certificate = (
            certificate.without_bound(INDEFINITE) if assumptions is None else certificate.assuming(*assumptions)
        )
        search.stationary = assumptions is None and search.ok
        search.best = replace(search.best, certificate=certificate)
    return search


def _search_narrow(search: Search, narrow: Instance) -> Search:
    options, run = search.options, search.run
    options = replace(options, warm_start=None, max_iter=options.max_iter and run.allowance(options.max_iter))
    return search_for_optimum(narrow, options, run.started, screen=False)


def _solve_with_cvxpy(search: Search, forms: "Forms | None") -> None:
    from ..formulations.forms import Forms
    from .modelled import solve_with_cvxpy
    from .pooling import solve_by_pooling

    if search.options.warm_start is not None and search.options.solver != "auto":
        raise UnsupportedSolverError(
            f"{search.solver} cannot start from a given solution. Use a native solver, or path(), which "
            "reuses the compiled problem and OSQP's own state."
        )
    try:
        if search.options.solver == "auto" and search.instance.obstacle is not None and forms is None:
            solve_by_pooling(search)
        if not search.over:
            solve_with_cvxpy(search, forms or Forms(search.instance))
    except TooLargeError as error:
        if search.best is None:
            raise
        search.failures.append(str(error))


def _check_kernels(instance: Instance, options: Options) -> tuple[str, ...] | None:
    """What remains assumed about the kernels, or None for an indefinite one that the caller allows."""
    try:
        return require_psd(instance)
    except NotConvexError as error:
        allowed = options.allow_indefinite and not isinstance(error, NotAKernelError)
        if allowed and instance.obstacle is None and options.solver in ("auto", "smo"):
            return None
        raise


def _start(instance: Instance, warm: Solution | None, new_row: np.ndarray | None) -> Point:
    qp = instance.qp
    if warm is None:
        return feasible_start(qp)
    rows = instance.n if new_row is None else len(new_row)
    if len(warm.alpha) != rows or warm.predictor.n_features != instance.data.X.shape[1]:
        raise ValueError(
            f"warm_start was fitted on {len(warm.alpha)} rows of {warm.predictor.n_features} features, "
            f"but X has {rows} rows of {instance.data.X.shape[1]}."
        )
    alpha, free = np.asarray(warm.alpha, float), warm.free
    if new_row is not None:
        alpha, free = np.bincount(new_row, alpha), np.bincount(new_row, free) > 0
    growth = instance.svm.loss_factor / warm.svm.loss_factor if warm.svm is not None else 1.0
    if 0 < growth < np.inf and (alpha[~free].any() or qp.r.any()):  # multipliers at a bound follow it
        alpha = alpha * growth
    beta = np.zeros(len(qp.t))
    beta[: qp.losses] = qp.split(alpha / qp.row_scale)
    if warm.w is None or not instance.linear:
        return feasible_start(qp, beta)
    w = np.asarray(warm.w, float)
    b = warm.b - instance.shift + (0.0 if instance.centre is None else instance.centre @ w)
    named = {name: warm.variables.get(name, 0.0) for name in instance.free_names if name != "b"}
    point = to_point(instance, Answer(alpha, float(b), w, variables=named))
    return replace(feasible_start(qp, point.beta, point.u), vector=point.vector)


@np.errstate(all="ignore")
def conclude(search: Search, whole: Instance | None = None, new_row: np.ndarray | None = None) -> Solution:
    """The best candidate as a Solution. If it is not certified, only ``strict=False`` returns it."""
    best, run, instance = search.best, search.run, search.instance
    if best is None:
        advice = "Check solver_options" if search.options.solver_options else "Rescale X"
        causes = "; ".join(dict.fromkeys(search.failures))
        raise NotCertifiedError(f'No point was found: {causes}. {advice}, or try solver="auto".')
    answer, certificate = best.answer(), best.certificate
    if whole is not None and new_row is not None:
        instance, answer = unmerge(instance, answer, whole.data, new_row)
        worst = (x._replace(row=int(np.argmax(new_row == x.row))) for x in certificate.worst_samples)
        certificate = replace(certificate, worst_samples=tuple(worst))
    solution = assemble(
        instance, answer, certificate, solver=best.solver, form=best.form, polished=best.polished,
        iterations=run.iterations, seconds=run.seconds, trace=Trace(search.trace) if search.options.trace else None,
    )  # fmt: skip
    solution = replace(solution, **best.fractions)
    if certificate.ok or search.stationary or not search.options.strict:
        return solution
    raise NotCertifiedError(f"{_cause(search)}\n{certificate}", solution)


def _cause(search: Search) -> str:
    assert search.best is not None
    certificate = search.best.certificate
    if limit := search.run.limit_reached:
        return f"{search.best.solver} reached {limit} first. Raise it, or pass strict=False to keep the point."
    if search.best.solver == "sgd":
        return "sgd converges too slowly for this tolerance. Use a larger tol, or keep its point with strict=False."
    if search.instance.obstacle is not None and math.isinf(certificate.kkt.primal_feasibility):
        return (
            "The point lies outside a constraint, or outside the domain of an atom such as power or log. "
            "If the optimum is on the edge of that domain, widen it: cp.power(cp.pos(x), 1.5)."
        )
    if certificate.rounding > certificate.tol / 4:
        return (
            f"Rounding error alone is {certificate.rounding:.0e} of the objective, so float64 cannot prove this "
            "optimum. Rescale X (standardise it), lower C, or choose milder kernel parameters."
        )
    advice = "Rescale X or lower C" + ("" if search.options.solver == "auto" else ', or try solver="auto"')
    return f"{search.best.solver} stopped improving before the tolerance: the problem is badly conditioned. {advice}."
