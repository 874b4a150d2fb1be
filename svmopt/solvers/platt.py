"""Platt's sequential minimal optimisation (1998), with his heuristics for choosing each pair.

It is written in the box QP's beta = y alpha, where s = t - G beta is Platt's b - E. A pair step moves
beta_i up and beta_j down by the same amount, which keeps sum beta fixed.
"""

import math
from functools import lru_cache

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..canonical.instance import Instance
from ..model.arrays import Array
from .method import Method
from .run import Run
from .smo_loops import find_levels

_STEPS_PER_TERM = 100  # in one call; the driver then checks the point, and whether the problem is feasible


class Platt(Method):
    @staticmethod
    def objection(instance: Instance) -> str | None:
        return "it keeps one equality, and a nu form has another" if set(instance.free_names) - {"b"} else None

    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.diagonal = qp.space.diagonal[qp.point] + qp.d
        self.column = lru_cache(maxsize=int(run.memory / 8 / len(qp.t)))(self._column)
        self.tolerance = 1e-3 * (np.abs(qp.t).max() or self.diagonal.max() * np.abs(qp.r).sum() or 1.0)
        self.random = np.random.default_rng(0)

    def _column(self, i: int) -> Array:
        column = self.qp.space.block(self.qp.point, self.qp.point[[i]])[:, 0]
        column[i] += self.qp.d[i]
        return column

    def __call__(self, start: Point) -> Point:
        """Sweep all terms, then only the free ones until they settle, then all again."""
        qp, run = self.qp, self.run
        self.beta = start.beta.copy()
        self.s = qp.shortfall(qp.vector(self.beta)) - qp.d * self.beta
        self.b = float(self._point().u.sum())
        everything, last = True, run.iterations + _STEPS_PER_TERM * len(qp.t)
        self.converged = False
        while not self.converged and run.iterations < last and not run.limit_reached:
            before = run.iterations
            for i in range(len(qp.t)) if everything else np.flatnonzero(self._free()).tolist():
                if self._violates(i) and not run.limit_reached:
                    run.iterations += self._examine(i)
            self.converged = everything and run.iterations == before
            run.work += 50.0 * len(qp.t) * (run.iterations - before)
            if everything:
                run.report("platt", math.nan, self._point)
            everything = run.iterations == before
        if self.converged:
            self.tolerance /= 1000  # Platt stops here. A certificate may ask for more.
        return self._point()

    def _free(self) -> Array:
        return (self.beta > self.qp.lo) & (self.beta < self.qp.hi)

    def _violates(self, i: int) -> bool:
        error = self.s[i] - self.b
        can_move = self.beta[i] < self.qp.hi[i] if error > 0 else self.beta[i] > self.qp.lo[i]
        return bool(can_move and abs(error) > self.tolerance)

    def _examine(self, i: int) -> bool:
        """Step on term i and a partner, if any partner makes progress."""
        beta, s, lo, hi = self.beta, self.s, self.qp.lo, self.qp.hi
        flat = 1e-12 * (self.diagonal[i] or 1.0)  # the least curvature, so that equal points give a finite step
        if not len(self.qp.r):  # without an intercept there is no equality to keep
            self._move(i, s[i] / max(self.diagonal[i], flat))
            return True
        difference = s[i] - s
        curvature = np.maximum(self.diagonal[i] + self.diagonal - 2 * self.column(i), flat)
        least, most = np.maximum(lo[i] - beta[i], beta - hi), np.minimum(hi[i] - beta[i], beta - lo)
        steps = np.clip(difference / curvature, least, most)
        useful, free = (steps != 0) & (np.abs(difference) > self.tolerance), self._free()
        # The partner: the free term with the largest |E_i - E_j|; else any free term; else any term.
        j = int(np.argmax(np.abs(difference) * free))
        if not (useful[j] and free[j]):
            partners = np.flatnonzero(useful & free if (useful & free).any() else useful)
            if not len(partners):
                return False
            j = self.random.choice(partners)
        self._move(i, steps[j])
        self._move(j, -steps[j])
        self.b = next((s[k] for k in (i, j) if lo[k] < beta[k] < hi[k]), (s[i] + s[j]) / 2)
        return True

    def _move(self, i: int, step: float) -> None:
        old, lo, hi = self.beta[i], self.qp.lo[i], self.qp.hi[i]
        near = 1e-12 * abs(step)  # a step to a bound must land on it
        self.beta[i] = lo if old + step <= lo + near else hi if old + step >= hi - near else old + step
        self.s -= (self.beta[i] - old) * self.column(i)

    def _point(self) -> Point:
        qp, b = self.qp, np.zeros(len(self.qp.r))
        find_levels(self.s, self.beta, qp.lo, qp.hi, qp.groups[0], b)
        return Point(self.beta.copy(), b, qp.vector(self.beta))
