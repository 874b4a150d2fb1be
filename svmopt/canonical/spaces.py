"""Points in feature space, known by their coordinates or by a kernel.

A *vector* of a space is w itself in a ``LinearSpace``, and a coefficient for each point otherwise.
"""

from typing import Any

import numpy as np

from ..model.arrays import EPS, Array, Matrix, dense, is_sparse, squared_norms
from ..model.kernel_algebra import BaseKernel
from .cached import cached_property
from .cholesky import pivoted_cholesky
from .fused_tiles import make_tiles
from .limits import require_memory

_STORED_POINTS = 700  # up to here the whole Gram matrix is cheaper than any bookkeeping


class Space:
    size: int
    features: Matrix = None
    single_precision = False  # whether float32 blocks are both faster and meaningful
    cost = 1.0  # rough nanoseconds a kernel value

    @cached_property
    def diagonal(self) -> Array:
        raise NotImplementedError

    def block(self, rows: Array, columns: Array, out: Array | None = None) -> Array:
        """K[rows][:, columns], in ``out`` and its precision if that is given."""
        raise NotImplementedError

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        """K[rows][:, columns] @ coef"""
        raise NotImplementedError

    def combine(self, coef: Array) -> Array:
        """The vector sum_j coef_j phi_j."""
        return coef

    def expand(self, vector: Array) -> Array:
        """A kernel space's vector as coefficients of real points."""
        return vector

    def values(self, vector: Array) -> Array:
        """<phi_i, vector> for every point, in float64."""
        raise NotImplementedError

    def rounding(self, vector: Array) -> Array:
        """The rounding error to allow for in each of ``values``."""
        raise NotImplementedError

    def readings(self, expanded: Array) -> tuple[Array, Array]:
        """``values`` and ``rounding`` of a vector that is given as ``expand`` gives it."""
        return self.values(expanded), self.rounding(expanded)

    def squared_norm(self, vector: Array, values: Array) -> tuple[float, float]:
        """|vector|^2 from its ``values``, and the rounding error to allow for."""
        return float(vector @ values), float(np.abs(vector) @ self.rounding(vector))

    def squared_distance(self, vector: Array, coef: Array, values: Array) -> tuple[float, float, float]:
        """With v = combine(coef): |vector - v|^2, |v|^2, and the rounding error of |v|^2."""
        step = coef - vector
        moved = np.flatnonzero(step)
        norm, error = self.squared_norm(vector, values)
        distance = float(np.square(np.abs(step[moved]) @ np.sqrt(np.abs(self.diagonal[moved]))))
        if distance > error:  # else that upper bound is good enough
            distance = float(step[moved] @ self.product(moved, moved, step[moved]))
            error += float(np.abs(step) @ (self.rounding(step) + 2 * self.rounding(vector)))
        return distance, norm + 2 * float(step @ values) + distance, error

    def factor(self, points: Array) -> Matrix:
        """L with L L' = K[points][:, points]."""
        return GramFactor(self, points).features


class GramFactor:
    """A pivoted Cholesky factor: as many columns as the Gram matrix has numerical rank."""

    def __init__(self, space: Space, points: Array) -> None:
        n = len(points)
        require_memory(24.0 * n * n, f"Factoring a Gram matrix of {n:,} rows", _USE_NATIVE)
        R, order = pivoted_cholesky(space.block(points, points))
        self.pivots = order[: len(R)]
        self.features = np.zeros((n, max(len(R), 1)))
        self.features[order, : len(R)] = R.T

    def coefficients(self, w: Array) -> Array:
        """coef, on the pivots, with sum_j coef_j phi_j = w."""
        from scipy.linalg import solve_triangular

        coef, rank = np.zeros(len(self.features)), len(self.pivots)
        if rank:
            coef[self.pivots] = solve_triangular(self.features[self.pivots].T, w[:rank])
        return coef


_USE_NATIVE = "Use svm.solve(X, y) with a piecewise linear-quadratic loss, which never stores it, or fewer rows."


