"""A primal solver for few features: the augmented Lagrangian method, by semismooth Newton steps.

Each stage smooths every kink over a band of width h around the last multipliers, minimises, and narrows the
band. Only the rows near a band take part in the steps; all rows check the result.
"""

from dataclasses import replace

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..canonical.spaces import LinearSpace
from ..model.arrays import Array, dense, is_sparse, take_rows
from .method import Method
from .run import Run
from .smoothed import Smoothed
from .start import nudge

_AIM = 0.6  # of the tolerance
_NARROWING = 0.3
_STAGES = 30  # a call


class Newton(Method):
    def __init__(self, qp: BoxQP, run: Run) -> None:
        super().__init__(qp, run)
        self.aim, self.band = _AIM * run.tol, 0.0
        features = qp.space.features
        if features is None:
            points, index = np.unique(qp.point, return_inverse=True)
            features = qp.space.factor(points)[index]
        elif len(qp.point) != qp.space.size or (np.diff(qp.point) != 1).any():
            features = features[qp.point]
        if is_sparse(features) and features.nnz > 0.4 * features.shape[0] * features.shape[1]:
            features = dense(features)
        elif is_sparse(features) and not features.has_sorted_indices:
            features = features.sorted_indices()
        price = np.r_[np.zeros(features.shape[1]), qp.r]
        self.whole = Smoothed(features, qp.E, qp.lo, qp.hi, qp.d, price, qp.curve)
        self.softness = _softness(qp)
        self.resumable = self.whole.smooth < len(qp.t)  # with nothing to smooth, one stage is all there is

    def __call__(self, start: Point) -> Point:
        qp, run = self.qp, self.run
        w = start.vector if qp.space.features is not None else start.beta @ self.whole.features
        z, beta = np.r_[w, start.u], start.beta
        if not self.band:
            z, beta, self.band = self._begin(z, beta)
        s, shift, best, idle = qp.t - self.whole.times(z), np.zeros(len(beta)), np.inf, 0
        gap, size = self._gap(z, beta, s)
        for _ in range(_STAGES):
            # The multipliers magnify errors in the residuals, so each stage is solved almost exactly.
            beta, s = self._stage(z, beta, s + shift, 1e-13 * size)
            s -= shift
            gap, size = self._gap(z, beta, s)
            run.report("newton", gap / size if size else 0.0, lambda beta=beta: self._point(z, beta))  # type: ignore[misc]
            best, idle = min(best, gap), 0 if gap < 0.7 * best else idle + 1
            if gap <= self.aim * size or idle > 4 or not self.resumable or run.limit_reached or not np.isfinite(gap):
                break
            self.band *= _NARROWING
            if gap < 1e-3 * size:
                shift = nudge(qp, beta, 0.3 * self.aim * size)
        self.converged, self.aim = gap <= self.aim * size, self.aim / 4
        return self._point(z, beta)

    def _begin(self, z: Array, beta: Array) -> tuple[Array, Array, float]:
        """A model to start from, and a first band. A large problem starts from a sample's rough solution."""
        qp, width = self.qp, len(z)
        s = qp.t - self.whole.times(z)
        spread = float(np.abs(qp.t[: qp.losses]).mean() or np.abs(s[: qp.losses]).mean() or 1)
        if z.any() and not qp.r.any():
            return z, beta, spread * _NARROWING**2
        if qp.losses < 2000 + 40 * width or len(qp.hard) or qp.r.any() or qp.space.features is None:
            return z, beta, 3 * spread
        k = np.r_[np.sort(np.random.default_rng(0).choice(qp.losses, qp.losses // 8, False)), qp.losses : len(s)]
        sample, times = qp.take(k), np.where(k < qp.losses, 8.0, 1.0)
        sample = replace(
            sample, space=LinearSpace(take_rows(self.whole.features, k)), point=np.arange(len(k)),
            lo=sample.lo * times, hi=sample.hi * times, d=sample.d / times,
            curve=sample.curve and replace(sample.curve, weight=8 * sample.curve.weight),
        )  # fmt: skip
        rough = Newton(sample, Run(0.2, time_limit=self.run.seconds_left))
        point = rough(Point(beta[k], z[self.whole.width :], z[: self.whole.width]))
        z = np.r_[point.vector, point.u]
        s, band = qp.t - self.whole.times(z), spread * _NARROWING
        middle = np.where(np.isfinite(qp.hi - qp.lo), qp.lo + np.nan_to_num(qp.hi - qp.lo) / 2, beta)
        return (
            z,
            np.clip(middle + s / (qp.d + band * self.softness), qp.lo, qp.hi) if qp.curve is None else beta,
            band,
        )

    def _stage(self, z: Array, centre: Array, s: Array, enough: float) -> tuple[Array, Array]:
        """Minimise one smoothed problem, moving z. Returns the new multipliers and residuals."""
        qp, run = self.qp, self.run
        sigma = np.maximum(self.band * self.softness - qp.d, 0)
        sigma[: self.whole.smooth] = 0
        q = np.where(qp.d + sigma > 0, qp.d + sigma, 1.0)
        whole = replace(self.whole, gain=1 / q)
        c = s + sigma * centre
        # u has no curvature of its own, so it is lent a little, for the case that no term is in its band.
        lent = 1e-9 * ((qp.E**2).T @ (whole.gain if qp.curve is None else np.ones(len(c)))) / len(c)
        damping = np.r_[np.ones(whole.width), np.where(lent > 0, lent, 1.0)]
        reach = 2 * self.band
        for _ in range(20):
            outside = np.maximum(c - q * qp.hi, q * qp.lo - c) / qp.relative_lengths
            near = np.flatnonzero(outside < reach)
            if len(near) < 4 * len(z) < len(c):
                near = np.flatnonzero(outside <= np.partition(outside, 4 * len(z))[4 * len(z)] + reach)
            if qp.curve is not None or len(near) > 0.6 * len(c) or len(c) < 2000:
                whole.descend(z, c, damping, enough, 100, run)
                break
            beta, trial = whole.response(c)[0], z.copy()
            done = whole.restricted(near, beta).descend(trial, c[near], damping, enough, 30, run)
            step = trial - z
            change = -whole.times(step)
            run.work += 2 * whole.features.size + 40 * len(c)
            missed = whole.response(c + change)[0] - beta
            missed[near] = 0
            error = missed @ change  # at least what the terms set aside add to the objective
            length = 1.0
            if error > enough:
                length, reach = whole.line_search(z, step, c, change, -min(error, 1e3 * enough)), 2 * reach
            z += length * step
            c += length * change
            if (done and error <= enough) or run.limit_reached:
                break
        return whole.response(c)[0], c - sigma * centre

    def _gap(self, z: Array, beta: Array, s: Array) -> tuple[float, float]:
        """The gap as the certificate will find it, roughly, and the objective's size."""
        qp, w = self.qp, z[: self.whole.width]
        costs = qp.cost(s)
        size = abs(w @ w / 2 + costs.sum() + qp.r @ z[len(w) :] + qp.constant)
        k = slice(self.whole.smooth, None)
        gap = abs(costs[k].sum() - beta[k] @ s[k] + (qp.d * beta)[k] @ beta[k] / 2)
        if gap <= 10 * self.aim * size:  # only then is stationarity worth a pass over the data
            on_w, on_u = np.split(self.whole.gradient(z, self.whole.pull(beta)), [len(w)])
            gap += on_w @ on_w / 2 + abs(on_u @ z[len(w) :])
        if len(qp.hard):
            lengths = qp.relative_lengths[qp.hard]
            gap += 2 * (qp.violation(s) / lengths).max() * (np.abs(beta[qp.hard]) @ lengths + size)
        return float(gap), float(size)

    def _point(self, z: Array, beta: Array) -> Point:
        w, u = np.split(z.copy(), [self.whole.width])
        return Point(beta, u, self.qp.vector(beta) if self.qp.space.features is None else w)


def _softness(qp: BoxQP) -> Array:
    """sigma for a band of width 1: a residual's unit over the range that its multiplier may cover."""
    widths, lengths = qp.hi - qp.lo, qp.relative_lengths
    finite = np.isfinite(widths)
    if finite.all():
        return lengths / np.where(widths > 0, widths, 1)
    scales = np.where(finite, widths, np.divide(1, qp.d, out=np.zeros(len(widths)), where=qp.d > 0))
    total = scales[: qp.losses].sum() if qp.curve is None else qp.curve.weight.sum()
    total = total or 100 / (qp.space.diagonal[qp.point].mean() or 1)
    softness = lengths / np.where(finite & (widths > 0), widths, total / lengths)
    return np.where(finite | (qp.d == 0), softness, 0)
