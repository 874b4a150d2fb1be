"""A smaller primal, in which rows that share a loss function are pooled into their weighted mean.

By Jensen's inequality the pooled problem is a relaxation, so its dual bounds p*. It is exact when each
pool lies within one linear piece of the loss.
"""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from ..canonical.cone_program import ConeProgram
from ..model.arrays import Array, Expression
from ..model.losses import CLASSIFICATION, ScalarLoss
from ..model.trees import BY_ENTRY, SHAPE_ONLY, fixed_value, is_fixed, kinds
from .primal import Primal


class NotPoolableError(Exception):
    """The loss of a row depends on more than that row's argument, constants, and shared scalars."""


class PooledPrimal:
    """Row i loses tree_i(x_i), where x = direction * (f - origin). ``primal`` must be unscaled."""

    def __init__(self, primal: Primal) -> None:
        instance, view = primal.instance, primal.view
        if any(x is primal.f for x in view.f.variables()):  # the constraints stand in for the loss
            raise NotPoolableError
        loss, y = instance.svm.loss, instance.data.y
        self.primal, self.x = primal, cp.Variable(instance.n)
        self.direction, self.origin = np.ones(len(y)), np.zeros(len(y))
        if isinstance(loss, ScalarLoss):
            self.tree = loss.of(self.x)
            self.direction, self.origin = (y, 0 * y) if loss.task == CLASSIFICATION else (-self.direction, y)
        else:
            if instance.survey.probes:
                raise NotPoolableError
            decision, view.f = view.f, self.x
            self.tree, view.f = loss.expression(view), decision
        table = np.column_stack([0 * y, *self._constants(self.tree)])
        self.pattern = np.unique(table, axis=0, return_inverse=True)[1].ravel()

    def _is_shared(self, node: Expression) -> bool:
        return node.size == 1 and all(variable is not self.x for variable in node.variables())

    def _constants(self, node: Expression) -> Iterator[Array]:
        if node is self.x or self._is_shared(node):
            return
        if node.shape != self.x.shape or not (is_fixed(node) or kinds(node) & BY_ENTRY):
            raise NotPoolableError
        if is_fixed(node):
            yield fixed_value(node)
        else:
            for argument in node.args:
                yield from self._constants(argument)

    def _for_rows(self, node: Expression, rows: Array, x: Expression) -> Expression:
        if node is self.x or self._is_shared(node):
            return x if node is self.x else node
        if is_fixed(node):
            return cp.Constant(fixed_value(node)[rows])
        if kinds(node) & SHAPE_ONLY:
            return cp.promote(cp.sum(node.args[0]), x.shape)
        return node.copy([self._for_rows(argument, rows, x) for argument in node.args])

    def losses(self, f: Array) -> Array:
        """Each row's loss at these decision values, with the shared variables as they stand."""
        self.x.value = self.direction * (f - self.origin)
        with np.errstate(all="ignore"):
            return np.asarray(self.tree.value)

    def move_from(self, start: list[Array] | None) -> list[Array]:
        """Set the variables to the whole problem's best point between ``start`` and their values."""
        primal, svm = self.primal, self.primal.instance.svm
        variables = [x for x in primal.problem.variables() if x is not primal.f and x is not primal.slack]
        end = [x.value for x in variables]

        def objective(length: float) -> float:
            for variable, a, b in zip(variables, start or end, end, strict=True):
                variable.save_value(a + length * (b - a))
            total = primal.instance.data.weights @ self.losses(primal.view.f.value)
            return float(primal.regulariser.value + svm.loss_factor * total)

        if start is not None:
            objective(minimize_scalar(objective, bounds=(0, 1), options={"xatol": 1e-3}).x)
        return [x.value for x in variables]

    def program(self, pool: Array, weights: Array) -> ConeProgram:
        """The problem in which row i, of weight ``weights[i]``, belongs to ``pool[i]``."""
        primal, svm, rows = self.primal, self.primal.instance.svm, np.flatnonzero(weights)
        _, leaders, pool = np.unique(pool[rows], return_index=True, return_inverse=True)
        totals = np.bincount(pool, weights[rows])
        shares = self.direction[rows] * weights[rows] / totals[pool]
        self._means = sparse.csr_array((shares, (pool, rows)), shape=(len(totals), len(weights)))
        x = cp.Variable(len(totals))
        features = self._means @ primal.features[: len(weights)]
        self._tie = x == features @ primal.w + self._means.sum(axis=1) * primal.b - self._means @ self.origin
        losses = totals @ self._for_rows(self.tree, rows[leaders], x)
        objective = svm.objective_factor * (primal.regulariser + svm.loss_factor * losses)
        constraints: list[Any] = [self._tie, *(constraint for group in primal.groups for constraint in group)]
        return ConeProgram(cp.Problem(cp.Minimize(objective), constraints))

    def share_multipliers(self) -> None:
        """Give the whole primal's rows their part of each pool's multiplier."""
        primal, pull = self.primal, self._tie.dual_value @ self._means
        if primal.f is None:
            primal.constraints["margin"].save_dual_value((pull * primal.instance.label_signs)[primal.instance.rows])
        else:
            primal.constraints["decision"].save_dual_value(pull)
