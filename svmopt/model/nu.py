"""Losses with a free variable of their own, in the textbook scale. W is the total sample weight."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InfeasibleNuError
from . import piecewise
from .arrays import EPS, Array, Expression, like
from .losses import CLASSIFICATION, NOVELTY, REGRESSION, BaseLoss, Rows, Statement
from .terms import Terms, join, tabulate
from .value import check_number

_SHORTFALL = piecewise.pos(-piecewise.IDENTITY)
_SHARES = "s_i = weight_i / sum_j weight_j"


def _by_case(left: str, right: str, most: str, alpha: str = "alpha_i") -> tuple[str, ...]:
    cases = {">=": f"{alpha} = 0", "<=": f"{alpha} = {most}", "=": f"0 < {alpha} < {most}"}
    return tuple(f"{left} {relation} {right}  if {case}" for relation, case in cases.items())


@dataclass(frozen=True, eq=False, repr=False)
class _NuLoss(BaseLoss):
    nu: float = 0.5

    def __post_init__(self) -> None:
        check_number("nu", self.nu, 0, 1, "(]")

    def _shortfalls(self, rows: Rows, direction: Array, origin: Array, total: float) -> Terms:
        """Terms for max(0, direction (origin - f)), whose costs add up to ``total``."""
        if math.isinf(rows.C):
            raise ValueError(f"{self!r} has no hard-margin form. Use a finite C.")
        return tabulate(_SHORTFALL, rows.index, direction, origin, total * rows.weights / rows.weights.sum())


class NuHinge(_NuLoss):
    """nu-SVC: (max(0, rho - m) - nu rho) / W."""

    task = CLASSIFICATION
    statement = Statement(
        "{size} + C (sum_i s_i max(0, rho - y_i f_i) - nu rho)", _SHARES, "0",
        ("0 <= alpha_i <= C s_i", "sum_i alpha_i = C nu"), _by_case("y_i f_i", "rho", "C s_i"),
    )  # fmt: skip

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        rho = v.variable("rho")
        return (cp.pos(rho - cp.multiply(v.y, v.f)) - self.nu * rho) / v.weights.sum()

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms:
        largest = 2 * min(rows.weights[rows.y == side].sum() for side in (1, -1)) / rows.weights.sum()
        if rows.intercept and self.nu > largest * (1 + 4 * EPS):
            raise InfeasibleNuError(
                f"nu={self.nu:g} is infeasible: the largest feasible nu is {float(largest):.10g}, "
                "twice the smaller class's share of the weight."
            )
        table = self._shortfalls(rows, rows.y, np.zeros(len(rows.y)), rows.C)
        return replace(
            table, columns=table.columns | {"rho": -rows.y}, prices={"rho": -like(rows.weights, self.nu) * rows.C}
        )

    def slack(self, y: Array, f: Array, variables: dict[str, Any], task: str) -> Array:
        return np.maximum(variables["rho"] - y * f, 0)


class NuEpsilonInsensitive(_NuLoss):
    """nu-SVR: (max(0, |r| - epsilon) + nu epsilon) / W."""

    task = REGRESSION
    statement = Statement(
        "{size} + C (sum_i s_i max(0, |y_i - f_i| - epsilon) + nu epsilon)", _SHARES, "sum_i y_i alpha_i",
        ("|alpha_i| <= C s_i", "sum_i |alpha_i| <= C nu"), _by_case("epsilon", "|y_i - f_i|", "C s_i", "|alpha_i|"),
    )  # fmt: skip

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        epsilon = v.variable("epsilon")
        return (cp.pos(cp.abs(v.y - v.f) - epsilon) + self.nu * epsilon) / v.weights.sum()

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms:
        # Two hinges equal the formula when epsilon >= 0, which nu <= 1 ensures at an optimum.
        table = join([self._shortfalls(rows, np.full(len(rows.y), s), rows.y, rows.C) for s in (1.0, -1.0)])
        columns = table.columns | {"epsilon": table.sign}
        return replace(table, columns=columns, prices={"epsilon": like(rows.weights, self.nu) * rows.C})

    def slack(self, y: Array, f: Array, variables: dict[str, Any], task: str) -> Array:
        return np.maximum(np.abs(y - f) - variables["epsilon"], 0)


class OneClass(_NuLoss):
    """One-class SVM: (max(0, -f) / nu - rho) / W, where f = <w, phi> - rho, so b = -rho."""

    task = NOVELTY
    owns_intercept = True
    statement = Statement(
        "{size} + C (sum_i s_i max(0, -f_i) / nu - rho)", f"rho = -b,  {_SHARES}", "0",
        ("0 <= alpha_i <= C s_i / nu", "sum_i alpha_i = C"), _by_case("f_i", "0", "C s_i / nu"),
    )  # fmt: skip

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        return (cp.pos(-v.f) / self.nu + v.b) / v.weights.sum()

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms:
        ones = np.ones(len(rows.index))
        total = rows.C / like(rows.weights, self.nu)
        return replace(self._shortfalls(rows, ones, 0 * ones, total), prices={"b": rows.C})

    def slack(self, y: Array, f: Array, variables: dict[str, Any], task: str) -> Array:
        return np.maximum(-f, 0)

    def named_variables(self, free: dict[str, Any], norm: float) -> dict[str, Any]:
        return super().named_variables(free, norm) | {"rho": -free["b"]}


class SVDD(OneClass):
    """The smallest ball: minimise R^2 + sum_i weight_i max(0, |phi_i - w|^2 - R^2) / (nu W).

    With b = (R^2 - |w|^2) / 2 this is twice a one-class problem whose rows aim at f = k(x, x) / 2.
    The decision function is R^2 - |phi - w|^2. C only scales the objective.
    """

    measures_distance = True
    statement = Statement(
        "C (R^2 + sum_i s_i max(0, |w - phi_i|^2 - R^2) / nu)", f"R^2 = 2 b + |w|^2,  {_SHARES}",
        "sum_i alpha_i <phi_i, phi_i>", ("0 <= alpha_i <= s_i / nu", "sum_i alpha_i = 1"),
        _by_case("R^2", "|w - phi_i|^2", "s_i / nu"),
    )  # fmt: skip

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        return (cp.pos(v.squared_norms / 2 - v.f) / self.nu + v.b) / v.weights.sum()

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms:
        return replace(super().terms(rows, view), t=rows.squared_norms() / 2)

    def named_variables(self, free: dict[str, Any], norm: float) -> dict[str, Any]:
        radius = math.sqrt(max(2 * free["b"] + norm**2, 0))
        return BaseLoss.named_variables(self, free, norm) | {"radius": radius}
