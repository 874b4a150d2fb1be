"""Constraints and extra costs: functions of the view ``v``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import NotConvexError
from .arrays import Expression, as_floats, as_matrix, dense
from .penalties import checked_cost
from .value import UserFunction, Value, check_number


class BaseConstraint(Value):
    def build(self, v: Any) -> list[Any]:
        """The cvxpy constraints on the view."""
        raise NotImplementedError


class Constraint(UserFunction, BaseConstraint):
    """A function of the view that returns a cvxpy constraint, or a list of them.

    >>> fair = Constraint(lambda v, bound: cp.abs(v.data["z"] @ v.f) <= bound, bound=0.1)
    """

    def build(self, v: Any) -> list[Any]:
        import cvxpy as cp

        result = self.tree(v)
        constraints = result if isinstance(result, list) else [result]
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint):
                raise ValueError(
                    f"{self!r} returned a {type(constraint).__name__}, not a cvxpy constraint. "
                    "Compare an expression of v with <=, >= or ==."
                )
            if not constraint.is_dcp():
                raise NotConvexError(
                    f"{self!r} is not convex by cvxpy's DCP rules. "
                    "Write it as convex <= concave, or as affine == affine."
                )
        return constraints


class Cost(UserFunction):
    """An ``extra_cost`` with named parameters: a convex scalar function of the view."""

    def expression(self, v: Any) -> Expression:
        return checked_cost(self, self.tree(v))


@dataclass(frozen=True, eq=False, repr=False)
class CovarianceFairness(BaseConstraint):
    """|cov(z, f)| <= bound over the weighted training rows, for each column z of ``data[attribute]``."""

    attribute: str = "z"
    bound: float = 0.0

    def __post_init__(self) -> None:
        check_number("bound", self.bound, 0, closed="[)")

    def build(self, v: Any) -> list[Any]:
        import cvxpy as cp

        z = as_floats(v.data[self.attribute], f"data[{self.attribute!r}]")
        if len(z) != len(v.weights):
            raise ValueError(f"data[{self.attribute!r}] has {len(z)} rows, but X has {len(v.weights)}.")
        share = v.weights / v.weights.sum()
        return [cp.abs(((z - share @ z).T * share) @ v.f) <= self.bound]


@dataclass(frozen=True, eq=False, repr=False)
class Monotonic(BaseConstraint):
    """f does not fall (or rise, if ``increasing`` is False) as ``feature`` grows.

    With the linear kernel this holds everywhere. With another it is imposed between each row of X, or of
    ``data[at]``, and that row moved by ``step``: by default a tenth of the feature's range.
    """

    feature: int
    increasing: bool = True
    step: float | None = None
    at: str | None = None

    def __post_init__(self) -> None:
        if self.step is not None:
            check_number("step", self.step, 0)

    def build(self, v: Any) -> list[Any]:
        _check_feature(self.feature, v)
        sign = 1 if self.increasing else -1
        if v.linear:
            return [-sign * v.w[self.feature] <= 0]
        rows = v.X[v.weights > 0] if self.at is None else as_matrix(v.data[self.at], f"data[{self.at!r}]")
        moved = dense(rows).copy()
        moved[:, self.feature] += self.step or np.ptp(moved[:, self.feature]) / 10 or 1.0
        return [sign * (v.at(rows) - v.at(moved)) <= 0]


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientSigns(BaseConstraint):
    """signs[j] w[j] >= 0. ``signs`` is 1, -1 or 0 (free) for each feature, or a dict by feature."""

    signs: Any

    def __post_init__(self) -> None:
        signs = dict(self.signs) if isinstance(self.signs, dict) else tuple(np.ravel(self.signs).tolist())
        if not set(signs.values() if isinstance(signs, dict) else signs) <= {-1, 0, 1}:
            raise ValueError(f"signs must each be 1, -1 or 0, but are {self.signs!r}.")
        object.__setattr__(self, "signs", signs)

    def build(self, v: Any) -> list[Any]:
        import cvxpy as cp

        if not isinstance(self.signs, dict) and len(self.signs) != v.w.size:
            raise ValueError(f"signs has {len(self.signs)} entries, but X has {v.w.size} features.")
        pairs = self.signs.items() if isinstance(self.signs, dict) else enumerate(self.signs)
        signs = {_check_feature(feature, v): sign for feature, sign in pairs if sign}
        return [cp.multiply(-np.array([*signs.values()]), v.w[np.array([*signs])]) <= 0] if signs else []


def _check_feature(feature: Any, v: Any) -> int:
    if not isinstance(feature, int | np.integer) or not 0 <= feature < v.X.shape[1]:
        raise ValueError(f"feature must be a column of X, from 0 to {v.X.shape[1] - 1}, but is {feature!r}.")
    return int(feature)
