"""Recognising each entry of a cvxpy tree as a piecewise quadratic of one entry of its variable."""

import operator
from functools import reduce
from typing import NamedTuple

import numpy as np

from . import trees
from .arrays import Array, Expression
from .piecewise import NotPiecewiseError, Piecewise

_MOST_PATTERNS = 20_000  # each distinct row of constants is recognised on its own


class RowProfiles(NamedTuple):
    """Entry i is ``profiles[pattern[i]]`` at x_i - origin_i."""

    profiles: list[Piecewise]
    pattern: Array
    origin: Array


def row_profiles(tree: Expression, x: Expression) -> RowProfiles | None:
    if not trees.is_elementwise(tree, x):
        return None
    if not all(np.isfinite(trees.fixed_value(c)).all() for c in trees.constants(tree)):
        raise ValueError(f"The loss {tree} holds a constant that is NaN or infinite.")
    origins: list[Array] = []
    moved = _from_origin(tree, x, origins)
    shared = bool(origins) and all(np.array_equal(origin, origins[0]) for origin in origins)
    tree, origin = (moved, origins[0]) if shared else (tree, np.zeros(x.size))
    nodes = list(trees.constants(tree))
    table = np.column_stack([np.zeros(x.size), *(np.broadcast_to(trees.fixed_value(c), x.shape) for c in nodes)])
    patterns, pattern = np.unique(table, axis=0, return_inverse=True)
    if len(patterns) > _MOST_PATTERNS:
        return None
    try:
        numbers = (dict(zip(map(id, nodes), row[1:], strict=True)) for row in patterns)
        return RowProfiles([trees.as_piecewise(tree, row) for row in numbers], pattern.ravel(), origin)
    except NotPiecewiseError:
        return None


def _from_origin(node: Expression, x: Expression, origins: list[Array]) -> Expression:
    """The tree without the targets that x is added to, as in y - x. Each use of x adds its origin to ``origins``."""
    if node is x:
        origins.append(np.zeros(x.size))
    if node is x or trees.is_fixed(node):
        return node
    moving = [argument for argument in node.args if not trees.is_fixed(argument)]
    if "AddExpression" in trees.kinds(node) and len(moving) == 1 and (signs := _signs(moving[0], x)) is not None:
        for j, target in enumerate(node.args):
            if target is not moving[0] and np.ptp(values := trees.fixed_value(target)):
                origins.append(-signs * values)
                return reduce(operator.add, node.args[:j] + node.args[j + 1 :])
    return node.copy([_from_origin(argument, x, origins) for argument in node.args])


def _signs(node: Expression, x: Expression) -> Array | None:
    """s if the node is s x, with each entry of s either 1 or -1."""
    kind, moving = trees.kinds(node), [argument for argument in node.args if not trees.is_fixed(argument)]
    if node is x:
        return np.ones(x.size)
    if not kind & {"NegExpression", "multiply"} or len(moving) != 1 or (inner := _signs(moving[0], x)) is None:
        return None
    factor = next((trees.fixed_value(argument) for argument in node.args if argument is not moving[0]), -1.0)
    return inner * factor if (np.abs(factor) == 1).all() else None
