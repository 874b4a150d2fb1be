"""k(A[rows], B[columns]) as a block or a product, computed in cache-sized tiles on the current threads."""

import math
from typing import Any

import numpy as np

from ..model.arrays import Array, Matrix, is_sparse
from ..model.kernel_algebra import BaseKernel
from .threads import check_stop, run_all


def _spans(length: int, most: int) -> list[slice]:
    size = math.ceil(length / math.ceil(length / most)) if length else 1
    size = -(-size // 32) * 32  # whole SIMD steps
    return [slice(start, start + size) for start in range(0, length, size)]


class Tiles:
    """Any kernel, through its own ``gram``."""

    def __init__(self, kernel: BaseKernel, A: Matrix, B: Matrix) -> None:
        self.kernel, self.A, self.B = kernel, A, B
        self.single_precision = False  # whether float32 is both faster and meaningful
        self.cost = 10 + A.shape[1] / 10  # rough nanoseconds a value

    def noise(self) -> Array | float:
        return self.kernel.noise(1 if self.kernel.precomputed else typical_nonzeros(self.A))

    def _tile(self, rows: Array, columns: Array) -> Array:
        if self.kernel.precomputed:
            from .linear_loops import gather

            gather(self.A, rows, self.B[columns], tile := np.empty((len(rows), len(columns))))
            return tile
        with np.errstate(over="ignore", invalid="ignore"):
            tile = self.kernel.gram(self.A[rows], self.B[columns])
        if not np.isfinite(tile).all():
            raise ValueError(f"{self.kernel!r} gives NaN or infinity on this data. Rescale X or the kernel.")
        return tile

    def _each(self, task: Any, spans: list[slice]) -> None:
        if self.kernel.thread_safe:
            run_all(task, spans)
        else:
            for span in spans:
                check_stop()
                task(span)

    def block(self, rows: Array, columns: Array, out: Array) -> Array:
        def fill(span: slice) -> None:
            for part in _spans(len(columns), 1024):
                out[span, part] = self._tile(rows[span], columns[part])

        self._each(fill, _spans(len(rows), 256))
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        out = np.zeros((len(rows), *coef.shape[1:]))

        def fill(span: slice) -> None:
            for part in _spans(len(columns), 1024):
                out[span] += self._tile(rows[span], columns[part]) @ coef[part]

        self._each(fill, _spans(len(rows), 256))
        return out


def typical_nonzeros(X: Matrix) -> int:
    if is_sparse(X):
        return math.ceil(X.nnz / max(X.shape[0], 1))
    sample = X[:: max(len(X) // 64, 1)]
    return math.ceil(np.count_nonzero(sample) / max(len(sample), 1))
