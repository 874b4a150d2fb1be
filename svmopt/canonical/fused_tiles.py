"""The kernels that have a compiled loop, and the choice of tiles for any kernel."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..model.arrays import Array, Matrix, dense, is_sparse, squared_norms
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import Laplacian, Polynomial
from .threads import run_all
from .tiles import Tiles, typical_nonzeros

_FAR = 32.0  # beyond this h, the expansion of |x - z|^2 loses too many digits
_DENSIFY_ENTRIES = 50e6
_WAKING = 120_000  # nanoseconds of work that do not pay for waking a thread
_HIGHEST_DEGREE = 10  # the loop multiplies degree times, and rounds as often


class _Side:
    """Points and their h as ``kernel_loops`` takes them, in each precision that is asked for."""

    def __init__(self, raw: Matrix, scaled: Matrix, h: Array, far: Array) -> None:
        self.raw, self.h, self.far, self.any_far = raw, h, far, bool(far.any())
        if is_sparse(scaled):
            scaled = scaled.indptr.astype(np.int64), scaled.indices.astype(np.int32, copy=False), scaled.data
        self._forms: dict[Any, tuple[Any, Array]] = {np.float64: (scaled, h)}

    def __getitem__(self, dtype: Any) -> tuple[Any, Array]:
        if dtype not in self._forms:
            X = self._forms[np.float64][0]
            rounded = (*X[:2], X[2].astype(dtype)) if isinstance(X, tuple) else X.astype(dtype)
            self._forms[dtype] = rounded, self.h.astype(dtype)
        return self._forms[dtype]


class _Pass(NamedTuple):
    """One call of the loop, for some of the broadcast points."""

    targets: Array
    packed: tuple[Any, Array]
    broadcast: tuple[Any, Array]
    last: float  # the loop's last argument


class _FusedTiles(Tiles):
    form: tuple[int, float, float]

    def __init__(self, kernel: BaseKernel, A: Matrix, B: Matrix) -> None:
        super().__init__(kernel, A, B)
        self.left = self._side(A)
        self.right = self.left if A is B else self._side(B)
        self.cost = 0.1 + typical_nonzeros(A) / 40 if is_sparse(A) else 0.1 + A.shape[1] / 100

    def _side(self, X: Matrix) -> _Side:
        raise NotImplementedError

    def _passes(self, inner: _Side, outer: _Side, broadcast: Array, dtype: Any) -> list[_Pass]:
        last = inner.raw.shape[1] if is_sparse(inner.raw) else 0.0
        return [_Pass(np.arange(len(broadcast)), inner[dtype], outer[dtype], last)]

    def _sweep(self, inner: _Side, packed: Array, outer: _Side, broadcast: Array, coef: Array, out: Array) -> None:
        """With K = k(outer[broadcast], inner[packed]): out[0] += coef @ K, or with no coef out = K."""
        from . import kernel_loops as loops

        sweep = loops.sparse_sweep if is_sparse(inner.raw) else loops.dense_sweep
        passes = self._passes(inner, outer, broadcast, out.dtype.type)
        calls = [(a, b, broadcast[k], coef[k] if len(coef) else coef, k, x) for k, a, b, x in passes if len(k)]

        def task(begin: int) -> None:
            end = min(begin + step, len(packed))
            for a, b, points, weights, targets, last in calls:
                sweep(*a, packed, begin, end, *b, points, weights, out, targets, self.form, last)

        work = len(packed) * (len(broadcast) + 100) * self.cost * out.itemsize / 4
        pieces = 1 if work < _WAKING else 2 * math.ceil((work / 1e6) ** 0.5) + int(work / 2e7)
        step = 64 * math.ceil(len(packed) / pieces / 64)
        run_all(task, range(0, len(packed), step))

    def block(self, rows: Array, columns: Array, out: Array) -> Array:
        if out.size:
            self._sweep(self.right, columns, self.left, rows, np.zeros(0, out.dtype), out)
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        size = np.abs(coef).max(initial=0)
        if not size or not len(rows):
            return np.zeros((len(rows), *coef.shape[1:]))
        if coef.shape[1:] == (1,):
            return self.product(rows, columns, coef[:, 0], dtype)[:, None]
        if coef.ndim > 1:
            return super().product(rows, columns, coef)
        unit = 2.0 ** math.frexp(size)[1]  # keeps float32 within its range, at no cost in rounding
        out = np.zeros((1, len(rows)), dtype)
        self._sweep(self.left, rows, self.right, columns, (coef / unit).astype(dtype), out)
        return np.multiply(out[0], unit, dtype=float)

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self.block(rows, columns, np.empty((len(rows), len(columns))))


class PolynomialTiles(_FusedTiles):
    """In float64 only: the values have no bound that would make float32's error small."""

    def __init__(self, kernel: Polynomial, A: Matrix, B: Matrix) -> None:
        super().__init__(kernel, A, B)
        self.form, self.cost = (int(kernel.degree), float(kernel.gamma), float(kernel.coef0)), 1.5 * self.cost

    def _side(self, X: Matrix) -> _Side:
        return _Side(X, X, np.zeros(X.shape[0]), np.zeros(0, bool))


