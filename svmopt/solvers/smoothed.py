"""The box QP's primal with every kink rounded off, and Newton's method on it.

    minimise  |w|^2 / 2 + r'u + sum_k max over the box of  beta s_k - d_k beta^2 / 2 - sigma_k (beta - centre_k)^2 / 2

The unknown is z = (w, u), and s = t - A z with A = (g, E).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dposv

from ..canonical.curve import Curve
from ..canonical.linear_loops import sum_rows
from ..canonical.threads import check_stop
from ..model.arrays import Array, Matrix, is_sparse, take_rows
from .newton_loops import along, respond, sparse_normal_matrix
from .run import Run

_WIDEST_FACTORED = 1200


@dataclass(frozen=True, eq=False)
class Smoothed:
    features: Matrix
    E: Array
    lo: Array
    hi: Array
    gain: Array  # 1 / (d + sigma)
    price: Array  # the objective's linear term: (0, r), less the pull of any terms that were set aside
    curve: Curve | None = None  # the cost of the first terms, which needs no smoothing

    @property
    def width(self) -> int:
        return int(self.features.shape[1])

    @property
    def smooth(self) -> int:
        return 0 if self.curve is None else len(self.curve.weight)

    def times(self, z: Array) -> Array:
        u = z[self.width :]
        return self.features @ z[: self.width] + (self.E[:, 0] * u[0] if len(u) == 1 else self.E @ u)

    def pull(self, beta: Array) -> Array:
        return np.concatenate([sum_rows(self.features, beta), beta @ self.E])

    def response(self, c: Array) -> tuple[Array, Array]:
        """Each term's multiplier at c = s + sigma * centre, and its derivative."""
        beta, rate = np.empty(len(c)), np.empty(len(c))
        respond(c, self.gain, self.lo, self.hi, beta, rate)
        if self.curve is not None:
            k = slice(self.smooth)
            slopes, rate[k] = self.curve.derivatives(c[k])
            beta[k] = np.clip(slopes, self.lo[k], self.hi[k])
        return beta, rate

    def restricted(self, kept: Array, beta: Array) -> "Smoothed":
        """The problem in which the other terms keep these multipliers."""
        others = beta.copy()
        others[kept] = 0
        rows = {name: take_rows(getattr(self, name), kept) for name in ("features", "E", "lo", "hi", "gain")}
        return replace(self, **rows, price=self.price - self.pull(others))

    def _hessian(self, rate: Array) -> Array:
        band, size, X = np.flatnonzero(rate > 0), len(self.price), self.features
        H = np.zeros((size, size))
        if is_sparse(X):
            sparse_normal_matrix(X.indptr, X.indices, X.data, self.E, band, rate[band], H)
        else:
            for start in range(0, len(band), 2048):
                k = band[start : start + 2048]
                rows = np.concatenate([X.take(k, axis=0), self.E.take(k, axis=0)], axis=1)
                rows *= np.sqrt(rate[k, None])
                H += rows.T @ rows
        return H

    def direction(self, gradient: Array, rate: Array, damping: Array, run: Run) -> Array | None:
        if self.width > _WIDEST_FACTORED or (self.width > 4 * len(rate) > 0 and self.width > 300):
            return self._iterated_direction(gradient, rate, damping, run)
        run.work += np.count_nonzero(rate) * len(gradient) ** 2 / 30
        H = self._hessian(rate)
        diagonal = H.diagonal() + damping
        for jitter in (1e-14, 1e-11, 1e-8):
            H.flat[:: len(H) + 1] = diagonal * (1 + jitter)
            _, step, failed = dposv(H.T, -gradient)
            if not failed and np.isfinite(step).all():
                return step
        return None

    def _iterated_direction(self, gradient: Array, rate: Array, damping: Array, run: Run) -> Array:
        """Conjugate gradients, for a Hessian that is too wide to form."""
        from scipy.sparse.linalg import LinearOperator, cg

        band = np.flatnonzero(rate)
        rows, rate = replace(self, features=self.features[band], E=self.E[band]), rate[band]

        def times_hessian(z: Array) -> Array:
            check_stop()
            run.work += rows.features.size + 2e4
            return damping * z + rows.pull(rate * rows.times(z))

        hessian = LinearOperator((len(gradient),) * 2, times_hessian, dtype=float)
        return cg(hessian, -gradient, rtol=1e-8 if self.curve is None else 1e-3, maxiter=500)[0]

    def line_search(self, z: Array, step: Array, c: Array, change: Array, slope: float) -> float:
        """Where the slope along ``step`` has nearly vanished, by safeguarded Newton steps."""
        w, dw, k = z[: self.width], step[: self.width], slice(self.smooth, None)
        base, bend = w @ dw + self.price @ step, dw @ dw
        low, high, length = 0.0, np.inf, 1.0
        for _ in range(60):
            first, second = along(c[k], change[k], length, self.gain[k], self.lo[k], self.hi[k])
            if self.curve is not None:
                moved = change[: self.smooth]
                slopes, rates = self.curve.derivatives(c[: self.smooth] + length * moved)
                first, second = first + slopes @ moved, second + rates @ moved**2
            first, second = first + base + length * bend, second + bend
            if abs(first) <= (0.02 if self.curve is None else 0.3) * -slope:
                return length
            low, high = (length, high) if first < 0 else (low, length)
            length = length - first / second if second > 0 else np.inf
            if not low < length < high or (self.curve is not None and high < np.inf):
                length = (low + high) / 2 if high < np.inf else 4 * low
        return low

    def gradient(self, z: Array, pull: Array) -> Array:
        gradient = self.price - pull
        gradient[: self.width] += z[: self.width]
        return gradient

    def descend(self, z: Array, c: Array, damping: Array, enough: float, steps: int, run: Run) -> bool:
        """Take Newton steps on z and c in place. True once a step would gain no more than ``enough``."""
        last, (beta, rate) = np.inf, self.response(c)
        pull = self.pull(beta)
        for _ in range(steps):
            if run.limit_reached:
                break
            gradient = self.gradient(z, pull)
            step = self.direction(gradient, rate, damping, run)
            if step is None or not (slope := float(gradient @ step)) < 0:
                return True
            change = -self.times(step)
            length = self.line_search(z, step, c, change, slope)
            z += length * step
            c += length * change
            (before, rates), (beta, rate) = (beta, rate), self.response(c)
            pull += self.pull(beta - before)
            run.iterations += 1
            run.work += self.features.size + 20 * len(c) + 5e4
            if self.curve is not None:  # differenced slopes end in noise, which no step reduces
                if -slope <= 1e-7 * enough or last / 4 < -slope <= 1e3 * enough:
                    return True
                last = -slope
            elif -slope * max(length, 1) <= enough or (abs(length - 1) < 1e-3 and np.array_equal(rate, rates)):
                return True
            if not length:
                return True
        return False
