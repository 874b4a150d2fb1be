"""The box QP's dual as a cvxpy problem."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..canonical.instance import Instance, subtract_row
from ..canonical.spaces import GramFactor
from ..model.arrays import Array, Expression, Matrix, dense, is_sparse
from .size import require_room


class BoxDual:
    """maximise  t'beta - beta'(G + diag(d))beta / 2 + constant,  in the textbook's alpha = sign * beta.

    If ``scaled``, alpha is measured in units of its box and the objective likewise. G is then always
    written through a factor. If ``reusable``, ``load`` can change the table.
    """

    def __init__(self, instance: Instance, scaled: bool = False, reusable: bool = False) -> None:
        require_room(instance, "dual")
        qp = instance.qp
        self.instance, self.scaled, self._parameters = (instance, scaled, dict[str, Any]() if reusable else None)
        self.unit = _typical_multiplier(qp) if scaled else 1.0
        self.alpha = cp.Variable(len(qp.t), name="alpha")
        self.variables, self.constraints = {"alpha": self.alpha}, dict[str, Any]()
        self._lower, self._upper, self._curved = _pattern(qp)
        table = {name: self._constant(name, value) for name, value in self._table(instance).items() if np.size(value)}

        def entries(which: Array) -> Expression:
            return self.alpha if len(which) == self.alpha.size else self.alpha[which]

        if len(self._lower):
            self.constraints["lower"] = entries(self._lower) >= table["lower"]
        if len(self._upper):
            self.constraints["upper"] = entries(self._upper) <= table["upper"]
        self._sizes = np.abs(qp.E).max(axis=0, initial=0) if scaled else np.ones(len(qp.r))
        self._sizes[self._sizes == 0] = 1
        if len(qp.r):
            columns = (qp.sign[:, None] * qp.E / self._sizes).T
            balance = columns[0] @ self.alpha if len(qp.r) == 1 else columns @ self.alpha
            self.constraints["balance"] = balance == table["r"] / (self._sizes[0] if len(qp.r) == 1 else self._sizes)
        value = table["t"] @ self.alpha - self._half_square() + table["constant"]
        if len(self._curved):
            value -= table["d"] @ cp.square(entries(self._curved)) / 2
        self._factor = 1.0 if scaled else qp.factor
        objective = cp.Maximize(value if self._factor == 1 else self._factor * value)
        self.problem = cp.Problem(objective, list(self.constraints.values()))

    def _table(self, instance: Instance) -> dict[str, Any]:
        qp, shift = instance.qp, 0.0 if self.scaled else instance.shift
        ends = qp.sign * np.array([qp.lo, qp.hi]) / self.unit
        return {
            "t": qp.sign * (qp.t + shift * qp.E[:, 0] if shift else qp.t),
            "lower": ends.min(axis=0)[self._lower],
            "upper": ends.max(axis=0)[self._upper],
            "d": self.unit * qp.d[self._curved],
            "r": qp.r[0] / self.unit if len(qp.r) == 1 else qp.r / self.unit,
            "constant": qp.constant / self.unit,
        }

    def _constant(self, name: str, value: Any) -> Any:
        if self._parameters is None:
            return value
        self._parameters[name] = cp.Parameter(np.shape(value), name=name, value=value, nonneg=name == "d")
        return self._parameters[name]

    def _half_square(self) -> Expression:
        """|sum_k beta_k g_k|^2 / 2"""
        qp, self._w = self.instance.qp, None
        if qp.space.features is not None:
            rows = qp.space.features[qp.point]
            if not rows.shape[1]:
                return 0.0
            if not self.scaled and self.instance.centre is not None:  # the textbook's X, not the centred one
                rows = subtract_row(rows, -self.instance.centre, qp.E[:, 0])
        else:
            points, index = np.unique(qp.point, return_inverse=True)
            if not self.scaled:
                G = qp.space.block(qp.point, qp.point) * np.outer(qp.sign, qp.sign)
                return cp.quad_form(self.alpha, cp.psd_wrap((G + G.T) / 2)) / 2
            rows = GramFactor(qp.space, points).features[index]
        columns = _scale_rows(rows, qp.sign).T
        if not self.scaled:
            return cp.sum_squares(columns @ self.alpha) / 2
        # With each feature at unit size the tie is well scaled, and its multiplier is w, found apart from alpha.
        sizes = np.sqrt(dense((columns * columns).mean(axis=1))).ravel()
        sizes[sizes == 0] = 1
        sums = cp.Variable(len(sizes))
        self.constraints["sums"] = _scale_rows(columns, 1 / sizes) @ self.alpha == sums
        self._w = sizes if qp.space.features is not None else None
        return cp.sum_squares(cp.multiply(sizes * self.unit**0.5, sums)) / 2

    def load(self, instance: Instance) -> bool:
        """Take another instance's table, if only the numbers that are parameters differ."""
        old, new = self.instance.qp, instance.qp
        pairs: list[Any] = [(old.point, new.point), (old.sign, new.sign), (old.E, new.E), (old.factor, new.factor)]
        pairs += zip(_pattern(old), _pattern(new), strict=True)
        if self._parameters is None or not all(np.array_equal(*pair) for pair in pairs):
            return False
        if old.space is not new.space and not instance.has_points_of(self.instance):
            return False
        self.instance, table = instance, self._table(instance)
        for name, parameter in self._parameters.items():
            parameter.value = table[name]
        return True

    def point(self) -> Point:
        """What the solver left in alpha and in the multipliers."""
        qp = self.instance.qp
        beta = self.unit * qp.sign * self.alpha.value
        vector = qp.vector(beta) if self._w is None else self.constraints["sums"].dual_value / self._w
        u = np.ravel(self.constraints["balance"].dual_value) / self._sizes / self._factor if len(qp.r) else qp.r
        return Point(beta, u + self._centring(vector), vector)

    def adopt(self, point: Point) -> None:
        """Put a certified point into the variable and the multipliers."""
        qp = self.instance.qp
        self.alpha.value = qp.sign * point.beta
        slope = self._factor * qp.sign * (qp.shortfall(point.vector) - qp.offsets(point.u) - qp.d * point.beta)
        free = self._factor * (point.u - self._centring(point.vector))
        prices = {"lower": np.maximum(-slope, 0)[self._lower], "upper": np.maximum(slope, 0)[self._upper]}
        for name, price in (prices | {"balance": free[0] if len(free) == 1 else free}).items():
            if name in self.constraints:
                self.constraints[name].save_dual_value(price)

    def _centring(self, vector: Array) -> Array:
        """The centred problem's u less this one's."""
        instance, change = self.instance, np.zeros(len(self._sizes))
        if not self.scaled and len(change):
            moved = instance.centre is not None and not instance.w_is_free  # with L1, E stays centred
            change[0] = (instance.centre @ vector if moved else 0.0) - instance.shift
        return change


def _pattern(qp: BoxQP) -> tuple[Array, Array, Array]:
    """The terms whose alpha has a lower bound, an upper bound, and curvature."""
    lower, upper = np.where(qp.sign > 0, qp.lo, qp.hi), np.where(qp.sign > 0, qp.hi, qp.lo)
    return np.flatnonzero(np.isfinite(lower)), np.flatnonzero(np.isfinite(upper)), qp.curved


def _typical_multiplier(qp: BoxQP) -> float:
    widths = np.minimum(qp.hi - qp.lo, np.divide(1, qp.d, out=np.full(len(qp.d), np.inf), where=qp.d > 0))
    finite = widths[np.isfinite(widths) & (widths > 0)]
    return float(np.median(finite)) if len(finite) else 1 / (float(qp.space.diagonal.mean()) or 1.0)


def _scale_rows(X: Matrix, factors: Array) -> Matrix:
    return (X * factors[:, None]).tocsr() if is_sparse(X) else X * factors[:, None]
