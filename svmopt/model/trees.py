"""Reading cvxpy expression trees. Structure decides what an expression is; its values never do."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import NotConvexError
from . import piecewise
from .arrays import EPS, Array, Expression, dense
from .piecewise import NotPiecewiseError, Piecewise

SHAPE_ONLY = {"Promote", "broadcast_to"}
_ARITHMETIC = {"AddExpression", "NegExpression", "multiply", "DivExpression"}
BY_ENTRY = SHAPE_ONLY | _ARITHMETIC | {"Elementwise"}


def kinds(node: Expression) -> set[str]:
    """The names of the node's class and of its bases."""
    return {base.__name__ for base in type(node).__mro__}


def is_fixed(node: Expression) -> bool:
    # cvxpy's is_constant() is also true of 0 * x, which has no value.
    return not node.variables()


def fixed_value(node: Expression) -> Array:
    if node.value is None:
        raise ValueError(f"{node} has no value. Pass plain numbers as named parameters.")
    return np.asarray(dense(node.value), dtype=float)


def is_elementwise(node: Expression, variable: Expression) -> bool:
    """Whether entry i of ``node`` is, by construction, a function of entry i of ``variable`` alone."""
    if node is variable or is_fixed(node):
        return True
    known = kinds(node) & BY_ENTRY
    return bool(known) and node.shape == variable.shape and all(is_elementwise(x, variable) for x in node.args)


def constants(node: Expression) -> Iterator[Expression]:
    """The largest subtrees that hold no variable."""
    if is_fixed(node):
        yield node
    else:
        for argument in node.args:
            yield from constants(argument)


def domain(node: Expression) -> list[Any]:
    """The constraints under which the node is finite, less those that its signs already ensure."""
    return [c for c in node.domain if c.variables() and not ("Inequality" in kinds(c) and c.expr.is_nonpos())]


def as_written(node: Any) -> Any:
    """A user's expression, constraint or list, with the exponents given: by default cvxpy rounds them to fractions."""
    if isinstance(node, list | tuple):
        return [as_written(x) for x in node]
    if "indicator" in (kind := kinds(node)):
        raise ValueError("cp.transforms.indicator is not supported. Put its constraints in constraints=.")
    if "FiniteSet" in kind:
        raise NotConvexError("cp.FiniteSet is not convex, so the problem has no tight dual. Relax it to an interval.")
    if getattr(node, "made_outside", False):
        raise ValueError(
            f"The cvxpy variable {node.name()} was made outside the function, and a declaration keeps only copies. "
            'Write v.variable("name", shape) in each function that shares it.'
        )
    if not kind & {"Atom", "Constraint"}:
        return node
    arguments = as_written(node.args)
    if getattr(node, "approx_error", 0) > 4 * EPS:
        return type(node).__base__(*arguments, *node.get_data())  # type: ignore[misc]
    return node if all(map(operator.is_, arguments, node.args)) else node.copy(arguments)


def as_piecewise(node: Expression, numbers: dict[int, float]) -> Piecewise:
    """An elementwise tree as a function of its variable. ``numbers`` gives each of ``constants`` by id."""
    if id(node) in numbers:
        return piecewise.lift(numbers[id(node)])
    kind = kinds(node)
    if "Variable" in kind:
        return piecewise.IDENTITY
    parts = [as_piecewise(argument, numbers) for argument in node.args]
    fixed = [numbers.get(id(argument)) for argument in node.args]
    if kind & SHAPE_ONLY:
        return parts[0]
    if "AddExpression" in kind:
        return sum(parts[1:], parts[0])
    if "NegExpression" in kind:
        return -parts[0]
    if "multiply" in kind and fixed != [None, None]:
        return parts[0] * fixed[1] if fixed[0] is None else parts[1] * fixed[0]
    if "DivExpression" in kind and fixed[1]:
        return parts[0] / fixed[1]
    if "maximum" in kind:
        return piecewise.maximum(*parts)
    if "minimum" in kind:
        return -piecewise.maximum(*(-part for part in parts))
    if "abs" in kind:
        return piecewise.abs(parts[0])
    if kind & {"huber", "HuberAtom"} and is_fixed(node.M):
        return piecewise.huber(parts[0], node.M.value)
    if kind & {"power", "Power"} and float(node.p.value) in (1, 2):
        return parts[0] if node.p.value == 1 else piecewise.square(parts[0])
    raise NotPiecewiseError(type(node).__name__)


def norm_weights(node: Expression, w: Expression) -> Array | None:
    """(a, b) if ``node`` is a |w|^2 / 2 + b |w|_1, and otherwise None."""
    kind, arguments = kinds(node), node.args
    if "norm1" in kind and arguments[0] is w:
        return np.array([0.0, 1.0])
    if "quad_over_lin" in kind and arguments[0] is w and is_fixed(arguments[1]):
        return np.array([2 / fixed_value(arguments[1]).item(), 0.0])
    if "Sum" in kind and len(arguments[0].args) == 1 and arguments[0].args[0] is w:
        if "abs" in kinds(arguments[0]):
            return np.array([0.0, 1.0])
        if kinds(arguments[0]) & {"power", "Power"} and arguments[0].p.value == 2:
            return np.array([2.0, 0.0])
    if not kind & (_ARITHMETIC - {"NegExpression"}) or node.size != 1:
        return None
    factors = [fixed_value(x).item() for x in arguments if is_fixed(x)]
    parts = [norm_weights(x, w) for x in arguments if not is_fixed(x)]
    if not parts or any(part is None for part in parts):
        return None
    total = np.sum(parts, axis=0)  # type: ignore[arg-type]
    if "AddExpression" in kind:
        return None if any(factors) else total
    return total / factors[0] if "DivExpression" in kind else total * factors[0]
