"""A convex loss known only by its values: its slopes, and bounds on its conjugate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..model.arrays import EPS, Array


@dataclass(frozen=True, eq=False)
class Curve:
    """cost_k(s) = weight_k loss(-direction_k s)"""

    loss: Callable[[Array], Array]
    direction: Array
    weight: Array

    def take(self, terms: Array) -> "Curve":
        return replace(self, direction=self.direction[terms], weight=self.weight[terms])

    def cost(self, s: Array) -> Array:
        return self.weight * self.loss(-self.direction * s)

    def slope_range(self) -> tuple[Array, Array]:
        """Bounds within which the conjugate is finite: slopes of far secants, drawn in by their rounding."""
        far = 2.0**40
        values = self.loss(far * np.array([-2.0, -1.0, 1.0, 2.0]))
        with np.errstate(invalid="ignore"):
            left, right = np.nan_to_num(values[[0, 3]] - values[[1, 2]], nan=np.inf, posinf=np.inf) / far
        left, right = (x - 8 * EPS * abs(x) if np.isfinite(x) else x for x in (left, right))
        up, down = np.where(self.direction > 0, left, right), np.where(self.direction > 0, right, left)
        return -self.weight * down, self.weight * up

    def derivatives(self, s: Array) -> tuple[Array, Array]:
        """Slope and curvature by central differences. They guide a solver and prove nothing."""
        h = 2.0**-16 * (1 + np.abs(s))
        below, here, above = self.cost(s + np.array([[-1.0], [0.0], [1.0]]) * h)
        with np.errstate(invalid="ignore", over="ignore"):
            return (above - below) / (2 * h), np.maximum(above - 2 * here + below, 0) / h**2

    def conjugate(self, beta: Array, s: Array) -> Array:
        """An upper bound on -inf g, where g(x) = cost(x) - beta x, or infinity if none is found.

        If g(x) is no larger than g(x - h) and g(x + h), convexity gives inf g >= 2 g(x) - max g(x +- h).
        """
        x, h = s.copy(), 2.0**-18 * (1 + np.abs(s))
        with np.errstate(all="ignore"):
            costs = self.cost(x)
            lowest, floor = costs - beta * x, np.full(len(s), -np.inf)
            enough = 1e-11 * np.abs(costs).mean()
            k = np.flatnonzero(np.isfinite(lowest))
            for _ in range(200):
                if not len(k):
                    break
                sides = x[k] + np.array([[-1.0], [1.0]]) * h[k]
                values = self.take(k).cost(sides) - beta[k] * sides
                bracketed = lowest[k] <= values.min(axis=0)
                noise = 4 * EPS * (np.abs(lowest[k]) + 2 * np.abs(beta[k] * x[k]))
                # Where g falls by less than its rounding, a short step proves nothing about far points.
                rise = values.max(axis=0) - lowest[k]
                level = values.min(axis=0) - lowest[k] <= noise
                blind = bracketed & level & np.isinf(floor[k]) & (h[k] < 1 + np.abs(x[k]))
                bracketed &= ~blind
                floor[k] = np.where(bracketed, np.maximum(floor[k], lowest[k] - rise - noise), floor[k])
                x[k] = np.where(bracketed | blind, x[k], np.where(values[0] < values[1], sides[0], sides[1]))
                lowest[k] = np.fmin(lowest[k], values.min(axis=0))
                h[k] *= np.where(bracketed, 0.25, np.where(np.isinf(floor[k]), 4.0, 1.0))
                k = k[lowest[k] - floor[k] > enough + 4 * noise]
        return -floor
