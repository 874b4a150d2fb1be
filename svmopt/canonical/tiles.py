"""k(A[rows], B[columns]) as a block or a product, computed in cache-sized tiles on the current threads."""

import math
from typing import Any

import numpy as np

from ..model.arrays import Array, Matrix, dense, is_sparse, squared_norms
from ..model.kernel_algebra import BaseKernel
from .threads import check_stop, run_all

_FAR = 32.0  # beyond this h, the expansion of |x - z|^2 loses too many digits
_DENSIFY_ENTRIES = 50e6
_WAKING = 120_000  # nanoseconds of work that do not pay for waking a thread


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
        with np.errstate(over="ignore"):
            scaled = X * scale if centre is None else X - centre
            if centre is not None:
                scaled *= scale
            self.raw, self.h = X, squared_norms(scaled) / 2
        self.far = self.h > _FAR
        self.any_far = bool(self.far.any())
        if is_sparse(X):
            scaled = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False), scaled.data
        self._forms: dict[Any, tuple[Any, Array]] = {np.float64: (scaled, self.h)}

    def __getitem__(self, dtype: Any) -> tuple[Any, Array]:
        if dtype not in self._forms:
            X = self._forms[np.float64][0]
            rounded = (*X[:2], X[2].astype(dtype)) if isinstance(X, tuple) else X.astype(dtype)
            self._forms[dtype] = rounded, self.h.astype(dtype)
        return self._forms[dtype]


class RBFTiles(Tiles):
    """exp(-gamma |x - z|^2) from dot products. Points far from the centre, where those cancel, are subtracted."""

    def __init__(self, kernel: BaseKernel, A: Matrix, B: Matrix) -> None:
        super().__init__(kernel, A, B)
        self.scale = (kernel.rbf_gamma or 0) * math.log2(math.e)
        centre = None if is_sparse(B) else typical_row(B)
        self.left = _Side(A, centre, math.sqrt(2 * self.scale))
        self.right = self.left if A is B else _Side(B, centre, math.sqrt(2 * self.scale))
        self.single_precision = max(side.h.max(initial=0) for side in (self.left, self.right)) < 1e6
        self.cost = 0.1 + _typical_nonzeros(A) / 40 if is_sparse(A) else 0.1 + A.shape[1] / 100

    def noise(self) -> Array:
        return 2 + 2 * np.minimum(self.left.h, _FAR)

    def _sweep(self, inner: _Side, packed: Array, outer: _Side, broadcast: Array, coef: Array, out: Array) -> None:
        """With K = k(outer[broadcast], inner[packed]): out[0] += coef @ K, or with no coef out = K."""
        from . import rbf_loops as loops

        dtype, sparse, everything = out.dtype.type, is_sparse(inner.raw), np.arange(len(broadcast))
        left, right = inner[dtype], outer[dtype]
        parts = [(everything, left, right, inner.raw.shape[1] if sparse else 0.0)]
        if outer.any_far and len(far := np.flatnonzero(outer.far[broadcast])):
            parts = [(np.flatnonzero(~outer.far[broadcast]), *parts[0][1:])]
            if sparse:  # a huge h blanks the pairs of two far points, which alone need subtracting
                parts.append((far, (left[0], np.where(inner.far, dtype(1e30), left[1])), *parts[0][2:]))
            elif dtype == np.float32:
                parts.append((far, left, right, 0.5))
            else:
                parts.append((far, (inner.raw, inner.h), (outer.raw, outer.h), self.scale))
        sweep = loops.sparse_sweep if sparse else loops.dense_sweep
        calls = [(a, b, broadcast[k], coef[k] if len(coef) else coef, k, x) for k, a, b, x in parts if len(k)]

        def task(begin: int) -> None:
            for a, b, points, weights, targets, last in calls:
                sweep(*a, packed, begin, min(begin + step, len(packed)), *b, points, weights, out, targets, last)

        work = len(packed) * (len(broadcast) + 100) * self.cost * out.itemsize / 4
        pieces = 1 if work < _WAKING else 2 * math.ceil((work / 1e6) ** 0.5) + int(work / 2e7)
        step = 64 * math.ceil(len(packed) / pieces / 64)
        run_all(task, range(0, len(packed), step))
        if sparse and len(parts) > 1 and len(k := np.flatnonzero(inner.far[packed])):
            plain = Tiles(self.kernel, inner.raw, outer.raw)
            if len(coef):
                out[0, k] += plain.product(packed[k], broadcast[far], coef[far])
            else:
                out[np.ix_(far, k)] = plain.block(packed[k], broadcast[far], np.empty((len(k), len(far)))).T

    def block(self, rows: Array, columns: Array, out: Array) -> Array:
        if out.size:
            self._sweep(self.right, columns, self.left, rows, np.zeros(0, out.dtype), out)
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        size = np.abs(coef).max(initial=0)
        if not size or not len(rows):
            return np.zeros((len(rows), *coef.shape[1:]))
        if coef.ndim > 1:
            return super().product(rows, columns, coef)
        unit = 2.0 ** math.frexp(size)[1]  # keeps float32 within its range, at no cost in rounding
        out = np.zeros((1, len(rows)), dtype)
        self._sweep(self.left, rows, self.right, columns, (coef / unit).astype(dtype), out)
        return np.multiply(out[0], unit, dtype=float)

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self.block(rows, columns, np.empty((len(rows), len(columns))))


def make_tiles(kernel: BaseKernel, A: Matrix, B: Matrix) -> Tiles:
    """The fastest accurate way to evaluate ``kernel`` between the rows of A and of B."""
    if kernel.precomputed:
        return Tiles(kernel, dense(A), B)
    if kernel.rbf_gamma is None:
        return Tiles(kernel, A, B)
    sparse = (is_sparse(A) or is_sparse(B)) and (A.shape[0] + B.shape[0]) * A.shape[1] > _DENSIFY_ENTRIES
    if not sparse and A.shape[1] >= 32 and A.shape[0] > 500 and _typical_nonzeros(A) < A.shape[1] / 4:
        sparse = np.mean(kernel.rbf_gamma * squared_norms(B) > _FAR / 2) < 0.002
    convert = _as_csr if sparse else dense
    left = convert(A)
    return RBFTiles(kernel, left, left if A is B else convert(B))


def _as_csr(X: Matrix) -> Matrix:
    from scipy.sparse import csr_array

    if is_sparse(X):
        return X
    places = np.flatnonzero(X.ravel() != 0)  # several times faster than SciPy's own conversion
    starts = np.searchsorted(places, np.arange(X.shape[0] + 1) * X.shape[1])
    return csr_array((X.ravel()[places], places % X.shape[1], starts), shape=X.shape)


def typical_row(X: Array) -> Array:
    """The median of some rows: a centre that outliers do not move."""
    sample = X[:: max(len(X) // 64, 1)]
    return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2] if len(X) else np.zeros(X.shape[1])


def _typical_nonzeros(X: Matrix) -> int:
    if is_sparse(X):
        return math.ceil(X.nnz / max(X.shape[0], 1))
    sample = X[:: max(len(X) // 64, 1)]
    return math.ceil(np.count_nonzero(sample) / max(len(sample), 1))
