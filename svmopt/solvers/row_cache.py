"""Products with the kernel rows of a shrinking set of points, keeping the rows that are dear to compute."""

from typing import Any

import numpy as np

from ..canonical.linear_loops import gather
from ..canonical.spaces import Space
from ..canonical.threads import run_all
from ..model.arrays import Array
from .smo_loops import add_rows

_WORTH_KEEPING = 1.0  # nanoseconds a value; a cheaper one is recomputed faster than it is stored and read


class RowCache:
    """Rows are kept as they first come, until ``memory`` is full. Shrinking makes room for more."""

    def __init__(self, space: Space, points: Array, dtype: Any, memory: float) -> None:
        self.space, self.points, self.dtype = space, points, dtype
        wanted = space.features is None and space.cost > _WORTH_KEEPING
        self._buffer = np.empty(int(min(memory // np.dtype(dtype).itemsize, len(points) ** 2)) * wanted, dtype)
        self._slot, self._used = np.full(space.size, -1), 0

    def _matrix(self, width: int) -> Array:
        return self._buffer[: len(self._buffer) // width * width].reshape(-1, width)

    def keep(self, positions: Array) -> None:
        """Shrink to these of the points."""
        old, self.points = self._matrix(len(self.points)), self.points[positions]
        if self._used:
            held = self.points[self._slot[self.points] >= 0]
            held = held[np.argsort(self._slot[held])]
            # In place: every value moves towards the start of the buffer.
            gather(old, self._slot[held], positions, self._matrix(len(positions)))
            self._slot[:], self._used = -1, len(held)
            self._slot[held] = np.arange(len(held))

    def product(self, columns: Array, coef: Array) -> tuple[Array, float]:
        """K[points][:, columns] @ coef for distinct columns, and the work that it took."""
        space, size = self.space, len(self.points)
        if not len(self._buffer):
            work = size * len(columns) * space.cost if space.features is None else space.features.size
            return space.product(self.points, columns, coef, self.dtype), work
        matrix = self._matrix(size)
        new = columns[self._slot[columns] < 0][: len(matrix) - self._used]
        space.block(new, self.points, matrix[self._used : self._used + len(new)])
        self._slot[new] = self._used + np.arange(len(new))
        self._used += len(new)
        held = self._slot[columns] >= 0
        out = space.product(self.points, columns[~held], coef[~held], self.dtype)
        slots, weights, width = self._slot[columns[held]], coef[held], min(-(-size // 2), 4096)
        run_all(lambda at: add_rows(matrix, slots, weights, at, out[at : at + width]), range(0, size, width))
        return out, size * ((len(new) + (~held).sum()) * space.cost + len(slots) / 4)