class LinearSpace(Space):
    """Points with coordinates. Values and norms come from these, never from a Gram matrix."""

    def __init__(self, features: Matrix) -> None:
        self.features, self.size = features, features.shape[0]
        self.cost = 15.0 if is_sparse(features) else 1 + features.shape[1] / 40
        self._gram: Array | None = None

    @cached_property
    def diagonal(self) -> Array:
        return squared_norms(self.features)

    def block(self, rows: Array, columns: Array, out: Array | None = None) -> Array:
        wide = not is_sparse(self.features) and self.size <= min(self.features.shape[1], 4096)
        if self._gram is None and wide and 2 * len(rows) > self.size:  # it is smaller than X, and needed again
            self._gram = self.features @ self.features.T
        if self._gram is not None:
            block = self._gram[np.ix_(rows, columns)]
        else:
            left = self.features[rows]  # a matrix times its own transpose takes half the work
            block = dense(left @ (left if columns is rows else self.features[columns]).T)
        if out is None:
            return block
        out[:] = block
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        w = self.features[columns].T @ coef
        return (self.features @ w)[rows] if 4 * len(rows) > self.size else self.features[rows] @ w

    def combine(self, coef: Array) -> Array:
        from .linear_loops import sum_rows

        return sum_rows(self.features, coef)

    def values(self, vector: Array) -> Array:
        return self.features @ vector

    def magnitudes(self, w: Array, coef: Array) -> tuple[Array, Array]:
        """|X| |w| and |X|' |coef|: the sizes of the sums that rounding acts on."""
        from .linear_loops import dense_magnitudes, sparse_magnitudes

        X, by_row, by_column = self.features, np.zeros(self.size), np.zeros(len(w))
        if is_sparse(X):
            sparse_magnitudes(X.indptr, X.indices, X.data, np.abs(w), np.abs(coef), by_row, by_column)
        else:
            dense_magnitudes(X, np.abs(w), np.abs(coef), by_row, by_column)
        return by_row, by_column

    def rounding(self, vector: Array) -> Array:
        X = self.features
        terms = X.nnz / self.size if is_sparse(X) else X.shape[1]
        return EPS * (2 + terms**0.5) * self.magnitudes(vector, np.zeros(self.size))[0]

    def squared_norm(self, vector: Array, values: Array) -> tuple[float, float]:
        norm = float(vector @ vector)
        return norm, 4 * EPS * norm

    def combination_error(self, coef: Array) -> Array:
        """The rounding error to allow for in each entry of ``combine``."""
        return 4 * EPS * self.magnitudes(np.zeros(self.features.shape[1]), coef)[1]

    def factor(self, points: Array) -> Matrix:
        return self.features[points]


class SummedSpace(LinearSpace):
    """Some points are rounded sums of others: a constraint's direction, which may have lost digits by cancelling."""

    def __init__(self, features: Matrix, sums: slice, summands: Matrix) -> None:
        """``summands`` holds, for each of the points ``sums``, the total size of what was added up."""
        super().__init__(features)
        self.sums, self.summands = sums, summands

    def magnitudes(self, w: Array, coef: Array) -> tuple[Array, Array]:
        by_row, by_column = super().magnitudes(w, coef)
        by_row[self.sums] += self.summands @ np.abs(w)
        return by_row, by_column + np.abs(coef[self.sums]) @ self.summands


class KernelSpace(Space):
    def __init__(self, kernel: BaseKernel, points: Matrix) -> None:
        self.kernel, self.points, self.size = kernel, points, points.shape[0]
        self.everything = np.arange(self.size)
        self.tiles = make_tiles(kernel, points, self.everything if kernel.precomputed else points)
        self.stored: Array | None = None
        self.checked: dict[int, tuple[str, ...]] = {}  # what a Mercer check of so many points left assumed
        if kernel.precomputed:
            self.stored = self.tiles.A
        elif self.size <= _STORED_POINTS:
            self.store()
        self.single_precision = self.tiles.single_precision and self.stored is None
        self.cost = self.tiles.cost if self.stored is None else 1.0
        self._last = np.zeros(self.size), np.zeros(self.size), 0.0

    def store(self) -> Array:
        """Keep the whole Gram matrix from now on."""
        if self.stored is None:
            self.stored, self.cost = self.block(self.everything, self.everything), 1.0
        return self.stored

    @cached_property
    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.points) if self.stored is None else np.diagonal(self.stored).copy()

    @cached_property
    def _lengths(self) -> Array:
        return np.sqrt(np.abs(self.diagonal))

    def block(self, rows: Array, columns: Array, out: Array | None = None) -> Array:
        from .linear_loops import gather

        out = np.empty((len(rows), len(columns))) if out is None else out
        if self.stored is None:
            return self.tiles.block(rows, columns, out)
        gather(self.stored, rows, columns, out)
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        if self.stored is None:
            return self.tiles.product(rows, columns, coef, dtype)
        if 10 * len(rows) * len(columns) < self.size**2:
            return self.block(rows, columns) @ coef
        return (self.stored @ np.bincount(columns, coef, self.size))[rows]

    def values(self, vector: Array) -> Array:
        if self.stored is not None:
            return self.stored @ vector
        # By linearity only the columns that changed since the last call are needed, for as long as the
        # sum of all such changes stays within what ``rounding`` allows.
        last, values, travelled = self._last
        step = vector - last
        travelled += float(np.abs(step) @ self._lengths)
        size = float(np.abs(vector) @ self._lengths)
        if travelled > 2 * size or np.count_nonzero(step) >= np.count_nonzero(vector):
            step, values, travelled = vector, np.zeros(self.size), size
        moved = np.flatnonzero(step)
        values = values + self.product(self.everything, moved, step[moved])
        self._last = vector.copy(), values, travelled
        return values

    @cached_property
    def _noise(self) -> Array | float:
        return self.tiles.noise()

    def rounding(self, vector: Array) -> Array:
        # Errors of the sum may all point one way; those of the kernel values are independent.
        sizes = np.abs(vector) * self._lengths
        return EPS * self._lengths * (sizes.sum() + self._noise * np.sqrt(sizes @ sizes))


