"""The ready-made losses of a margin m = y f(x) or a residual r = y - f(x)."""

from dataclasses import dataclass
from typing import Any

from .arrays import Array, Expression
from .losses import CLASSIFICATION, REGRESSION, ScalarLoss
from .value import check_number


@dataclass(frozen=True, eq=False, repr=False)
class Hinge(ScalarLoss):
    """max(0, 1 - m)"""

    task = CLASSIFICATION

    def formula(self, m: Any, op: Any) -> Any:
        return op.pos(1 - m)

    def slack_form(self, v: Any, rows: Array, hard: bool) -> tuple[Expression, dict[str, Any]]:
        import cvxpy as cp

        margins = cp.multiply(v.y, v.f) if len(rows) == len(v.y) else cp.multiply(v.y[rows], v.f[rows])
        if hard:
            return None, {"margin": margins >= 1}
        xi = cp.Variable(len(rows), name="xi")
        return xi, {"margin": margins >= 1 - xi, "slack": xi >= 0}


@dataclass(frozen=True, eq=False, repr=False)
class SquaredHinge(ScalarLoss):
    """max(0, 1 - m)^2"""

    task = CLASSIFICATION

    def formula(self, m: Any, op: Any) -> Any:
        return op.square(op.pos(1 - m))


@dataclass(frozen=True, eq=False, repr=False)
class HuberHinge(ScalarLoss):
    """With s = max(0, 1 - m): s^2 / (2 width) up to s = width, then s - width / 2."""

    width: float = 0.5
    task = CLASSIFICATION

    def __post_init__(self) -> None:
        check_number("width", self.width, 0)

    def formula(self, m: Any, op: Any) -> Any:
        return op.huber(op.pos(1 - m), self.width) / (2 * self.width)


@dataclass(frozen=True, eq=False, repr=False)
class Pinball(ScalarLoss):
    """max(1 - m, tau (m - 1)), for tau >= 0."""

    tau: float = 0.5
    task = CLASSIFICATION

    def __post_init__(self) -> None:
        check_number("tau", self.tau, 0, closed="[)")

    def formula(self, m: Any, op: Any) -> Any:
        return op.maximum(1 - m, self.tau * (m - 1))


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(ScalarLoss):
    """(1 - m)^2"""

    task = CLASSIFICATION

    def formula(self, m: Any, op: Any) -> Any:
        return op.square(1 - m)


@dataclass(frozen=True, eq=False, repr=False)
class Logistic(ScalarLoss):
    """log(1 + exp(-m))"""

    task = CLASSIFICATION
    profile = None

    def formula(self, m: Any, op: Any) -> Any:
        return op.logistic(-m)


@dataclass(frozen=True, eq=False, repr=False)
class Exponential(ScalarLoss):
    """exp(-m)"""

    task = CLASSIFICATION
    profile = None

    def formula(self, m: Any, op: Any) -> Any:
        return op.exp(-m)


@dataclass(frozen=True, eq=False, repr=False)
class EpsilonInsensitive(ScalarLoss):
    """max(0, |r| - epsilon)"""

    epsilon: float = 0.1
    task = REGRESSION

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, 0, closed="[)")

    def formula(self, r: Any, op: Any) -> Any:
        return op.pos(op.abs(r) - self.epsilon)


@dataclass(frozen=True, eq=False, repr=False)
class Quantile(ScalarLoss):
    """max(q r, (q - 1) r), for 0 < q < 1."""

    q: float = 0.5
    task = REGRESSION

    def __post_init__(self) -> None:
        check_number("q", self.q, 0, 1)

    def formula(self, r: Any, op: Any) -> Any:
        return op.maximum(self.q * r, self.q * r - r)  # q - 1 would be rounded


@dataclass(frozen=True, eq=False, repr=False)
class Huber(ScalarLoss):
    """r^2 / 2 up to |r| = width, then width (|r| - width / 2)."""

    width: float = 1.0
    task = REGRESSION

    def __post_init__(self) -> None:
        check_number("width", self.width, 0)

    def formula(self, r: Any, op: Any) -> Any:
        return op.huber(r, self.width) / 2
