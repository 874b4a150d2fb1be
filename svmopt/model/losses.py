"""The three ways to declare a loss: of the margin, of the residual, or of the whole model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..errors import NotConvexError
from . import piecewise, trees
from .arrays import Array, Expression
from .piecewise import Piecewise
from .row_profiles import row_profiles
from .terms import Terms, decompose, join, tabulate
from .value import UserFunction, Value

CLASSIFICATION, REGRESSION, NOVELTY = "classification", "regression", "novelty"


@dataclass(frozen=True)
class Rows:
    """The samples with a positive weight, as a loss sees them."""

    index: Array
    y: Array  # +1 or -1, or the regression targets less ``shift``
    weights: Array
    C: float
    shift: float
    intercept: bool
    squared_norms: Callable[[], Array]  # k(x_i, x_i), computed on demand

    @property
    def cost(self) -> Array:
        return self.C * self.weights


class Statement(NamedTuple):
    """For ``explain``: a loss with a variable of its own, and its part of the dual, in the textbook's symbols."""

    primal: str  # {size} stands for the penalty
    symbols: str
    gain: str
    bounds: tuple[str, ...]
    slackness: tuple[str, ...]


class BaseLoss(Value):
    """What the rest of svmopt asks of a loss."""

    task: ClassVar[str | None] = None  # None: read it from y
    reads_view: ClassVar[bool] = False  # whether the loss needs more than y and f
    owns_intercept: ClassVar[bool] = False  # whether b stands for a variable of the loss
    measures_distance: ClassVar[bool] = False  # whether the decision is a distance from the centre w
    statement: ClassVar[Statement | None] = None

    def expression(self, v: Any) -> Expression:
        """The loss of each row, as a cvxpy expression of the view."""
        raise NotImplementedError

    def slack_form(self, v: Any, rows: Array, hard: bool) -> tuple[Expression, dict[str, Any]] | None:
        """The rows' losses and named constraints, for a loss that textbooks write with slack variables."""
        return None

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms | None:
        """The loss as box-QP terms, or None if it is not piecewise linear-quadratic."""
        return None

    def curve(self, rows: Rows) -> tuple[Callable[[Array], Array], Array, Array] | None:
        """(loss, direction, origin) if row i loses loss(direction_i (f_i - origin_i)), finite everywhere."""
        return None

    def slack(self, y: Array, f: Array, variables: dict[str, Any], task: str) -> Array:
        """How far each row falls short of its target."""
        return np.abs(y - f) if task == REGRESSION else np.maximum(1 - y * f, 0)

    def named_variables(self, free: dict[str, Any], norm: float) -> dict[str, Any]:
        """``Solution.variables``, from the problem's free variables and |w|."""
        return {name: value for name, value in free.items() if name != "b"}


class ScalarLoss(BaseLoss):
    """One function of one number a row: the margin y f in classification, the residual y - f otherwise."""

    def formula(self, x: Any, op: Any) -> Any:
        """The loss at x. ``op`` is cvxpy, or the exact algebra that has the same atoms."""
        raise NotImplementedError

    @cached_property
    def profile(self) -> Piecewise | None:
        """The loss as an exact piecewise quadratic, if it is one."""
        return _exact_profile(self)

    def of(self, x: Expression) -> Expression:
        import cvxpy as cp

        return self.formula(x, cp)

    def values(self, x: Any) -> Array:
        """The loss at each number in x."""
        import cvxpy as cp

        with np.errstate(all="ignore"):
            return np.asarray(self.of(cp.Constant(np.ravel(x).astype(float))).value).reshape(np.shape(x))

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        return self.of(cp.multiply(v.y, v.f) if self.task == CLASSIFICATION else v.y - v.f)

    def _argument(self, rows: Rows) -> tuple[Array, Array]:
        if self.task == CLASSIFICATION:
            return rows.y, np.zeros(len(rows.y))
        return -np.ones(len(rows.y)), rows.y

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms | None:
        if self.profile is None:
            return None
        return tabulate(self.profile, rows.index, *self._argument(rows), rows.cost)

    def curve(self, rows: Rows) -> tuple[Callable[[Array], Array], Array, Array] | None:
        import cvxpy as cp

        x = cp.Variable(2)
        tree = self.of(x)
        usable = trees.is_elementwise(tree, x) and not trees.domain(tree)
        return (self.values, *self._argument(rows)) if usable else None

    def slack(self, y: Array, f: Array, variables: dict[str, Any], task: str) -> Array:
        if task == CLASSIFICATION or self.profile is None:
            return super().slack(y, f, variables, task)
        edges = [float(term.t) for term in decompose(self.profile)[0][:2] if 0 in (term.lo, term.hi)] or [0.0]
        return np.abs(y - f - np.clip(y - f, min(edges), max(edges)))  # the distance from the free tube


@lru_cache(maxsize=256)  # exact algebra would cost a small fit a tenth of its time
def _exact_profile(loss: ScalarLoss) -> Piecewise:
    return loss.formula(piecewise.IDENTITY, piecewise)