class ExtendedSpace(Space):
    """The first ``kept`` points of a kernel space, then combinations of all its points: the constraints."""

    def __init__(self, base: KernelSpace, kept: int, combinations: Matrix) -> None:
        count = combinations.shape[0]
        require_memory(24.0 * base.size * count, f"A kernel with {count:,} linear constraints", "Impose fewer of them.")
        self.base, self.kept, self.combinations, self.size = base, kept, combinations, kept + count
        self.single_precision, self.cost = base.single_precision, base.cost
        self._images = cross = np.empty((base.size, count))  # each combination's values at the base's points
        for start in range(0, count, 256):
            part = combinations[start : start + 256]
            used = np.unique(part.indices).astype(np.intp)
            cross[:, start : start + 256] = base.tiles.product(base.everything, used, dense(part[:, used]).T)
        among = combinations @ cross
        self.cross = np.vstack([cross[:kept], (among + among.T) / 2])  # K[:, kept:]

    def expand(self, vector: Array) -> Array:
        coef = self.combinations.T @ vector[self.kept :]
        coef[: self.kept] += vector[: self.kept]
        return coef

    @cached_property
    def diagonal(self) -> Array:
        return np.concatenate([self.base.diagonal[: self.kept], np.diagonal(self.cross[self.kept :])])

    def block(self, rows: Array, columns: Array, out: Array | None = None) -> Array:
        out = self.base.block(np.minimum(rows, self.kept - 1), np.minimum(columns, self.kept - 1), out)
        extra_rows, extra_columns = rows >= self.kept, columns >= self.kept
        out[:, extra_columns] = self.cross[np.ix_(rows, columns[extra_columns] - self.kept)]
        out[extra_rows] = self.cross[np.ix_(columns, rows[extra_rows] - self.kept)].T
        return out

    def product(self, rows: Array, columns: Array, coef: Array, dtype: Any = np.float64) -> Array:
        extra_rows, plain = rows >= self.kept, columns < self.kept
        out = self.cross[np.ix_(rows, columns[~plain] - self.kept)] @ coef[~plain]
        out[~extra_rows] += self.base.product(rows[~extra_rows], columns[plain], coef[plain], dtype)
        out[extra_rows] += coef[plain] @ self.cross[np.ix_(columns[plain], rows[extra_rows] - self.kept)]
        return out

    def values(self, vector: Array) -> Array:
        # A combination may involve every point, so its stored values spare a pass over the whole Gram matrix.
        own = self.base.values(np.r_[vector[: self.kept], np.zeros(self.base.size - self.kept)])
        return self._extend(own + self._images @ vector[self.kept :], self.combinations)

    def rounding(self, vector: Array) -> Array:
        sizes = abs(self.combinations)
        coef = sizes.T @ np.abs(vector[self.kept :])
        coef[: self.kept] += np.abs(vector[: self.kept])
        return self._extend(self.base.rounding(coef), sizes)

    def readings(self, expanded: Array) -> tuple[Array, Array]:
        values, error = self.base.readings(expanded)
        return self._extend(values, self.combinations), self._extend(error, abs(self.combinations))

    def _extend(self, at_base: Array, combinations: Matrix) -> Array:
        return np.concatenate([at_base[: self.kept], combinations @ at_base])
