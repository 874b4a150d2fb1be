"""The inner problem of SMO: a block of terms with its own Gram matrix."""

from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP
from ..model.arrays import Array
from .smo_loops import INDEX_MASK, loose_steps, pair_steps

MOST_TERMS = INDEX_MASK + 1
_TURN = 12  # pair steps between turns of the loose terms


class Block:
    def __init__(self, qp: BoxQP, dtype: Any) -> None:
        self.qp, self.dtype, self.terms = qp, dtype, np.zeros(0, int)
        self._buffer = np.empty(min(MOST_TERMS, len(qp.t)) ** 2, dtype)

    def load(self, terms: Array) -> float:
        """Take these terms, sorted by group with the loose ones last. Returns the work done."""
        if np.array_equal(self.terms, terms):
            return 0.0
        qp, size, points, limits = self.qp, len(terms), self.qp.point[terms], np.finfo(self.dtype)
        self.terms, self.lo, self.hi = terms, qp.lo[terms], qp.hi[terms]
        self.K = qp.space.block(points, points, self._buffer[: size * size].reshape(size, size))
        diagonal = self._buffer[: size * size : size + 1]
        floor = limits.eps * np.abs(diagonal) + limits.tiny**0.5
        # The extra diagonal keeps a rounded matrix definite. It damps steps and moves no optimum.
        diagonal += qp.d[terms] + 8 * floor
        self.vectors = np.empty((7, size), self.dtype)
        self.vectors[3], self.vectors[4] = diagonal, floor
        label, rows = qp.groups
        counts = np.bincount(label[terms] + 1, minlength=len(rows) + 1)[1:]
        self.edges = np.append(0, np.cumsum(counts[counts > 0]))
        self.mix = qp.E[terms[self.edges[-1] :]] @ qp.group_inverse[:, counts > 0]
        return size * size * qp.space.cost

    def solve(self, beta: Array, excess: Array, unit: float, stop: float, limit: int) -> int:
        """Step on beta, in place, until no violation exceeds ``stop`` units. Returns the number of steps."""
        self.vectors[0] = excess / unit
        self.vectors[1], self.vectors[2] = np.where(beta < self.hi, 0, -np.inf), np.where(beta > self.lo, 0, -np.inf)
        state = self.K, self.vectors, beta, self.lo, self.hi, self.edges, unit, stop
        if not len(self.mix):
            return int(pair_steps(*state, limit))
        if len(self.edges) == 1:
            return int(loose_steps(*state, limit, self.mix))
        steps = 0
        while steps < limit:
            taken = pair_steps(*state, min(_TURN, limit - steps))
            taken += loose_steps(*state, min(_TURN, limit - steps - taken), self.mix)
            if not taken:
                break
            steps += taken
        return steps
