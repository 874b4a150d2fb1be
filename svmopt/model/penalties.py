"""Penalties on the weight vector."""

from dataclasses import dataclass
from typing import Any

from ..errors import NotConvexError
from . import trees
from .arrays import Expression
from .value import UserFunction, Value, check_number


class BasePenalty(Value):
    def weights(self, features: int) -> tuple[float, float] | None:
        """(a, b) if the penalty is a |w|^2 / 2 + b |w|_1, and otherwise None."""
        raise NotImplementedError

    def expression(self, w: Expression) -> Expression:
        import cvxpy as cp

        quadratic, absolute = self.weights(w.size) or (0, 0)
        parts = [quadratic / 2 * cp.sum_squares(w)] if quadratic else []
        parts += [absolute * cp.norm1(w)] if absolute else []
        return sum(parts[1:], parts[0])


@dataclass(frozen=True, eq=False, repr=False)
class L2(BasePenalty):
    """|w|^2 / 2"""

    def weights(self, features: int) -> tuple[float, float]:
        return 1.0, 0.0


@dataclass(frozen=True, eq=False, repr=False)
class L1(BasePenalty):
    """|w|_1. Needs the linear kernel."""

    def weights(self, features: int) -> tuple[float, float]:
        return 0.0, 1.0


@dataclass(frozen=True, eq=False, repr=False)
class ElasticNet(BasePenalty):
    """l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2. Needs the linear kernel."""

    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        check_number("l1_ratio", self.l1_ratio, 0, 1, "[]")

    def weights(self, features: int) -> tuple[float, float]:
        return 1.0 - self.l1_ratio, float(self.l1_ratio)


@dataclass(frozen=True, eq=False, repr=False)
class NoPenalty(BasePenalty):
    """``penalty=None``: a constraint or an extra cost on ``v.norm`` takes its place, with any kernel."""

    def weights(self, features: int) -> None:
        return None

    def expression(self, w: Expression) -> Expression:
        import cvxpy as cp

        return cp.Constant(0.0)


class Penalty(UserFunction, BasePenalty):
    """Any convex cvxpy expression of w. Needs the linear kernel.

    >>> lasso = Penalty(lambda w: cp.norm1(w))
    """

    def expression(self, w: Expression) -> Expression:
        return checked_cost(self, self.tree(w))

    def weights(self, features: int) -> tuple[float, float] | None:
        import cvxpy as cp

        w = cp.Variable(features)
        found = trees.norm_weights(self.expression(w), w)
        return None if found is None or not found.any() else (float(found[0]), float(found[1]))


def checked_cost(owner: Value, cost: Any) -> Expression:
    """``cost``, if it is one convex number."""
    import cvxpy as cp

    cost = cp.Expression.cast_to_const(cost)
    if cost.size != 1:
        raise ValueError(f"{owner!r} must give one number, but gave shape {cost.shape}. Use cp.sum or a norm.")
    if not cost.is_convex():
        raise NotConvexError(f"{owner!r} is not convex by cvxpy's DCP rules. Rewrite it with convex atoms.")
    return cost if cost.shape == () else cp.sum(cost)
