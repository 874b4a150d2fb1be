"""The terms that SMO may still move, and their gradient s."""

from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..model.arrays import Array
from .row_cache import RowCache
from .smo_loops import find_levels, measure
from .start import nudge

_SINGLE_NOISE = 2e-7  # the error of a float32 kernel value
_BY_TERM = "terms beta lo hi d label s nudge exact_s age excess up down".split()  # noqa: SIM905


class ActiveTerms:
    def __init__(self, qp: BoxQP, beta: Array, s: Array, dtype: Any, memory: float) -> None:
        self.qp, self.terms, self.beta, self.s = qp, np.arange(len(beta)), beta.copy(), s
        self.lo, self.hi, self.d, self.label = qp.lo, qp.hi, qp.d, qp.groups[0]
        self.nudge, self.excess, self.up, self.down = np.zeros((4, len(s)))
        self.age = np.zeros(len(s), np.int32)  # for how many blocks running a term has been chosen
        self.whole = beta.copy()  # with the terms that have been set aside
        self.whole_exact, self.exact_s = beta.copy(), s.copy()  # when s was last computed in float64
        self.levels, self.noise = np.zeros(len(qp.groups[1])), 0.0
        points, self.position = _distinct(qp.point, qp.space.size)
        self.rows = RowCache(qp.space, points, dtype, memory)
        self._note_structure()

    def _note_structure(self) -> None:
        self.loose = np.flatnonzero(self.label < 0)
        self.mix = self.qp.E[self.terms[self.loose]] @ self.qp.group_inverse
        self.one_a_point = len(self.position) == len(self.rows.points) and (np.diff(self.position) > 0).all()

    def measure(self) -> tuple[float, float, int]:
        """(gap, worst violation, terms that are free or want to be)"""
        find_levels(self.s, self.beta, self.lo, self.hi, self.label, self.levels)
        if len(self.levels) == 1 and not len(self.loose):
            np.subtract(self.s, self.levels[0], out=self.excess)
        else:
            np.subtract(self.s, np.append(self.levels, 0)[self.label], out=self.excess)
            self.excess[self.loose] -= self.mix @ self.levels
        price = float(np.abs(self.beta).sum()) or np.inf if len(self.qp.hard) else 0.0
        return measure(self.excess, self.nudge, self.beta, self.lo, self.hi, self.d, price, self.up, self.down)

    def keep(self, kept: Array) -> None:
        self.whole[self.terms] = self.beta
        for name in _BY_TERM:
            setattr(self, name, getattr(self, name)[kept])
        positions, self.position = _distinct(self.position[kept], len(self.rows.points))
        self.rows.keep(positions)
        self._note_structure()

    def all_beta(self) -> Array:
        self.whole[self.terms] = self.beta
        return self.whole.copy()

    def advance(self, block: Array, beta: Array) -> tuple[float, float]:
        """Take a block's new multipliers. Returns the dual's gain and the work done."""
        step = beta - self.beta[block]
        moved, step = block[step != 0], step[step != 0]
        self.beta[block], before = beta, self.s[moved]
        positions, coef = self.position[moved], step
        if not self.one_a_point:
            positions, same = _distinct(positions, len(self.rows.points))
            coef = np.bincount(same, step)
        change, work = self.rows.product(self.rows.points[positions], coef)
        self.s -= change if self.one_a_point else change[self.position]
        self.s[moved] -= self.d[moved] * step
        if self.rows.dtype == np.float32:
            self.noise = float(np.hypot(self.noise, _SINGLE_NOISE * np.sqrt(coef @ coef)))
        return float(step @ ((before + self.s[moved]) / 2 - self.nudge[moved])), work

    def correct(self) -> float:
        """Replace the float32 updates since the last correction by one in float64. Returns the work done."""
        beta, space = self.all_beta(), self.qp.space
        coef = self.qp.coefficients(beta - self.whole_exact)
        moved = np.flatnonzero(coef)
        self.exact_s -= space.product(self.rows.points, moved, coef[moved])[self.position]
        self.exact_s -= self.d * (self.beta - self.whole_exact[self.terms])
        self.s, self.whole_exact, self.noise = self.exact_s + self.nudge, beta, 0
        return 2 * len(self.rows.points) * len(moved) * space.cost

    def aim(self, allowance: float) -> None:
        shift = nudge(self.qp, self.all_beta(), allowance)[self.terms]
        self.s, self.nudge = self.s + (shift - self.nudge), shift

    def point(self) -> Point:
        beta = self.all_beta()
        return Point(beta, self.qp.group_inverse @ self.levels, self.qp.vector(beta))


def _distinct(numbers: Array, limit: int) -> tuple[Array, Array]:
    """np.unique with its inverse, for whole numbers below ``limit``, without sorting."""
    used = np.zeros(limit, bool)
    used[numbers] = True
    values, rank = np.flatnonzero(used), np.empty(limit, np.intp)
    rank[values] = np.arange(len(values))
    return values, rank[numbers]
