"""The one problem that nearly every variant becomes.

    primal:  minimise  |w|^2 / 2 + sum_k cost_k(t_k - <g_k, w> - E_k u) + r'u + constant
    dual:    maximise  t'beta - beta'(G + diag(d)) beta / 2 + constant
             subject to  E'beta = r,  lo <= beta <= hi

with cost_k(s) = max over lo_k <= beta <= hi_k of beta s - d_k beta^2 / 2, and G_kl = <g_k, g_l>.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..model.arrays import EPS, Array
from .cached import cached_property
from .curve import Curve
from .spaces import Space


@dataclass(frozen=True, eq=False)
class Point:
    """A candidate: multipliers, free variables, and a vector of the space, which may differ from beta's."""

    beta: Array
    u: Array
    vector: Array

    @property
    def finite(self) -> bool:
        return math.isfinite(self.beta.sum() + self.u.sum() + self.vector.sum())


@dataclass(frozen=True, eq=False)
class BoxQP:
    space: Space
    point: Array  # g_k is this point of the space
    t: Array
    lo: Array
    hi: Array
    d: Array
    E: Array
    r: Array
    sign: Array  # sign * beta is the textbook's multiplier
    row_scale: Array  # a row's alpha over the sum of its terms' beta
    constant: float = 0.0
    factor: float = 1.0  # the user's objective is this times the QP's
    losses: int = 0  # the first so many terms belong to the loss
    curve: Curve | None = None  # replaces the cost of the loss's terms when that is not piecewise quadratic
    summands: Array | None = None  # where entries of E are rounded sums, the size of what was added up

    def coefficients(self, beta: Array) -> Array:
        """The weight of each point in sum_k beta_k g_k."""
        return np.bincount(self.point, beta, self.space.size)

    def alpha(self, beta: Array) -> Array:
        """The loss's multipliers by row, in the user's units."""
        totals = np.bincount(self.point[: self.losses], beta[: self.losses], len(self.row_scale))
        return self.row_scale * totals + 0.0  # no negative zeros

    def inside(self, beta: Array) -> Array:
        """Whether each multiplier is free: strictly between its bounds."""
        return (beta > self.lo) & (beta < self.hi)

    def vector(self, beta: Array) -> Array:
        return self.space.combine(self.coefficients(beta))

    def shortfall(self, vector: Array) -> Array:
        """t - <g, w>: each term's residual before the free variables."""
        return self.t - self.space.values(vector)[self.point]

    def offsets(self, u: Array) -> Array:
        """E u"""
        return self.E[:, 0] * u[0] if len(u) == 1 else self.E @ u

    def rounding(self, vector: Array, u: Array) -> Array:
        """The rounding error to allow for in each residual."""
        return self.space.rounding(vector)[self.point] + self.offset_rounding(u)

    def offset_rounding(self, u: Array) -> Array:
        """The part of ``rounding`` that is due to t - E u."""
        return EPS * (np.abs(self.t) + self._sizes_of_E @ np.abs(u))

    @cached_property
    def _sizes_of_E(self) -> Array:
        return np.abs(self.E) if self.summands is None else np.abs(self.E) + self.summands

    def imbalance(self, beta: Array) -> tuple[Array, Array]:
        """r - E'beta, and the rounding error to allow for in it."""
        return self.r - beta @ self.E, 4 * EPS * (np.abs(self.r) + np.abs(beta) @ self._sizes_of_E)

    @cached_property
    def curved(self) -> Array:
        return np.flatnonzero(self.d)

    @cached_property
    def hard(self) -> Array:
        """The terms that are constraints: their cost is infinite on one side, or on both."""
        hard = (np.isinf(self.lo) | np.isinf(self.hi)) & (self.d == 0)
        if self.curve is not None:
            hard[: self.losses] = False
        return np.flatnonzero(hard)

    @cached_property
    def _finite_bounds(self) -> tuple[Array, Array]:
        if not len(self.hard):
            return self.lo, self.hi
        lo, hi = self.lo.copy(), self.hi.copy()
        lo[self.hard], hi[self.hard] = (np.where(np.isinf(x[self.hard]), 0, x[self.hard]) for x in (lo, hi))
        return lo, hi

    def violation(self, s: Array) -> Array:
        """By how much each of the ``hard`` terms is broken."""
        s = s[self.hard]
        return np.where(np.isinf(np.where(s > 0, self.hi[self.hard], self.lo[self.hard])), np.abs(s), 0)

    def cost(self, s: Array) -> Array:
        """Each term's cost at the residual s, leaving out ``violation``."""
        lo, hi = self._finite_bounds
        beta = np.where(s > 0, hi, lo)
        if self.curve is not None:
            return np.concatenate([self.curve.cost(s[: self.losses]), (beta[self.losses :] * s[self.losses :])])
        if not len(k := self.curved):
            return beta * s
        beta[k] = np.clip(s[k] / self.d[k], lo[k], hi[k])
        return beta * (s - self.d * beta / 2)

    def conjugate(self, beta: Array, s: Array) -> Array:
        """An upper bound on max_x (beta x - cost(x)) for each term. The maximiser is sought near s."""
        bound = self.d * beta * beta / 2
        if self.curve is not None:
            bound[: self.losses] = self.curve.conjugate(beta[: self.losses], s[: self.losses])
        return bound

    def safe_side(self, beta: Array) -> Array:
        """+1 where a positive residual costs more gap than a negative one, -1 where less, 0 for neither.

        Aiming at t + delta * safe_side keeps small errors on the cheap side of each kink.
        """
        above, below = self.hi - beta, beta - self.lo
        return np.where(self.d > 0, 0.0, (above > 4 * below) * 1.0 - (below > 4 * above))

    @cached_property
    def groups(self) -> tuple[Array, Array]:
        """(label, rows): terms with the row ``rows[label]`` of E can trade beta in pairs. Others get -1.

        The rows are a basis, so every term's row is a combination of them.
        """
        label, rows = np.full(len(self.t), -1), list[Array]()
        for _ in range(self.E.shape[1]):
            candidates = np.flatnonzero(label[: self.losses] < 0)
            if not len(candidates):
                break
            rows.append(self.E[candidates[0]])
            label[(rows[-1] == self.E).all(axis=1)] = len(rows) - 1
        return label, np.array(rows).reshape(len(rows), self.E.shape[1])

    @cached_property
    def group_inverse(self) -> Array:
        """The matrix that takes the groups' values of E u back to u."""
        rows = self.groups[1]
        return 1 / rows if rows.shape == (1, 1) else np.linalg.pinv(rows)

    @cached_property
    def relative_lengths(self) -> Array:
        """The size of each residual's unit: 1 for the loss, and |(g, E)| over a typical row's otherwise."""
        if self.losses == len(self.t):
            return np.ones(len(self.t))
        lengths = np.sqrt(np.abs(self.space.diagonal[self.point]) + np.einsum("ij,ij->i", self.E, self.E))
        lengths /= lengths[: self.losses or None].mean() or 1
        lengths[: self.losses] = 1
        return np.where(lengths > 0, lengths, 1)

    def constraints_only(self) -> "BoxQP":
        """The problem of the shortest w that satisfies the ``hard`` terms."""
        hard = self.take(self.hard)
        lo, hi = (np.where(np.isinf(x), x, 0) for x in (hard.lo, hard.hi))
        return replace(hard, lo=lo, hi=hi, r=0 * self.r, constant=0.0, curve=None)

    def take(self, terms: Array) -> "BoxQP":
        """The problem with only these terms, given in rising order."""
        names = ("point", "t", "lo", "hi", "d", "E", "sign", *(() if self.summands is None else ("summands",)))
        losses = int(np.searchsorted(terms, self.losses))
        curve = self.curve and self.curve.take(terms[:losses])
        return replace(self, **{x: getattr(self, x)[terms] for x in names}, losses=losses, curve=curve)

    def split(self, totals: Array) -> Array:
        """The loss terms' beta from each row's sum of them, filling the terms nearest to zero first."""
        point, lo, hi = (x[: self.losses] for x in (self.point, self.lo, self.hi))
        order = np.argsort(point, kind="stable")
        starts = np.flatnonzero(np.r_[True, np.diff(point[order]) > 0])
        rank = np.empty(self.losses, int)
        rank[order] = np.arange(self.losses) - np.repeat(starts, np.diff(np.r_[starts, self.losses]))
        beta, left = np.zeros(self.losses), totals.astype(float)
        for level in range(rank.max() + 1):
            k = np.flatnonzero(rank == level)
            beta[k] = np.clip(left[point[k]], lo[k], hi[k])
            left[point[k]] -= beta[k]
        beta[rank == 0] += left[point[rank == 0]]  # an excess stays, for the certificate to see
        return beta
