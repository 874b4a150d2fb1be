"""Sequential minimal optimisation on blocks of the worst violators.

    maximise  t'beta - beta'(G + diag(d))beta / 2   subject to  E'beta = r,  lo <= beta <= hi

A block's own Gram matrix is solved by pair steps; then one kernel product updates every active gradient.
Products are in float32 for as long as float64 corrections show that this carries the problem.
"""

from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..model.arrays import EPS, Array
from . import smo_loops as loops
from .active_set import polishing_work
from .block import Block
from .method import Method
from .row_cache import RowCache
from .run import Run
from .start import nudge

_BLOCK = 1024
_WHOLE = 1024
_STOP = 0.2
_SHR = 1
_LIM = 4
_KEEP = 0.5
_AIM = 0.5  # of the tolerance
_SINGLE_NOISE = 2e-7  # the error of a float32 kernel value


class _Active:
    """The terms that may still move, and their gradient s."""

    _BY_TERM = ("terms", "beta", "lo", "hi", "d", "label", "s", "nudge", "exact_beta", "exact_s", "age")

    def __init__(self, qp: BoxQP, beta: Array, s: Array, dtype: Any, memory: float) -> None:
        self.qp, self.terms, self.beta, self.s = qp, np.arange(len(beta)), beta.copy(), s
        self.lo, self.hi, self.d, self.label = qp.lo, qp.hi, qp.d, qp.groups[0]
        self.nudge, self.age = np.zeros(len(s)), np.zeros(len(s), int)
        self.exact_beta, self.exact_s = beta.copy(), s.copy()  # when s was last computed in float64
        self.whole, self.whole_exact = beta.copy(), beta.copy()  # with the terms that have been set aside
        self.levels, self.noise = np.zeros(len(qp.groups[1])), 0.0
        used = np.zeros(qp.space.size, bool)
        used[qp.point] = True
        self.position = (np.cumsum(used) - 1)[qp.point]  # of each term's point among the cache's
        self.rows = RowCache(qp.space, np.flatnonzero(used), dtype, memory)
        self._find_loose()

    def _find_loose(self) -> None:
        self.loose = np.flatnonzero(self.label < 0)
        self.mix = self.qp.E[self.terms[self.loose]] @ self.qp.group_inverse

    def measure(self) -> tuple[float, float, int]:
        """(gap, worst violation, terms that are free or want to be)"""
        loops.find_levels(self.s, self.beta, self.lo, self.hi, self.label, self.levels)
        if len(self.levels) == 1 and not len(self.loose):
            self.excess = self.s - self.levels[0]
        else:
            self.excess = self.s - np.append(self.levels, 0)[self.label]
            self.excess[self.loose] -= self.mix @ self.levels
        self.up, self.down = np.empty((2, len(self.s)))
        price = float(np.abs(self.beta).sum()) or np.inf if len(self.qp.hard) else 0.0
        bounds = self.lo, self.hi, self.d
        return loops.measure(self.excess, self.nudge, self.beta, *bounds, price, self.up, self.down)

    def keep(self, kept: Array) -> None:
        self.whole[self.terms] = self.beta
        for name in (*self._BY_TERM, "excess", "up", "down"):
            setattr(self, name, getattr(self, name)[kept])
        positions, self.position = np.unique(self.position[kept], return_inverse=True)
        self.rows.keep(positions)
        self._find_loose()

    def all_beta(self) -> Array:
        self.whole[self.terms] = self.beta
        return self.whole.copy()

    def advance(self, block: Array, beta: Array) -> tuple[float, float]:
        """Take a block's new multipliers. Returns the dual's gain and the work done."""
        step = beta - self.beta[block]
        moved, step = block[step != 0], step[step != 0]
        self.beta[block], before = beta, self.s[moved]
        points, same = np.unique(self.qp.point[self.terms[moved]], return_inverse=True)
        coef = np.bincount(same, step)
        change, work = self.rows.product(points, coef)
        self.s -= change[self.position]
        self.s[moved] -= self.d[moved] * step
        if self.rows.dtype == np.float32:
            self.noise = float(np.hypot(self.noise, _SINGLE_NOISE * np.linalg.norm(coef)))
        return float(step @ ((before + self.s[moved]) / 2 - self.nudge[moved])), work

    def correct(self) -> float:
        """Replace the float32 updates since the last correction by one in float64. Returns the work done."""
        beta, space = self.all_beta(), self.qp.space
        coef = self.qp.coefficients(beta - self.whole_exact)
        moved = np.flatnonzero(coef)
        self.exact_s -= space.product(self.rows.points, moved, coef[moved])[self.position]
        self.exact_s -= self.d * (self.beta - self.exact_beta)
        self.s, self.exact_beta, self.whole_exact, self.noise = (self.exact_s + self.nudge, self.beta.copy(), beta, 0)
        return 2 * len(self.rows.points) * len(moved) * space.cost

    def aim(self, allowance: float) -> None:
        shift = nudge(self.qp, self.all_beta(), allowance)[self.terms]
        self.s, self.nudge = self.s + (shift - self.nudge), shift

    def point(self) -> Point:
        beta = self.all_beta()
        return Point(beta, self.qp.group_inverse @ self.levels, self.qp.vector(beta))


