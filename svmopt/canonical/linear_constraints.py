"""Recognising a user's constraints as linear inequalities on f, w, b and v.at(Z)."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..model.arrays import EPS, Array, Expression, Matrix, dense, is_sparse, rational
from ..model.terms import Terms
from ..model.trees import fixed_value, is_fixed, kinds
from .centring import subtract_row
from .view import Survey

_MOST_PIECES = 64


@dataclass(frozen=True, eq=False)
class LinearConstraints:
    """Row k says:  on_values[k] @ (f, at(Z1), ...) + on_w[k] @ w + on_b[k] b >= bound[k],  or == if equal[k]."""

    on_values: Matrix
    on_w: Matrix
    on_b: Array
    bound: Array
    equal: Array
    folded: Array  # an equality that the user wrote as abs(x) <= 0, whose price is |beta|
    entry: Array  # which entry of all the user's constraints, laid end to end, the row belongs to
    price_signs: Array  # ``price_sign`` of each entry

    def terms(self, first: int, features: Matrix, centre: Array | None, shift: float) -> tuple[Terms, Matrix, Matrix]:
        """The terms, on the points from ``first`` on; each one's g; and the size of what was summed to get g.

        ``features`` are the centred points. Without them there is a kernel, and g is a combination of points.
        """
        g, summands = self.on_values, None
        e = np.array([math.fsum(row) for row in np.split(g.data, g.indptr[1:])[:-1]]) + self.on_b
        # A centred attribute sums to zero only up to rounding. Left in, that would tie it to the intercept.
        e[np.abs(e) <= 64 * EPS * (abs(g).sum(axis=1) + np.abs(self.on_b))] = 0
        if features is not None:
            g, summands = g @ features, abs(g) @ abs(features)
            g = g * (abs(g) > 2 * EPS * summands) + self.on_w  # nor may what is left of equal rows constrain w
            g = subtract_row(g if is_sparse(features) else dense(g), centre, self.on_b)
        t = (rational(self.bound) - rational(shift) * rational(e)).astype(float) if shift else self.bound
        lo, ones = np.where(self.equal, -np.inf, 0), np.ones(len(t))
        return Terms(first + np.arange(len(t)), t, lo, np.inf * ones, 0 * ones, ones, {"b": e}), g, summands


class _NotLinearError(Exception):
    pass


def linearise(survey: Survey, skip_others: bool = False) -> LinearConstraints | None:
    """None if some constraint is not a finite set of linear ones, unless those are skipped."""
    view = survey.view
    variables = [view.f, *(placeholder for _, placeholder in survey.probes), survey.w, view.b]
    known = {x.id for x in variables if x.variables()}
    blocks, table = [sparse.csr_array((0, sum(x.size for x in variables)))], [np.zeros((4, 0))]
    signs = list[float]()
    for constraint in (c for group in survey.constraints for c in group):
        try:
            if not ({x.id for x in constraint.variables()} <= known and kinds(constraint) & {"Equality", "Inequality"}):
                raise _NotLinearError
            pieces = [_coefficients(piece, variables) for piece in _pieces(constraint.expr, 1)]
        except _NotLinearError:
            if not skip_others:
                return None
            pieces = []
        folded = len(pieces) == 2 and _opposite(*pieces)
        for matrix, constant in pieces[:1] if folded else pieces:
            blocks.append(-matrix)
            entry = len(signs) + np.arange(len(constant)) % constraint.size
            table.append(np.array(np.broadcast_arrays(constant, "Equality" in kinds(constraint), folded, entry)))
        signs += [price_sign(constraint)] * constraint.size
    A, columns = sparse.vstack(blocks, format="csr"), np.hstack(table)
    if not np.isfinite(A.data).all() or not (columns[0] < np.inf).all():
        raise ValueError("A constraint holds NaN or infinity. Check its parameters and data=.")
    kept, w_start = np.flatnonzero(columns[0] > -np.inf), A.shape[1] - 1 - survey.w.size
    A, (bound, equal, folds, entries) = A[kept], columns[:, kept]
    return LinearConstraints(
        A[:, :w_start], A[:, w_start:-1], A[:, [-1]].toarray().ravel(), bound, equal + folds > 0, folds > 0,
        entries.astype(int), np.array(signs),
    )  # fmt: skip


def _opposite(first: tuple[Matrix, Array], second: tuple[Matrix, Array]) -> bool:
    return np.array_equal(first[1], -second[1]) and not (first[0] + second[0]).count_nonzero()


def _pieces(node: Expression, sign: int) -> list[Expression]:
    """Affine expressions that are all <= 0 exactly when ``sign * node`` is."""
    if node.is_affine():
        return [sign * node]
    kind, arguments = kinds(node), node.args
    if "NegExpression" in kind:
        return _pieces(arguments[0], -sign)
    if "AddExpression" in kind:
        options = [_pieces(argument, sign) for argument in arguments]
        spread = [x for x, found in zip(arguments, options, strict=True) if any(p.size > x.size for p in found)]
        # max(x) has a piece for each entry of x, which only plain numbers can be added to.
        mixed = spread and (node.size > 1 or sum(not x.is_affine() for x in arguments) > 1)
        if mixed or math.prod(map(len, options)) > _MOST_PIECES:
            raise _NotLinearError
        sums = [sum(choice[1:], choice[0]) for choice in product(*options)]
        return sums
    if kind & {"multiply", "DivExpression"}:
        fixed, moving = arguments if is_fixed(arguments[0]) else arguments[::-1]
        factor = fixed_value(fixed) if "multiply" in kind else 1 / fixed_value(fixed)
        side = 1 if factor.min() >= 0 else -1
        if factor.max() > 0 > factor.min():
            raise _NotLinearError
        return [cp.multiply(np.abs(factor), piece) for piece in _pieces(moving, sign * side)]
    if kind & {"maximum", "minimum"} and all(x.shape == node.shape or x.is_affine() for x in arguments):
        pieces = [piece for x in arguments for piece in _pieces(x + np.zeros(node.shape), sign)]
        if any(piece.shape != node.shape for piece in pieces):
            raise _NotLinearError
        return pieces
    if "abs" in kind and arguments[0].is_affine():
        return [arguments[0], -arguments[0]]
    if kind & {"max", "min"} and node.axis is None:
        return _pieces(arguments[0], sign)
    if "norm_inf" in kind and node.axis is None:
        return _pieces(cp.abs(arguments[0]), sign)
    raise _NotLinearError


def _coefficients(piece: Expression, variables: list[Any]) -> tuple[Matrix, Array]:
    """(A, c) with piece = A @ variables + c, flattened in Fortran order."""
    for variable in piece.variables():
        variable.value = np.zeros(variable.shape)
    try:  # cvxpy calls 0 * norm(x) affine, yet asks the norm for its gradient
        gradients = {x.id: gradient for x, gradient in piece.grad.items()}
    except (NotImplementedError, TypeError):
        raise _NotLinearError from None
    if piece.is_complex() or any(gradient is None for gradient in gradients.values()):
        raise _NotLinearError
    blocks = []
    for x in variables:
        gradient = gradients.get(getattr(x, "id", None), sparse.csr_array((x.size, piece.size)))
        blocks.append(sparse.csr_array(gradient if sparse.issparse(gradient) else np.array(gradient, float, ndmin=2)).T)
    return sparse.hstack(blocks, format="csr"), fixed_value(piece).ravel(order="F")


def price_sign(constraint: Any) -> float:
    """-1 for a lower bound, which lowers p* as it falls. cvxpy stores ``x >= c`` as ``c <= x``."""
    return -1.0 if len(constraint.args) == 2 and is_fixed(constraint.args[0]) else 1.0
