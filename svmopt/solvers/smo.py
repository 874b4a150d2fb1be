"""Sequential minimal optimisation on blocks of the worst violators.

    maximise  t'beta - beta'(G + diag(d))beta / 2   subject to  E'beta = r,  lo <= beta <= hi

A block's own Gram matrix is solved by pair steps; then one kernel product updates every active gradient.
Products are in float32 for as long as float64 corrections show that this carries the problem.
"""

from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..model.arrays import EPS, Array
from .active_set import polishing_work
from .active_terms import ActiveTerms
from .block import Block
from .method import Method
from .row_cache import RowCache
from .run import Run

_BLOCK = 1024
_WHOLE = 3000  # up to so many active terms, once most are undecided, make one block
_AIM = 0.6  # of the tolerance
_STOP = 0.2
_SHR = 1.0
_LIM = 4
_KEEP = 0.5
_DEBT = 2
_NUDGE = 0.3


class SMO(Method):
    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.aim = _AIM * run.tol
        self.dtype: Any = np.float32 if qp.space.single_precision else np.float64
        self.block = Block(qp, self.dtype, max(_WHOLE,_BLOCK))

    def __call__(self, start: Point) -> Point:
        """Iterate until the active terms' gap is small, or until polishing looks the cheaper way on."""
        qp, run = self.qp, self.run
        s = qp.shortfall(qp.vector(start.beta)) - qp.d * start.beta
        dual, largest = float(start.beta @ (qp.t + s)) / 2 + qp.constant, np.abs(qp.t).max()
        active = ActiveTerms(qp, start.beta, s, self.dtype, run.memory / 2)
        work, debt, corrected_at, aimed = run.work, 0.0, np.inf, False
        while True:
            gap, worst, undecided = active.measure()
            relative = gap / abs(dual) if dual else np.inf if gap else 0.0
            run.report("smo", relative, active.point)
            if not aimed and (relative < 100 * self.aim or worst < 1e-3 * largest):
                active.aim(_NUDGE * self.aim * abs(dual))
                aimed = True
                continue
            done = relative <= self.aim or worst <= EPS * largest
            if active.noise > worst / 2 or (done and active.noise > worst / 20):
                run.work += active.correct()
                if worst > corrected_at / 3 and not done:
                    self.dtype, self.block = np.float64, Block(qp, np.float64, max(_WHOLE,_BLOCK))
                    active.rows = RowCache(qp.space, active.rows.points, self.dtype, run.memory / 2)
                corrected_at = worst
                continue
            # Work is counted in polishes at the present price, which falls as the terms settle.
            price = polishing_work(qp, undecided, len(s)) + (0 if run.polish else 3e8)
            work, debt = run.work, debt + (run.work - work) / min(price, 1e9 + 30 * len(s) ** 2 * qp.space.cost)
            if done or debt > _DEBT or run.limit_reached or not np.isfinite(worst):
                break
            _shrink(active, worst)
            if not (gain := self._step(active, _select(active, undecided), worst, self.aim / relative)):
                break
            dual += gain
        self.converged, self.aim = done, self.aim / (2 if done else 1)
        return active.point()

    def _step(self, active: ActiveTerms, block: Array, worst: float, wanted: float) -> float:
        """Solve a block, and return the dual's gain. The gap has yet to fall by the factor ``wanted``."""
        run = self.run
        if len(active.levels) > 1 or len(active.loose):
            block = block[np.argsort(active.label[block] % (len(active.levels) + 1), kind="stable")]
        run.work += self.block.load(active.terms[block])
        stop = max(0.01, min(wanted, 0.5)) if len(block) == len(active.s) else _STOP
        limit = run.allowance(int(_LIM * len(block)) + 100 if run.observer is None else 8 + run.iterations // 4)
        beta = active.beta[block]
        steps = self.block.solve(beta, active.excess[block], worst, stop, limit)
        gain, work = active.advance(block, beta)
        run.iterations += steps
        run.work += work + steps * (50 + len(block) / 2) + 10 * len(active.s) + 1e5
        return gain


def _shrink(active: ActiveTerms, worst: float) -> None:
    """Set aside the terms that sit at a bound and press against it."""
    if len(active.s) > 300:
        kept = np.maximum(active.up, active.down) > -worst * _SHR
        kept[active.loose] |= len(active.levels) > 0
        if 1 < np.count_nonzero(kept) < 0.7 * len(kept):
            for group in range(len(active.levels)):  # each group keeps a term for either direction
                for scores in (active.up, active.down):
                    kept[np.argmax(np.where(active.label == group, scores, -np.inf))] = True
            active.keep(np.flatnonzero(kept))


def _select(active: ActiveTerms, undecided: int) -> Array:
    """Up to half from the last block's free terms, newest first; then the worst violators in each direction."""
    size = len(active.s)
    if size <= _BLOCK or (size <= min(_WHOLE, 2 * undecided) and active.age.any()):
        return np.arange(size)
    last = np.flatnonzero(active.age > 0)
    free = last[(active.up[last] > -np.inf) & (active.down[last] > -np.inf)]
    free = free[np.argsort(active.age[free], kind="stable")[: int(_BLOCK * _KEEP)]]
    chosen = np.zeros(size, bool)
    chosen[free] = True
    labels = [*range(len(active.levels)), *[-1] * bool(len(active.loose))]
    count = (_BLOCK - len(free)) // (2 * len(labels))
    for scores in (active.up, active.down):
        scores[free] = -np.inf
        for label in labels:
            chosen[_largest(scores if len(labels) == 1 else np.where(active.label == label, scores, -np.inf), count)] = True
    block = np.flatnonzero(chosen)
    ages = active.age[block] + 1
    active.age[last] = 0
    active.age[block] = ages
    return block


def _largest(scores: Array, count: int) -> Array:
    """Where the largest finite scores are. A sample's threshold spares sorting most of them."""
    sample = scores[:: max(count // 16, 1)]
    threshold = np.sort(sample)[-40] if len(sample) > 200 else -np.inf
    found = np.flatnonzero(scores >= threshold if threshold > -np.inf else scores > threshold)
    return found if len(found) <= count else found[np.argpartition(scores[found], -count)[-count:]]