class SMO(Method):
    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.aim = _AIM * run.tol
        self.dtype: Any = np.float32 if qp.space.single_precision else np.float64
        self.block = Block(qp, self.dtype, 4096)

    def __call__(self, start: Point) -> Point:
        """Iterate until the active terms' gap is small, or until polishing looks the cheaper way on."""
        qp, run = self.qp, self.run
        s = qp.shortfall(qp.vector(start.beta)) - qp.d * start.beta
        dual = float(start.beta @ (qp.t + s)) / 2 + qp.constant
        active = _Active(qp, start.beta, s, self.dtype, run.memory / 2)
        work, debt, corrected_at, aimed = run.work, 0.0, np.inf, False
        rounding = EPS * np.abs(qp.t).max()
        while True:
            gap, worst, undecided = active.measure()
            self.undecided = undecided
            relative = gap / abs(dual) if dual else np.inf if gap else 0.0
            run.report("smo", relative, active.point)
            if not aimed and (relative < 100 * self.aim or worst < 1e-3 * np.abs(qp.t).max()):
                active.aim(0.4 * self.aim * abs(dual))
                aimed = True
                continue
            done = relative <= self.aim or worst <= rounding
            if active.noise > worst / 2 or (done and active.noise > worst / 20):
                run.work += active.correct()
                if worst > corrected_at / 3 and not done:
                    self.dtype = np.float64
                    active.rows = RowCache(qp.space, active.rows.points, self.dtype, run.memory / 2)
                corrected_at = worst
                continue
            # Work is counted in polishes at the present price, which falls as the terms settle.
            price = polishing_work(qp, undecided, len(active.s)) + (0 if run.polish else 3e8)
            work, debt = run.work, debt + (run.work - work) / min(price, 1e9 + 10 * len(s) ** 2 * qp.space.cost)
            if done or debt > 2 or run.limit_reached or not np.isfinite(worst):
                break
            self._shrink(active, worst)
            gain = self._step(active, worst, worst * self.aim / relative)
            if not gain:
                break
            dual += gain
        self.converged, self.aim = done, self.aim / (2 if done else 1)
        return active.point()

    def _shrink(self, active: _Active, worst: float) -> None:
        """Set aside the terms that sit at a bound and press against it."""
        if len(active.s) > _BLOCK:
            wish = np.maximum(active.up, active.down)
            kept = (wish > -worst * _SHR) | (active.label < 0) & (len(active.levels) > 0)
            if 1 < np.count_nonzero(kept) < 0.7 * len(kept):
                for group in range(len(active.levels)):  # each group keeps a term for either direction
                    for scores in (active.up, active.down):
                        kept[np.argmax(np.where(active.label == group, scores, -np.inf))] = True
                active.keep(np.flatnonzero(kept))

    def _select(self, active: _Active) -> Array:
        """Up to half from the last block, free terms first; then the worst violators in each direction."""
        if len(active.s) <= _BLOCK or (
            len(active.s) <= _WHOLE and self.undecided > len(active.s) / 2 and self.run.iterations
        ):
            return np.arange(len(active.s))
        last = np.flatnonzero(active.age)
        last = last[(active.up[last] > -np.inf) & (active.down[last] > -np.inf)]
        chosen = [last[np.argsort(active.age[last], kind="stable")[: int(_BLOCK * _KEEP)]]]
        labels = [*range(len(active.levels)), *[-1] * bool(len(active.loose))]
        count = (_BLOCK - len(chosen[0])) // (2 * len(labels))
        for scores in (active.up, active.down):
            scores[chosen[0]] = -np.inf
            for label in labels:
                members = np.flatnonzero((active.label == label) & (scores > -np.inf))
                if len(members) > count:
                    members = members[np.argpartition(scores[members], -count)[-count:]]
                chosen.append(members)
        block = np.unique(np.concatenate(chosen))
        ages = active.age[block] + 1
        active.age[:] = 0
        active.age[block] = ages
        return block

    def _step(self, active: _Active, worst: float, enough: float) -> float:
        run, block = self.run, self._select(active)
        block = block[np.argsort(active.label[block] % (len(active.levels) + 1), kind="stable")]
        if self.block.dtype != self.dtype:
            self.block = Block(self.qp, self.dtype, 4096)
        run.work += self.block.load(active.terms[block])
        stop = max(0.01, min(enough / worst, 0.5)) if len(block) == len(active.s) else _STOP
        limit = run.allowance(int(_LIM * len(block)) + 100 if run.observer is None else 8 + run.iterations // 4)
        beta = active.beta[block]
        steps = self.block.solve(beta, active.excess[block], worst, stop, limit)
        gain, work = active.advance(block, beta)
        run.iterations += steps
        run.work += work + steps * (50 + len(block) / 2) + 20 * len(active.s) + 1e5
        return gain
