"""Active-set pivoting in rational arithmetic.

    maximise  t'beta - beta'Q beta / 2   subject to  E'beta = r,  lo <= beta <= hi

The terms of the *basis* have gradient s = t - Q beta - E u equal to 0, and the others stand still. One term
with s != 0 is driven uphill while the basis follows, until its own s reaches 0 and it joins the basis, or it
meets a bound. A basic term that meets a bound first leaves.

The method ends: a step of positive length raises the objective, so no face's optimum comes twice, and steps
of length zero follow Bland's least-index rule, which cannot cycle.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ..canonical.instance import Instance
from ..canonical.rational_qp import over_one_denominator
from ..model.arrays import Array, rational


class EndlessError(Exception):
    """The objective grows for ever along ``ray``."""

    def __init__(self, ray: Array) -> None:
        self.ray = ray


class Pivoting:
    """Arrays hold fractions, and E integers. ``beta`` must be feasible; it and ``u`` become the optimum."""

    basis: list[int]  # u's rows of the KKT matrix, then the basic terms
    adjugate: Array  # of the basis's own KKT matrix
    determinant: int

    @staticmethod
    def objection(instance: Instance) -> str | None:
        return None  # RationalQP refuses a problem that is too large

    def __init__(self, Q: Array, t: Array, lo: Array, hi: Array, E: Array, beta: Array) -> None:
        self.lo, self.hi, self.beta, (self.n, m) = lo, hi, beta.copy(), E.shape
        # The KKT matrix, in whole numbers: fractions would spend most of their time on common divisors.
        whole, self.scale = over_one_denominator(Q)
        self.M = np.block([[whole, E], [E.T, np.zeros((m, m), object)]])
        self.s, self.u = self.scale * (t - Q @ beta), rational(np.zeros(m))
        distinct = {tuple(row): k for k, row in enumerate(E)}.values()
        first = next(list(k) for k in combinations(distinct, m) if _inverted(E[list(k)])[1])
        self._restart([*range(self.n, self.n + m), *first])

    def pivots(self) -> Iterator[None]:
        """Improve the point, pausing before each pivot."""
        stalled = False
        while len(wrong := np.flatnonzero((self.s > 0) & (self.beta < self.hi) | (self.s < 0) & (self.beta > self.lo))):
            j = int(wrong[0] if stalled else wrong[np.argmax(np.abs(self.s[wrong]))])
            before, settled = self.beta[j], False
            while not settled:
                yield
                settled = self._drive(j)
            stalled = self.beta[j] == before

    def _drive(self, j: int) -> bool:
        """Move term j as far as the basis allows. Returns whether it has settled."""
        basis, m = self.basis, len(self.u)
        follow = self.adjugate @ self.M[basis, j]
        moving, rates = [*basis, j], np.append(-follow, self.determinant)
        pull = self.M[: self.n, moving] @ rates  # how fast each s falls; 0 on the basis
        way = 1 if (self.s[j] > 0) == (self.determinant > 0) else -1
        stops = [(self.s[j] / pull[j] * way, -1)] if pull[j] * self.determinant > 0 else []
        for k, rate in zip(moving[m:], way * rates[m:], strict=True):
            if rate and abs(bound := self.hi[k] if rate > 0 else self.lo[k]) != math.inf:
                stops.append(((bound - self.beta[k]) / rate, k))
        if not stops:
            ray = np.zeros(self.n, object)
            ray[moving[m:]] = way * rates[m:]
            raise EndlessError(ray / max(abs(ray)))
        length, blocker = min(stops)
        self.beta[moving[m:]] += way * length * rates[m:]
        self.u += way * length * rates[:m] / self.scale
        self.s -= way * length * pull
        if blocker == -1:
            self._join(j, follow, pull[j])
        elif blocker != j:
            return self._leave(basis.index(blocker), j)
        return True

    def _join(self, j: int, follow: Array, determinant: int) -> None:
        """Border the inverse, adjugate / determinant, with a row and a column. The divisions are exact."""
        inner = (determinant * self.adjugate + np.outer(follow, follow)) // self.determinant
        self.adjugate = np.block([[inner, -follow[:, None]], [-follow, np.full(1, self.determinant, object)]])
        self.basis, self.determinant = [*self.basis, j], determinant

    def _leave(self, place: int, j: int) -> bool:
        """Drop a basic term. If the equalities cannot do without it, j takes its place and has settled."""
        rest, column = self.basis[:place] + self.basis[place + 1 :], self.adjugate[place]
        if not column[place]:
            self._restart([*rest, j])
            return True
        inner = (column[place] * self.adjugate - np.outer(column, column)) // self.determinant
        self.adjugate = np.delete(np.delete(inner, place, 0), place, 1)
        self.basis, self.determinant = rest, column[place]
        return False

    def _restart(self, basis: list[int]) -> None:
        """Take a new basis, and the u at which its gradients are 0."""
        self.basis, m = basis, len(self.u)
        self.adjugate, self.determinant = _inverted(self.M[np.ix_(basis, basis)])
        change = rational(self.adjugate[:m, m:] @ self.s[basis[m:]]) / self.determinant
        self.u, self.s = self.u + change / self.scale, self.s - self.M[: self.n, self.n :] @ change


def _inverted(A: Array) -> tuple[Array, int]:
    """(adjugate, determinant) up to a common sign, by Bareiss's elimination in whole numbers."""
    n, last = len(A), 1
    table = np.hstack([A, np.eye(n, dtype=int).astype(object)])
    for k in range(n):
        if not len(rows := k + np.flatnonzero(table[k:, k])):
            return A, 0
        table[[k, rows[0]]] = table[[rows[0], k]]
        row = table[k].copy()
        table = (row[k] * table - np.outer(table[:, k], row)) // last
        table[k], last = row, row[k]
    return table[:, n:], last