class _UserScalarLoss(UserFunction, ScalarLoss):
    def __init__(self, function: Callable[..., Any], /, **parameters: Any) -> None:
        import cvxpy as cp

        super().__init__(function, **parameters)
        x = cp.Variable(7, name="m" if self.task == CLASSIFICATION else "r")
        try:
            tree = self.of(x)
        except Exception as error:
            raise ValueError(
                f"{self!r} failed on a cvxpy vector: {error}\nWrite it with cvxpy atoms (cp.pos, cp.maximum, "
                "cp.exp). For values that differ by row, use Loss(lambda v: ...) with data=."
            ) from error
        check_row_loss(self, tree, x)
        if any(other is not x for other in tree.variables()):
            raise ValueError(f"{self!r} makes its own variables. Use Loss(lambda v: ...) and v.variable.")
        found = row_profiles(tree, x)
        same = found is not None and len(found.profiles) == 1 and not found.origin.any()
        self.__dict__["profile"] = found.profiles[0] if found and same else None

    def formula(self, x: Any, op: Any) -> Any:
        return self.tree(x)


class MarginLoss(_UserScalarLoss):
    """A classification loss: a convex cvxpy expression of the margins m = y f(x).

    >>> pinball = MarginLoss(lambda m, tau: cp.maximum(1 - m, tau * (m - 1)), tau=0.3)
    """

    task = CLASSIFICATION


class ResidualLoss(_UserScalarLoss):
    """A regression loss: a convex cvxpy expression of the residuals r = y - f(x)."""

    task = REGRESSION


class Loss(UserFunction, BaseLoss):
    """Any convex loss: a cvxpy expression of the view ``v``, with one value a row.

    Two distinct values of y make it a classification and more a regression, unless ``task`` says which.
    """

    reads_view = True

    def __init__(self, function: Callable[..., Any], /, task: str | None = None, **parameters: Any) -> None:
        if task not in (None, CLASSIFICATION, REGRESSION):
            raise ValueError(f"task must be {CLASSIFICATION!r} or {REGRESSION!r}, but is {task!r}.")
        super().__init__(function, **parameters)
        self.__dict__["task"] = task

    def _rebuild(self, parameters: dict[str, Any]) -> Self:
        return type(self)(self.function, self.task, **parameters)

    def _identity(self) -> Any:
        return super()._identity(), self.task

    def expression(self, v: Any) -> Expression:
        return self.tree(v)

    def terms(self, rows: Rows, view: Callable[[], Any]) -> Terms | None:
        survey = view()
        found = row_profiles(survey.loss, survey.view.f)
        if found is None:
            return None
        profiles, pattern, origin = found
        order = np.argsort(pattern[rows.index], kind="stable")
        tables, cost = [], rows.cost
        for group in np.split(order, np.flatnonzero(np.diff(pattern[rows.index[order]])) + 1):
            profile, ones = profiles[pattern[rows.index[group[0]]]], np.ones(len(group))
            tables.append(
                tabulate(profile, rows.index[group], ones, origin[rows.index[group]] - rows.shift, cost[group])
            )
        return join(tables)


@dataclass(frozen=True, eq=False, repr=False)
class NoLoss(BaseLoss):
    """``loss=None``: the constraints and the extra cost say everything."""

    reads_view = True

    def expression(self, v: Any) -> Expression:
        import cvxpy as cp

        return cp.Constant(np.zeros(v.f.shape))


def check_row_loss(loss: BaseLoss, tree: Any, x: Expression) -> None:
    """Refuse a loss that is not one convex value a row, each from that row's entry of x."""
    import cvxpy as cp

    advice = "Give one value a row, unsummed. Put a cost that couples samples in extra_cost=."
    if not isinstance(tree, cp.Expression):
        raise ValueError(f"{loss!r} returned a {type(tree).__name__}, not a cvxpy expression.")
    if tree.shape != x.shape:
        raise ValueError(f"{loss!r} couples samples: it gave shape {tree.shape} for {x.size} rows. {advice}")
    if not tree.is_convex():
        raise NotConvexError(
            f"{loss!r} is not convex by cvxpy's DCP rules. If it is convex, rewrite it with atoms that show "
            "it (cp.square(m), not m * m). If not, solve a sequence of convex problems instead."
        )
    if not trees.is_elementwise(tree, x) and _couples(tree, x):
        raise ValueError(f"{loss!r} couples samples: one row's loss depends on another row. {advice}")


def _couples(tree: Expression, x: Expression) -> bool:
    random = np.random.default_rng(0)
    for variable in tree.variables():
        variable.value = variable.project(random.uniform(0.1, 0.9, variable.shape))
    with np.errstate(all="ignore"):
        for _ in range(8):
            x.value = random.normal(size=x.size)
            before, moved = tree.value, random.random(x.size) < 0.5
            x.value = x.value + moved * random.normal(scale=3, size=x.size)
            if not np.allclose(tree.value[~moved], before[~moved], rtol=1e-12, atol=0, equal_nan=True):
                return True
    return False
