"""k(A[rows], B[columns]) as a block or a product, computed in cache-sized tiles on the current threads."""

import math
from typing import Any

import numpy as np

from ..model.arrays import Array, Matrix, dense, is_sparse, squared_norms
from ..model.kernel_algebra import BaseKernel
from .threads import check_stop, run_all

_FAR = 32.0  # beyond this h, the expansion of |x - z|^2 loses too many digits
_DENSIFY_ENTRIES = 50e6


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
        return self.kernel.noise(1 if self.kernel.precomputed else _typical_nonzeros(self.A))

    def _tile(self, rows: Array, columns: Array) -> Array:
        if self.kernel.precomputed:
            return self.A[np.ix_(rows, self.B[columns])]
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


class _Side:
    """Points centred and scaled for ``rbf_loops``, in each precision that is asked for."""

    def __init__(self, X: Matrix, centre: Array | None, scale: float) -> None:
        self._scaled = X * scale if centre is None else (X - centre) * scale
        self._forms = {np.float64: (self._scaled, squared_norms(self._scaled) / 2)}

    def __getitem__(self, dtype: Any) -> tuple[Matrix, Array]:
        if dtype not in self._forms:
            rounded = self._scaled.astype(dtype)
            self._forms[dtype] = rounded, (squared_norms(rounded.astype(float)) / 2).astype(dtype)
        return self._forms[dtype]


class RBFTiles(Tiles):
    """exp(-gamma |x - z|^2) from dot products, with the exponential and the sum fused."""

    def __init__(self, kernel: BaseKernel, A: Matrix, B: Matrix) -> None:
        super().__init__(kernel, A, B)
        self.scale = (kernel.rbf_gamma or 0) * math.log2(math.e)
        centre = None if is_sparse(B) else typical_row(B)
        self.left = _Side(A, centre, math.sqrt(2 * self.scale))
        self.right = self.left if A is B else _Side(B, centre, math.sqrt(2 * self.scale))
        self.reach = max(side[np.float64][1].max(initial=0) for side in (self.left, self.right))
        self.single_precision = self.reach < 1e6
        nonzeros, features = _typical_nonzeros(A), A.shape[1]
        self.postings = is_sparse(A) and (features > 2000 or nonzeros < features / 100)
        self.cost = 0.5 + (nonzeros / 12 if is_sparse(A) else features / 40)

    def noise(self) -> Array:
        return 2 + 2 * np.minimum(self.left[np.float64][1], _FAR)

    def _panel(self, columns: Array, dtype: Any) -> tuple[Array, Matrix, Array]:
        X, h = self.right[dtype]
        if not is_sparse(X):
            return columns, X.take(columns, axis=0).T, h[columns]
        return columns, X[columns].T.tocsr() if self.postings else X[columns].T.toarray(order="C"), h[columns]

    def _sweep(self, rows: Array, columns: Array, dtype: Any, finish: Any) -> None:
        """Call finish(span, part, dots, row_h, column_h) on every tile."""
        from . import rbf_loops as loops

        X, h = self.left[dtype]
        parts = _spans(len(columns), 2048 if self.postings else 512)
        panels = [self._panel(columns[part], dtype) for part in parts]
        width = len(panels[0][0]) if panels else 1
        height = min(max(400_000 // np.dtype(dtype).itemsize // width, 64 if self.postings else 192), 4096)
        slack = float(np.finfo(dtype).eps) * (X.shape[1] + 8)

        def task(span: slice) -> None:
            chosen = rows[span]
            row_h, left = h[chosen], None if is_sparse(X) else X.take(chosen, axis=0)
            far = self.reach > _FAR and row_h.max() > _FAR
            buffer = np.empty(len(chosen) * width, dtype)
            for part, (index, panel, column_h) in zip(parts, panels, strict=True):
                dots = buffer[: len(chosen) * len(index)].reshape(len(chosen), -1)
                if left is not None:
                    np.matmul(left, panel, out=dots)
                elif self.postings:
                    postings = panel.indptr, panel.indices, panel.data
                    loops.posting_dots(X.indptr, X.indices, X.data, chosen, *postings, dots)
                else:
                    loops.sparse_dots(X.indptr, X.indices, X.data, chosen, panel, dots)
                if far:
                    raw = self.A, chosen, self.B, index
                    loops.subtract_near_pairs(dots, row_h, column_h, *raw, self.scale, _FAR, slack)
                    finish(span, part, dots, np.zeros_like(row_h), np.zeros_like(column_h))
                else:
                    finish(span, part, dots, row_h, column_h)

        if len(rows) * len(columns) * self.cost < 150_000:  # less than the price of waking a thread
            task(slice(None))
        else:
            run_all(task, _spans(len(rows), min(height, max(len(rows) // 2, 32))))

    def _working_type(self, dtype: Any) -> Any:
        return np.dtype(dtype).type if self.single_precision else np.float64

    def block(self, rows: Array, columns: Array, out: Array) -> Array:
        from .rbf_loops import exponentiate

        def store(span: slice, part: slice, *tile: Array) -> None:
            exponentiate(*tile, out[span], part.start)

        if out.size:
            self._sweep(rows, columns, self._working_type(out.dtype), store)
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        from .rbf_loops import accumulate, exponentiate

        dtype, out = self._working_type(dtype), np.zeros((len(rows), *coef.shape[1:]))
        size = np.abs(coef).max(initial=0)
        if not size or not len(rows):
            return out
        unit = 2.0 ** math.frexp(size)[1]  # keeps float32 within its range, at no cost in rounding
        coef = (coef / unit).astype(dtype)

        def add(span: slice, part: slice, dots: Array, *h: Array) -> None:
            if coef.ndim == 1:
                accumulate(dots, *h, coef[part], out[span])
            else:
                exponentiate(dots, *h, values := np.empty_like(dots), 0)
                out[span] += values @ coef[part]

        self._sweep(rows, columns, dtype, add)
        return out * unit


def make_tiles(kernel: BaseKernel, A: Matrix, B: Matrix) -> Tiles:
    """The fastest accurate way to evaluate ``kernel`` between the rows of A and of B."""
    if kernel.precomputed:
        return Tiles(kernel, dense(A), B)
    if kernel.rbf_gamma is None:
        return Tiles(kernel, A, B)
    reach = kernel.rbf_gamma * math.log2(math.e)
    small = (A.shape[0] + B.shape[0]) * A.shape[1] < _DENSIFY_ENTRIES
    sparse = (is_sparse(A) or is_sparse(B)) and not small
    if sparse or (A.shape[1] >= 32 and A.shape[0] > 500 and _typical_nonzeros(A) < A.shape[1] / 5):
        if all(reach * squared_norms(X).max(initial=0) <= _FAR for X in (A, B)):
            from scipy.sparse import csr_array

            left = csr_array(A)
            return RBFTiles(kernel, left, left if A is B else csr_array(B))
        if sparse:
            return Tiles(kernel, A, B)
    left = dense(A)
    tiles = RBFTiles(kernel, left, left if A is B else dense(B))
    return tiles if tiles.reach < 1e290 else Tiles(kernel, A, B)


def typical_row(X: Array) -> Array:
    """The median of some rows: a centre that outliers do not move."""
    sample = X[:: max(len(X) // 64, 1)]
    return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2] if len(X) else np.zeros(X.shape[1])


def _typical_nonzeros(X: Matrix) -> int:
    if is_sparse(X):
        return math.ceil(X.nnz / max(X.shape[0], 1))
    sample = X[:: max(len(X) // 64, 1)]
    return math.ceil(np.count_nonzero(sample) / max(len(sample), 1))
