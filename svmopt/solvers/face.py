"""The box QP on one face of its box: some terms are free, and the rest are held at their bounds."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtrs

from ..canonical.cholesky import pivoted_cholesky
from ..canonical.linear_loops import gather
from ..canonical.threads import check_stop, interruptibly
from ..model.arrays import EPS, Array


class RayError(Exception):
    """Nothing blocks a direction in which the dual rises without curvature."""

    def __init__(self, ray: Array) -> None:
        self.ray = ray


@dataclass(frozen=True, eq=False)
class Patch:
    """A few terms, densely. ``rows`` holds their g if ``explicit``, and otherwise their Gram matrix."""

    rows: Array
    explicit: bool
    E: Array
    d: Array
    lo: Array
    hi: Array


def _solve(R: Array, x: Array, transposed: bool = False) -> Array:
    return dtrtrs(R, x, trans=transposed)[0] if x.size else x


def _rank(R: Array, sizes: Array) -> int:
    real = np.abs(R.diagonal()) > 8 * EPS * len(R) ** 0.5 * sizes[: min(R.shape)]
    return len(real) if real.all() else int(real.argmin())


class Face:
    """A factorisation that sorts the free terms into three kinds.

    ``reference`` terms absorb the equalities, ``curved`` ones span the face's curvature R'R, and each
    ``flat`` one opens a direction along which w does not change.
    """

    def __init__(self, patch: Patch, free: Array) -> None:
        self.patch = patch
        self.reference, rest, T = self._eliminate_equalities(free)
        R, order = (self._factor_features if patch.explicit else self._factor_gram)(rest, T)
        rank = len(R)
        self.curved, self.flat, self.T = rest[order[:rank]], rest[order[rank:]], T[:, order[:rank]]
        self.R, self.basic = np.asfortranarray(R[:, :rank]), np.concatenate([self.curved, self.reference])
        along = -_solve(self.R, R[:, rank:])
        self.flat_directions = np.vstack([along, -self.T @ along - T[:, order[rank:]]])  # basic by flat

    def _eliminate_equalities(self, free: Array) -> tuple[Array, Array, Array]:
        """(reference, rest, T) with E[rest] = T' E[reference]."""
        E = self.patch.E[free]
        if not E.any():
            return free[:0], free, np.zeros((0, len(free)))
        if E.shape[1] == 1:
            first = np.abs(E[:, 0]).argmax()
            rest = np.arange(len(free)) != first
            return free[[first]], free[rest], (E[rest] / E[first]).T
        E = E / np.maximum(np.abs(E).max(axis=0), 1e-300)
        R, order = qr(E.T, mode="r", pivoting=True, check_finite=False)
        rank = _rank(R, np.full(len(free), abs(R[0, 0])))
        return free[order[:rank]], free[order[rank:]], _solve(R[:rank, :rank], R[:rank, rank:])

    def _factor_features(self, rest: Array, T: Array) -> tuple[Array, Array]:
        patch, free = self.patch, np.concatenate([rest, self.reference])
        rows, soft = patch.rows[free], np.flatnonzero(patch.d[free])
        if len(soft):
            rows = np.hstack([rows, np.zeros((len(free), len(soft)))])
            rows[soft, patch.rows.shape[1] + np.arange(len(soft))] = np.sqrt(patch.d[free[soft]])
        reduced = rows[: len(rest)] - T.T @ rows[len(rest) :]
        if not reduced.size:
            self.Q = np.zeros((patch.rows.shape[1], 0))
            return np.zeros((0, len(rest))), np.arange(len(rest))
        lengths = np.linalg.norm(rows, axis=1)
        sizes = np.maximum(lengths[: len(rest)] + lengths[len(rest) :] @ np.abs(T), 1e-300)
        by_size = np.argsort(-np.abs(reduced).max(axis=0))  # with large features first, small ones keep digits
        unit = (reduced[:, by_size] / sizes[:, None]).T
        Q, R, order = interruptibly(lambda: qr(unit, mode="economic", pivoting=True, check_finite=False), len(rest))
        rank = _rank(R, np.ones(len(rest)))
        self.Q = Q[np.argsort(by_size)[: patch.rows.shape[1]], :rank]
        return R[:rank] * sizes[order], order

    def _factor_gram(self, rest: Array, T: Array) -> tuple[Array, Array]:
        K, d, reference = self.patch.rows, self.patch.d, self.reference
        H, among = np.empty((len(rest), len(rest))), K[np.ix_(reference, reference)] + np.diag(d[reference])
        gather(K, rest, rest, H)
        H.flat[:: len(H) + 1] += d[rest]
        sizes = np.abs(H.diagonal()) + np.abs(among.diagonal()) @ T**2
        cross = K[reference][:, rest] - among @ T / 2
        H -= np.vstack([T, cross]).T @ np.vstack([cross, T])
        return pivoted_cholesky(H, sizes)

    def _room(self, terms: Array, beta: Array, direction: Array) -> tuple[float, int]:
        """The longest step that stays in the box, and the position of the term that ends it."""
        ends = np.where(direction > 0, self.patch.hi[terms], self.patch.lo[terms])
        rooms = np.divide(ends - beta[terms], direction, out=np.full(len(terms), np.inf), where=direction != 0)
        first = int(rooms.argmin())
        return max(float(rooms[first]), 0.0), first

    def _hold(self, k: int, direction: float, beta: Array, free: Array) -> None:
        beta[k], free[k] = self.patch.hi[k] if direction > 0 else self.patch.lo[k], False

    def slide(self, beta: Array, free: Array, s: Array, noise: Array) -> bool:
        """Follow each flat direction uphill to a bound, as the simplex method does. True if the basis changed."""
        basic, tableau, pivoted = np.append(self.basic, 0), self.flat_directions.T.copy(), False
        for position in range(len(self.flat)):
            basic[-1], direction = self.flat[position], np.append(tableau[position], 1.0)
            slope = direction @ s[basic]
            if abs(slope) <= np.abs(direction) @ noise[basic]:
                continue
            direction *= np.sign(slope)
            firm = np.where(np.abs(direction) > 1e-13 * np.abs(direction).max(), direction, 0)
            firm[-1] = direction[-1]
            room, first = self._room(basic, beta, firm)
            if room == np.inf:
                raise RayError(np.bincount(basic, firm, len(beta)))
            beta[basic] = np.clip(beta[basic] + room * direction, self.patch.lo[basic], self.patch.hi[basic])
            self._hold(basic[first], direction[first], beta, free)
            if first < len(basic) - 1:
                later = tableau[position + 1 :]
                shares = -later[:, first] / tableau[position, first]
                later += np.outer(shares, tableau[position])
                later[:, first], basic[first], pivoted = shares, basic[-1], True
        return pivoted

    def climb(self, beta: Array, free: Array, s: Array) -> Array | None:
        """Newton's step, holding each term that meets a bound on the way. Returns the change in w if known."""
        left = _solve(self.R, s[self.curved] - s[self.reference] @ self.T, transposed=True)
        taken, rank = np.zeros(len(left)), len(left)
        normals, count = np.empty((rank, rank)), 0
        for _ in self.basic:  # each turn holds one of them
            if count == rank:
                break
            check_stop()
            step = _solve(self.R, left)
            step = np.concatenate([step, -self.T @ step]) * free[self.basic]
            room, first = self._room(self.basic, beta, step)
            beta[self.basic] += min(room, 1) * step
            taken += min(room, 1) * left
            if not room < 1:
                break
            self._hold(self.basic[first], step[first], beta, free)
            normal = np.eye(1, rank, first)[0] if first < rank else self.T[first - rank]
            normal = _solve(self.R, normal, transposed=True)
            size = np.linalg.norm(normal)
            for _ in range(2):
                normal = normal - (normals[:count] @ normal) @ normals[:count]
            left = (1 - room) * left
            if (length := np.linalg.norm(normal)) > 8 * EPS * size:
                normals[count] = normal / length
                left -= (normals[count] @ left) * normals[count]
                count += 1
        np.clip(beta, self.patch.lo, self.patch.hi, out=beta)
        return self.Q @ taken if self.patch.explicit else None
