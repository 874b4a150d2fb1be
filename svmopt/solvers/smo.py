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
from .block import MOST_TERMS, Block
from .method import Method
from .row_cache import RowCache
from .run import Run

_AIM = 0.6  # of the tolerance
_LEAST_BLOCK, _LARGEST_BLOCK = 192, 2048  # of a selection from the active terms


class SMO(Method):
    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.aim = _AIM * run.tol
        self.dtype: Any = np.float32 if qp.space.single_precision else np.float64
        self.block = Block(qp, self.dtype)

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
                active.aim(0.3 * self.aim * abs(dual))
                aimed = True
                continue
            done = relative <= self.aim or worst <= EPS * largest
            if active.noise > worst / 2 or (done and active.noise > worst / 20):
                run.work += active.correct()
                if worst > corrected_at / 3 and not done:
                    self.dtype, self.block = np.float64, Block(qp, np.float64)
                    active.rows = RowCache(qp.space, active.rows.points, self.dtype, run.memory / 2)
                corrected_at = worst
                continue
            # Work is counted in polishes at the present price, which falls as the terms settle.
            price = polishing_work(qp, undecided) + (0 if run.polish else 3e8)
            work, debt = run.work, debt + (run.work - work) / min(price, 1e9 + 30 * len(s) ** 2 * qp.space.cost)
            if done or debt > 2 or run.limit_reached or not np.isfinite(worst):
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
        stop = max(0.01, min(wanted, 0.5)) if len(block) == len(active.s) else 0.2
        limit = run.allowance(4 * len(block) + 100 if run.observer is None else 8 + run.iterations // 4)
        beta = active.beta[block]
        steps = self.block.solve(beta, active.excess[block], worst, stop, limit)
        gain, work = active.advance(block, beta)
        run.iterations += steps
        run.work += work + steps * (50 + len(block) / 2) + 10 * len(active.s) + 1e5
        return gain


def _shrink(active: ActiveTerms, worst: float) -> None:
    """Set aside the terms that sit at a bound and press against it."""
    if len(active.s) > 300:
        kept = np.maximum(active.up, active.down) > -1.5 * worst
        kept[active.loose] |= len(active.levels) > 0
        count = np.count_nonzero(kept)
        if 1 < count < 0.7 * len(kept) or 1 < count < MOST_TERMS - 8 < len(kept) - 8:
            for group in range(len(active.levels)):  # each group keeps a term for either direction
                for scores in (active.up, active.down):
                    kept[np.argmax(np.where(active.label == group, scores, -np.inf))] = True
            active.keep(np.flatnonzero(kept))


def _select(active: ActiveTerms, undecided: int) -> Array:
    """Some of the last block's free terms, newest first, then the worst violators in each direction.

    All the terms make one block if its Gram matrix is cheap, or once most of them are undecided.
    """
    size, last = len(active.s), np.flatnonzero(active.age > 0)
    free = last[(active.up[last] > -np.inf) & (active.down[last] > -np.inf)]
    room = min(64 * int(max(6 * size**0.5, 3 * len(free), _LEAST_BLOCK) / 64), _LARGEST_BLOCK)
    cheap = size <= 1.5 * room or size**2 * active.qp.space.cost < 1e6
    if size <= MOST_TERMS and (cheap or (size <= 2 * undecided and 8 * len(free) > size)):
        active.age[:] = 1
        return np.arange(size)
    free = free[np.argsort(active.age[free], kind="stable")[: 2 * room // 5]]
    chosen = np.zeros(size, bool)
    chosen[free] = True
    labels = [*range(len(active.levels)), *[-1] * bool(len(active.loose))]
    count = (room - len(free)) // (2 * len(labels))
    for scores in (active.up, active.down):
        scores[free] = -np.inf
        for label in labels:
            chosen[
                _largest(scores if len(labels) == 1 else np.where(active.label == label, scores, -np.inf), count)
            ] = True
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
