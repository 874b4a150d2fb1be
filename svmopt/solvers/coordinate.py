"""Dual coordinate descent, for many sparse features.

The equalities E'beta = r enter as an augmented Lagrangian: u acts as the weight of one more feature, and
its centre moves after every sweep.
"""

import numpy as np
from scipy.sparse import csr_array

from ..canonical.box_qp import BoxQP, Point
from ..canonical.compiled import compiled
from ..model.arrays import Array
from .method import Method
from .run import Run
from .start import nudge

_OVERSHOOT = 1.5  # as in successive over-relaxation
_AIM = 0.6  # of the tolerance


@compiled
def _sweep(
    starts: Array, features: Array, values: Array, point: Array, table: Array, E: Array, stiffness: Array,
    order: Array, seed: int, press: float, beta: Array, w: Array, u: Array, missing: Array,
) -> tuple[int, float, float, float, float]:  # fmt: skip
    """Step on each term of ``order``, shuffled, and drop from it those that press on a bound by ``press``.

    Returns how many are left, the gap, the worst violation, the dual's gain, and the entries read.
    """
    state = np.uint64(seed)
    for i in range(len(order) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    left, gap, worst, gain, read = 0, 0.0, 0.0, 0.0, 0.0
    for k in order:
        t, shift, lo, hi, d, curvature, price = table[k]
        first, last = np.uint64(starts[point[k]]), np.uint64(starts[point[k] + 1])
        s = t + shift - d * beta[k]
        for p in range(first, last):
            s -= values[p] * w[np.uint64(features[p])]
        for column in range(len(u)):
            s -= E[k, column] * u[column]
        read += last - first
        gap += min(hi - beta[k] if s > shift else beta[k] - lo, price) * abs(s - shift)
        if (beta[k] == lo and s < -press) or (beta[k] == hi and s > press):
            continue
        order[left] = k
        left += 1
        new = min(max(beta[k] + s / curvature, lo), hi)
        step = new - beta[k]
        if step:
            beta[k], worst, gain = new, max(worst, abs(s)), gain + step * (s - curvature * step / 2)
            for p in range(first, last):
                w[np.uint64(features[p])] += step * values[p]
            for column in range(len(u)):
                u[column] += stiffness[column] * step * E[k, column]
                missing[column] -= step * E[k, column]
    return left, gap, worst, gain, read


class CoordinateDescent(Method):
    impatient = True

    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.aim, self.patience = _AIM * run.tol, 300 * qp.space.features.size + 1e7
        self.X, lengths = csr_array(qp.space.features), qp.space.diagonal[qp.point]
        # Where u has a price it must travel far, and overshooting then makes it oscillate.
        share, overshoot = (0.1, 1.0) if qp.r.any() else (0.01, _OVERSHOOT)
        self.stiffness = share * (lengths.mean() or 1) / np.maximum((qp.E**2).mean(axis=0), 1e-300)
        curvature = np.maximum(lengths + qp.d + qp.E**2 @ self.stiffness, 1e-300) / overshoot
        self.table = np.column_stack([qp.t, 0 * qp.t, qp.lo, qp.hi, qp.d, curvature, np.full(len(qp.t), np.inf)])

    def __call__(self, start: Point) -> Point:
        qp, run, X, table = self.qp, self.run, self.X, self.table
        beta, u, w, missing = (start.beta.copy(), start.u.copy(), qp.vector(start.beta), qp.imbalance(start.beta)[0])
        order, press, deadline = np.arange(len(beta)), np.inf, run.work + self.patience
        unbounded, aimed, recheck = np.flatnonzero(np.isinf(qp.hi - qp.lo)), False, 0.03
        size, self.converged = abs(qp.t @ beta - w @ w / 2 + qp.constant), False

        def snapshot() -> Point:
            return Point(beta.copy(), u.copy(), w.copy())

        while run.work < deadline and not run.limit_reached:
            whole = len(order) == len(beta)
            if len(unbounded):
                table[unbounded, 6] = np.abs(beta).max() or 1 / table[:, 5].mean()
            state = order, run.iterations + 1, press, beta, w, u, missing
            left, gap, worst, gain, read = _sweep(
                X.indptr, X.indices, X.data, qp.point, table, qp.E, self.stiffness, *state
            )
            u -= self.stiffness * missing
            run.iterations, run.work = run.iterations + 1, run.work + 2 * read + 20 * len(order) + 2e4
            order, press, size = order[:left], worst or np.inf, size + gain
            if whole:
                size = abs(beta @ (qp.t - qp.d * beta / 2) - w @ w / 2 + qp.constant)
            relative = (gap + 3 * np.abs(missing) @ (1 + np.abs(u))) / size if size else np.inf if gap else 0.0
            run.report("coordinate", relative, snapshot)
            if relative <= self.aim and (whole or recheck < self.aim):
                self.converged, self.aim = True, self.aim / 2
                break
            if relative <= max(recheck, self.aim) and not whole:
                order, recheck = np.arange(len(beta)), min(recheck, relative) / 300
                if not aimed and relative < 1e-3:
                    table[:, 1], aimed = nudge(qp, beta, 0.3 * self.aim * size), True
        self.patience *= 2
        return Point(beta, u, w)
