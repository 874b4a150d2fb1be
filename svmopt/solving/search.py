"""The state of one solve: its budget, its trace and the best candidate so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..canonical.answer import Answer, to_answer
from ..canonical.box_qp import Point
from ..canonical.instance import Instance
from ..model.arrays import Array
from ..options import Options
from ..solution import TracePoint
from ..solvers.run import Run
from ..solvers.start import constant_model
from ..verification.box import examine
from ..verification.certificate import Certificate
from ..verification.witness import coincident_ray, infeasibility_error, is_ray


@dataclass(frozen=True, eq=False)
class Candidate:
    certificate: Certificate
    answer: Callable[[], Answer]
    point: Point | None  # None if the problem has no box QP
    solver: str
    form: str
    polished: bool = False
    fractions: dict[str, Any] = field(default_factory=dict)  # the Solution's fields that are known exactly

    @property
    def error(self) -> float:
        return max(abs(self.certificate.relative_gap), self.certificate.kkt.worst)

    def beats(self, other: "Candidate") -> bool:
        if min(self.error, other.error) >= 0.5:  # a relative gap stops near 1, however bad the point
            return abs(self.certificate.gap) <= abs(other.certificate.gap)
        return self.error <= other.error


class Search:
    def __init__(self, instance: Instance, options: Options, started: float) -> None:
        self.instance, self.options, self.solver, self.form = instance, options, "", ""
        self.run = Run(
            options.tol, options.max_iter, options.time_limit, options.memory, options.polish,
            self._observe if options.trace else None, options.progress, started=started,
        )  # fmt: skip
        self.best: Candidate | None = None
        self.trace: list[TracePoint] = []
        self.failures: list[str] = []
        self.stationary = False  # whether a problem that is not convex was solved as far as it can be
        self._feasibility_work = 0.0

    @property
    def ok(self) -> bool:
        return self.best is not None and self.best.certificate.ok

    @property
    def over(self) -> bool:
        return self.ok or self.run.limit_reached is not None

    def judge(self, point: Point, polished: bool = False) -> Candidate:
        verdict = examine(self.instance.qp, point, self.options.tol)
        return Candidate(
            verdict.certificate, lambda: to_answer(self.instance, verdict.point, verdict.values), verdict.point,
            self.solver, self.form, polished,
        )  # fmt: skip

    def offer(self, candidate: Candidate, phase: str) -> Candidate:
        """Keep the candidate if it is the best so far."""
        if candidate.point is not None and not candidate.point.finite:
            self.failures.append(f"{self.solver} overflowed")
            return candidate
        self.record(candidate.certificate, phase)
        if self.best is None or candidate.certificate.ok or (not self.ok and candidate.beats(self.best)):
            self.best = candidate
        return candidate

    def record(self, certificate: Certificate, phase: str, seconds: float | None = None) -> None:
        if self.options.trace:
            bounds = certificate.primal, certificate.dual, certificate.relative_gap
            last = self.trace[-1] if self.trace else None
            if last is not None and (last.iteration, last.phase) == (self.run.iterations, phase):
                self.trace.pop()
            seconds = max(seconds or self.run.seconds, last.seconds if last else 0.0)
            self.trace.append(TracePoint(self.run.iterations, seconds, *bounds, phase))

    def _observe(self, phase: str, point: Point, seconds: float) -> None:
        self.record(self.judge(point).certificate, phase, seconds)

    def consider(self, point: Point, phase: str, polished: bool = False) -> Candidate:
        with self.run.paused(self.options.trace):
            candidate = self.judge(point, polished)
        return self.offer(candidate, phase)

    def polish(self, start: Point, budget: float) -> Candidate | None:
        """Finish a point on its active set. None if that found a direction that rounding made look endless."""
        from ..solvers.active_set import polish
        from ..solvers.face import RayError

        for clearance in (3, 0):  # inequalities that add up to an equality leave no room to stay clear of them
            try:
                return self.consider(polish(self.instance.qp, start, self.run, budget, clearance), "polish", True)
            except RayError as found:
                self._refuse_if_proved(found.ray)
        return None

    def require_feasible(self, work: float = 5e9) -> None:
        """Spend so much work, unless that has been done, on a proof that no model satisfies the constraints."""
        from ..solvers.active_set import find_ray

        instance, qp = self.instance, self.instance.qp
        if work <= self._feasibility_work or not len(qp.hard):
            return
        self._feasibility_work = work
        self._refuse_if_proved(coincident_ray(instance))
        if not instance.svm.kernel.definite or qp.hard[-1] >= qp.losses:
            self._refuse_if_proved(find_ray(qp, self.run, work))

    def _refuse_if_proved(self, ray: Array | None) -> None:
        if ray is not None and is_ray(self.instance, ray):
            raise infeasibility_error(self.instance, ray)

    def try_constant_model(self) -> None:
        """An optimum of 0 has no relative gap, so only an exact point with w = 0 can pass."""
        point = constant_model(self.instance.qp)
        if point is not None and (candidate := self.judge(point, polished=True)).certificate.ok:
            self.offer(candidate, "polish")
