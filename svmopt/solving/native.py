"""Running a native method in turn with polishing, until the point is certified or nothing improves it."""

import numpy as np

from ..canonical.box_qp import Point
from ..routes import native_method
from ..solvers.active_set import polishing_work
from ..verification.certificate import Certificate
from .search import Candidate, Search

_EXACT_UP_TO = 200  # terms; polishing so few costs about a millisecond
_PATIENCE = 3


def solve_natively(search: Search, start: Point, last: bool) -> None:
    """``last`` says that no other solver is waiting to take over."""
    qp, run = search.instance.qp, search.run
    method = native_method(search.solver)(qp, run)
    may_polish = search.options.polish and qp.curve is None and method.polishable
    least_error, best_dual, idle = np.inf, -np.inf, 0
    while idle < _PATIENCE:
        latest = search.consider(method(start), search.solver)
        if run.limit_reached or latest.point is None or not latest.point.finite:
            return
        if not search.ok:
            search.try_constant_model()
        if not search.ok:
            search.require_feasible()
        if not (search.ok or last or method.converged) and method.impatient:
            return
        if may_polish and (not search.ok or len(qp.t) <= _EXACT_UP_TO):
            latest = _polished(search, latest, 0.1 if method.converged and not idle else 2 * 20**idle)
        if search.over or not method.resumable:
            return
        certificate = latest.certificate
        blocked = certificate.rounding > max(search.options.tol, abs(certificate.relative_gap) / 10)
        idle = 0 if (latest.error < least_error / 2 or _gained(best_dual, certificate)) and not blocked else idle + 1
        least_error, best_dual = min(least_error, latest.error), max(best_dual, certificate.dual)
        assert latest.point is not None
        start = latest.point


def _gained(dual: float, new: Certificate) -> bool:
    """Whether the dual rose by a fair part of the gap that is left, or of itself."""
    return new.dual - dual > 0.05 * min(new.gap, abs(new.dual)) > 0


def _polished(search: Search, candidate: Candidate, share: float) -> Candidate:
    """Polish if that should cost no more than ``share`` of the work so far."""
    qp, run, point = search.instance.qp, search.run, candidate.point
    assert point is not None
    work = polishing_work(qp, qp.inside(point.beta).sum())
    if work > share * (run.work + 3e7):
        return candidate
    budget = max(2 * run.work, 4 * work, 5e8)
    # A polish that ran out of work while closing the gap does better than the method that stalled.
    while candidate.point is not None and (polished := search.polish(candidate.point, budget)):
        before = candidate.certificate
        candidate = polished if polished.certificate.dual >= before.dual - before.gap else candidate
        if search.over or not _gained(before.dual, polished.certificate):
            break
    return candidate