class RBFTiles(_FusedTiles):
    """exp(-gamma |x - z|^2) from dot products. Points far from the centre, where those cancel, are subtracted."""

    form, near = (0, 0.0, 0.0), _FAR

    def __init__(self, kernel: BaseKernel, A: Matrix, B: Matrix, scale: float) -> None:
        """The loop's a is -scale |x - z|^2."""
        self.scale, self.centre = scale, None if is_sparse(B) else _typical_row(B)
        super().__init__(kernel, A, B)
        self.single_precision = max(side.h.max(initial=0) for side in (self.left, self.right)) < 1e6

    @np.errstate(over="ignore")
    def _side(self, X: Matrix) -> _Side:
        scaled = X.copy() if self.centre is None else X - self.centre
        scaled *= math.sqrt(2 * self.scale)
        h = squared_norms(scaled) / 2
        return _Side(X, scaled, h, h > self.near)

    def noise(self) -> Array | float:
        return 2 + 2 * np.minimum(self.left.h, _FAR)

    def _passes(self, inner: _Side, outer: _Side, broadcast: Array, dtype: Any) -> list[_Pass]:
        (plain,) = super()._passes(inner, outer, broadcast, dtype)
        if not outer.any_far:
            return [plain]
        far = plain._replace(targets=np.flatnonzero(outer.far[broadcast]))
        if is_sparse(inner.raw):  # a huge h blanks the pairs of two far points, which alone need subtracting
            far = far._replace(packed=(plain.packed[0], np.where(inner.far, dtype(1e30), plain.packed[1])))
        elif dtype == np.float32:
            far = far._replace(last=0.5)
        else:
            far = _Pass(far.targets, (inner.raw, inner.h), (outer.raw, outer.h), self.scale)
        return [plain._replace(targets=np.flatnonzero(~outer.far[broadcast])), far]

    def _sweep(self, inner: _Side, packed: Array, outer: _Side, broadcast: Array, coef: Array, out: Array) -> None:
        super()._sweep(inner, packed, outer, broadcast, coef, out)
        if not (outer.any_far and is_sparse(inner.raw)):
            return
        k, far = np.flatnonzero(inner.far[packed]), np.flatnonzero(outer.far[broadcast])
        plain = Tiles(self.kernel, inner.raw, outer.raw)
        if len(coef):
            out[0, k] += plain.product(packed[k], broadcast[far], coef[far])
        else:
            out[np.ix_(far, k)] = plain.block(packed[k], broadcast[far], np.empty((len(k), len(far)))).T


class LaplacianTiles(RBFTiles):
    """A square root would magnify what dot products lose, so every pair is subtracted. Dense points only."""

    form, near = (-1, 0.0, 0.0), -1.0

    def noise(self) -> Array | float:
        return Tiles.noise(self)


def make_tiles(kernel: BaseKernel, A: Matrix, B: Matrix) -> Tiles:
    """The fastest accurate way to evaluate ``kernel`` between the rows of A and of B."""
    if kernel.precomputed:
        return Tiles(kernel, dense(A), B)
    huge = (is_sparse(A) or is_sparse(B)) and (A.shape[0] + B.shape[0]) * A.shape[1] > _DENSIFY_ENTRIES
    thin = A.shape[1] >= 32 and A.shape[0] > 500 and typical_nonzeros(A) < A.shape[1] / 4
    if (gamma := kernel.rbf_gamma) is not None:
        sparse = huge or (thin and np.mean(gamma * squared_norms(B) > _FAR / 2) < 0.002)
        return RBFTiles(kernel, *_converted(A, B, sparse), gamma * math.log2(math.e))
    if isinstance(kernel, Laplacian) and not (huge or (thin and A.shape[1] > 1000)) and 1e-100 < kernel.sigma < 1e100:
        return LaplacianTiles(kernel, *_converted(A, B, False), (math.log2(math.e) / kernel.sigma) ** 2)
    if isinstance(kernel, Polynomial) and kernel.degree <= _HIGHEST_DEGREE and _stays_finite(kernel, A, B):
        return PolynomialTiles(kernel, *_converted(A, B, huge or thin))
    return Tiles(kernel, A, B)


@np.errstate(over="ignore")
def _stays_finite(kernel: Polynomial, A: Matrix, B: Matrix) -> bool:
    largest = max(squared_norms(X).max(initial=0) for X in (A, B))
    return bool(np.float64(kernel.gamma * largest + abs(kernel.coef0)) ** kernel.degree < 1e250)


def _converted(A: Matrix, B: Matrix, sparse: Any) -> tuple[Matrix, Matrix]:
    convert = _as_csr if sparse else dense
    left = convert(A)
    return left, left if A is B else convert(B)


def _as_csr(X: Matrix) -> Matrix:
    from scipy.sparse import csr_array

    if is_sparse(X):
        return X
    places = np.flatnonzero(X.ravel() != 0)  # several times faster than SciPy's own conversion
    starts = np.searchsorted(places, np.arange(X.shape[0] + 1) * X.shape[1])
    return csr_array((X.ravel()[places], places % X.shape[1], starts), shape=X.shape)


def _typical_row(X: Array) -> Array:
    """The median of some rows: a centre that outliers do not move."""
    sample = X[:: max(len(X) // 64, 1)]
    return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2] if len(X) else np.zeros(X.shape[1])
