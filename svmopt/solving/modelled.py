"""Running a cvxpy solver: on the textbook's problem, then on its scaled twin, then more tightly."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..canonical.answer import Answer, to_point
from ..canonical.box_qp import Point
from ..formulations.forms import Forms
from ..model.arrays import Array
from ..solvers import backends
from ..solvers.active_set import polishing_work, snap
from ..solvers.backends import SolverFailedError
from ..solvers.newton import Newton
from ..verification.conic_model import examine_lossless, examine_model
from .diagnosis import diagnose
from .search import Candidate, Search


def solve_with_cvxpy(search: Search, textbook: Forms) -> None:
    instance, options = search.instance, search.options
    backends.require_limits(search.solver, options.max_iter, options.time_limit)
    for forms, accuracy in _attempts(search, textbook):
        try:
            candidate = _attempt(search, forms, accuracy)
        except SolverFailedError as failure:
            search.failures.append(str(failure))
            diagnose(search, failure.status)
            continue
        if instance.obstacle is None:
            if not search.ok and not search.run.limit_reached:
                search.require_feasible()
            if options.strict and options.polish and not search.run.limit_reached:
                _polish(search, candidate)
        elif not search.ok and forms.program.falls_freely:
            diagnose(search, "unbounded")
        elif not search.ok and options.strict:
            _try_lossless(search, forms, candidate.answer())
        if search.over:
            return


def best_conic_pair(search: Search) -> tuple[Forms, Array, Array]:
    """Clarabel's best (x, z) for a problem with no box QP, and the forms whose variables now hold it."""
    for forms, accuracy in _attempts(search, Forms(search.instance)):
        x, z, *_ = backends.solve_program(forms.program, accuracy, search.run, {})
        forms.program.unpack(x, z)
        if search.offer(judge_conic(search, forms, forms.primal.answer(), x, z), "clarabel") is search.best:
            best = forms, x, z
        if search.ok:
            break
    best[0].program.unpack(*best[1:])
    return best


def _attempts(search: Search, textbook: Forms) -> Iterator[tuple[Forms, int]]:
    """Each problem to try, with a level of accuracy."""
    instance, conic = search.instance, search.instance.obstacle is not None
    yield textbook, int(conic and search.options.strict)  # nothing polishes a conic answer
    if search.options.strict:
        yield Forms(instance, scaled=True), 1
        for accuracy in (2, 1, 2) if conic else (2,):
            # Solvers' tolerances are absolute below 1, so the objective is now measured in its own size.
            size = abs(search.best.certificate.primal) if search.best else 0.0
            yield Forms(instance, scaled=True, unit=size / 100 if 0 < size < math.inf else None), accuracy
        if conic:
            yield textbook, 2


def _polish(search: Search, candidate: Candidate) -> None:
    qp, point = search.instance.qp, candidate.point
    assert point is not None
    if not point.finite:
        return
    if qp.curve is not None:
        if not search.ok and qp.space.size * min(qp.space.size, search.instance.data.X.shape[1]) < 1e8:
            search.consider(Newton(qp, search.run)(point), "polish", polished=True)
        return
    search.try_constant_model()
    if search.best is not candidate and search.ok:
        return
    point = snap(qp, point)
    work = polishing_work(qp, qp.inside(point.beta).sum())
    if work < (1e9 if search.ok else 1e11):
        search.polish(point, 10 * work + 2e9)


def _attempt(search: Search, forms: Forms, accuracy: int) -> Candidate:
    run = search.run
    if search.options.trace:
        _trace_by_restarting(search, forms, accuracy)
    iterations, result = _solve(search, forms, accuracy, None)
    run.iterations += iterations
    with run.paused(search.options.trace):
        candidate = _judge(search, forms, result)
    return search.offer(candidate, search.solver)


def _trace_by_restarting(search: Search, forms: Forms, accuracy: int) -> None:
    """These solvers have no callback, but they are deterministic: each cap gives a point on the same run."""
    run, before = search.run, search.run.iterations
    with run.paused() as seconds:
        backends.require_limits(search.solver, 1, None)
        cap = 25 if search.solver in ("osqp", "scs") else 1
        while True:
            try:
                iterations, result = _solve(search, forms, accuracy, cap)
            except SolverFailedError:
                iterations, result = cap, None
            if iterations < cap or cap > 1e5:
                return
            if result is not None:
                run.iterations = before + iterations
                search.record(_judge(search, forms, result).certificate, search.solver, seconds + result[0])
                run.iterations = before
            cap = math.ceil(cap * (1.3 if cap < 25 else 2))


def _solve(search: Search, forms: Forms, accuracy: int, cap: int | None) -> tuple[int, tuple[float, Any]]:
    """The iterations, and (the solver's seconds, a point of the box QP or a conic pair)."""
    instance, run, extra = search.instance, search.run, search.options.solver_options or {}
    if instance.obstacle is not None and (search.form, search.solver) == ("primal", "clarabel"):
        result = backends.solve_program(forms.program, accuracy, run, extra, cap)
        if "Infeasible" in result.status:
            raise SolverFailedError(search.solver, "infeasible_or_unbounded")
        return result.iterations, (result.seconds, (result.x, result.z))
    built: Any = (
        forms.conic_primal if instance.obstacle is not None and search.form == "primal" else forms.shown(search.form)
    )
    warm = forms.reused and not search.options.trace
    iterations = backends.solve_problem(built.problem, search.solver, accuracy, run, extra, cap, warm)
    if hasattr(built, "pair"):
        found = built.pair()
    else:
        found = built.point() if search.form == "dual" else to_point(instance, built.answer())
    return iterations, (built.problem.solver_stats.solve_time or 0.0, found)


def _judge(search: Search, forms: Forms, result: tuple[float, Any]) -> Candidate:
    if isinstance(found := result[1], Point):
        return search.judge(found)
    if not all(np.isfinite(part).all() for part in found):
        raise SolverFailedError(search.solver, "a point that is not finite")
    forms.program.unpack(*found)
    answer = forms.primal.answer()
    if search.instance.obstacle is None:
        return search.judge(to_point(search.instance, answer))
    return judge_conic(search, forms, answer, *found)


def judge_conic(search: Search, forms: Forms, answer: Answer, x: Any, z: Any) -> Candidate:
    """Bound p* by the user's objective at the answer's model, and by the conic dual at z."""
    certificate, answer = examine_model(forms.primal, forms.program, answer, x, z, search.options.tol)
    return Candidate(certificate, lambda: answer, None, search.solver, search.form)


def _try_lossless(search: Search, forms: Forms, found: Answer) -> None:
    """An optimum of 0 has no relative gap, so only a model that costs exactly nothing can pass."""
    if (zero := examine_lossless(forms.primal, found, search.options.tol)) is not None:
        search.offer(Candidate(zero[0], lambda: zero[1], None, search.solver, search.form, True), "polish")
