"""The primal, written from the declaration alone so that it can check the box QP."""

import math
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from ..canonical.answer import DUST, Answer
from ..canonical.instance import Instance
from ..canonical.linear_constraints import price_sign
from ..canonical.spaces import GramFactor
from ..canonical.view import View
from ..model.arrays import Array, Expression, Matrix, dense, is_sparse
from .size import require_room


class Primal:
    """minimise  penalty(w) + C sum_i weight_i loss_i + extra_cost,  with f = Phi w + b.

    Phi is X, or a factor of the Gram matrix. If ``scaled``, the solver's variables are those of centred
    features of unit size, and the objective is divided by ``unit``. If ``reusable``, C is a parameter.
    """

    def __init__(
        self, instance: Instance, scaled: bool = False, reusable: bool = False, unit: float | None = None
    ) -> None:
        require_room(instance, "primal")
        svm, data, n = instance.svm, instance.data, instance.n
        self.instance, self.factor = instance, None
        if instance.linear:
            features = instance.base_space.features if scaled else instance.points
        else:
            self.factor = GramFactor(instance.base_space, instance.base_space.everything)
            features = self.factor.features
        self.features: Matrix = features
        self.sizes = _column_sizes(features[:n]) if scaled and instance.linear else np.ones(features.shape[1])
        self.shift = instance.shift if scaled else 0.0
        self.centre = instance.centre if scaled else None
        self.w = cp.Variable(features.shape[1], name="w")
        self.b = cp.Variable(name="b") if svm.has_intercept else cp.Constant(0.0)
        w, b = self.w, self.b
        if scaled:
            features = features * (1 / self.sizes)
            features = features.tocsr() if is_sparse(features) else features
            w = cp.multiply(1 / self.sizes, w)
            b = b + self.shift - (0 if self.centre is None else self.centre @ w)

        def decision(rows: slice) -> Expression:
            values = features[rows] @ self.w + self.b
            return values + self.shift if self.shift else values

        self.view = View(svm, data, w, b, decision(slice(n)), _successive(decision, n))
        self.constraints: dict[str, Any] = {}
        self.f: Expression = None
        self.slack: Expression = None
        losses = self.losses = self._losses()
        self.groups = [constraint.build(self.view) for constraint in svm.constraints]
        for j, group in enumerate(self.groups):
            self.constraints |= {f"constraint_{j}" + f"_{k}" * bool(k): c for k, c in enumerate(group)}

        self.C = cp.Parameter(nonneg=True, name="C", value=svm.loss_factor) if reusable and losses is not None else None
        self.regulariser = svm.penalty.expression(w)
        if svm.extra_cost is not None:
            self.regulariser += svm.extra_cost.expression(self.view)
        objective = self.regulariser
        if losses is not None:
            weights = data.weights[instance.rows]
            total = cp.sum(losses) if (weights == 1).all() else weights @ losses
            objective += (svm.loss_factor if self.C is None else self.C) * total
        self.objective = objective if svm.objective_factor == 1 else svm.objective_factor * objective
        typical = svm.objective_factor * svm.loss_factor * float(data.weights[instance.rows].mean())
        typical *= instance.target_size
        if math.isinf(typical):  # a hard margin's objective is about 1 / |phi|^2
            typical = 1 / (float(instance.base_space.diagonal.mean()) or 1.0)
        self.unit = unit or typical if scaled else 1.0
        minimised = self.objective if self.unit == 1 else self.objective / self.unit
        self.problem = cp.Problem(cp.Minimize(minimised), list(self.constraints.values()))
        self.variables = {"w": self.w} | ({"b": self.b} if svm.has_intercept else {})
        self.variables |= {name: x for name, x in (("f", self.f), ("xi", self.slack)) if x is not None}
        self.variables |= self.view.variables

    def _losses(self) -> Expression | None:
        """The losses of the weighted rows. With C=inf they are constraints instead."""
        svm, rows, view = self.instance.svm, self.instance.rows, self.view
        hard = math.isinf(svm.C)
        if (form := svm.loss.slack_form(view, rows, hard)) is not None:
            self.constraints |= form[1]
            self.slack = form[0]
            return self.slack
        # The loss gets decision values of its own, so that the tie's multiplier is the loss's alone.
        decision, self.f = view.f, cp.Variable(self.instance.n, name="f")
        self.constraints["decision"] = self.f + self.shift == decision if self.shift else self.f == decision
        view.f = self.f + self.shift if self.shift else self.f
        losses = svm.loss.expression(view)
        # If the loss reads only extra variables, as in SVM+, the constraints on f take its place.
        if self.instance.obstacle is None or any(x is self.f for x in losses.variables()):
            view.f = decision
        losses = losses if len(rows) == self.instance.n else losses[rows]
        if hard:
            self.constraints["margin"] = losses <= 0
        return None if hard else losses

    @property
    def own_constraints(self) -> list[Any]:
        """The declaration's constraints, without those that only define f and the slacks."""
        computed = ("decision", "slack", "margin") if "slack" in self.constraints else ("decision",)
        return [c for name, c in self.constraints.items() if name not in computed]

    @property
    def never_negative(self) -> bool:
        """Whether the objective is at least 0 by construction."""
        return self.regulariser.is_nonneg() and (self.losses is None or self.f is None or self.losses.is_nonneg())

    def weighted_losses(self) -> Array:
        """Each weighted row's part of the objective, at the variables' values."""
        svm, weights = self.instance.svm, self.instance.data.weights[self.instance.rows]
        return (
            np.zeros(0) if self.losses is None else svm.objective_factor * svm.loss_factor * weights * self.losses.value
        )

    def decision_size(self) -> float:
        """The typical size of f at the variables' values, less the targets' offset."""
        instance = self.instance
        f, y = (x[instance.rows] - instance.shift for x in (self.view.f.value, instance.data.y))
        return float(max(np.abs(f).mean(), np.abs(y).mean())) or 1.0

    def typical_steps(self, size: float) -> list[tuple[Expression, Any]]:
        """For each variable that has a value, a change that moves f by about ``size``."""
        instance = self.instance
        lengths = _column_sizes(self.features[: instance.n]) / self.sizes
        on_w = size / (lengths * len(lengths) ** 0.5 if instance.linear else np.linalg.norm(lengths))
        steps = {self.w.id: on_w} | {x.id: size for x in (self.b, self.f) if isinstance(x, cp.Variable)}
        variables = [x for x in self.problem.variables() if x.value is not None]
        return [(x, steps.get(x.id, max(size, np.max(abs(x.value))))) for x in variables]

    def load(self, instance: Instance) -> bool:
        """Take another instance's C, if nothing else differs."""
        old, new = self.instance.svm, instance.svm
        if self.C is None or math.isinf(new.C) or new.objective_factor != 1 or old.replace(C=new.C) != new:
            return False
        self.instance, self.C.value = instance, new.loss_factor
        return True

    def answer(self) -> Answer:
        """What the solver left in the variables and constraints, in the user's units."""
        instance = self.instance
        unit = self.unit / instance.svm.objective_factor
        if self.f is None:
            alpha = np.zeros(instance.n)
            alpha[instance.rows] = unit * self.constraints["margin"].dual_value
        else:
            alpha = unit * instance.label_signs * self.constraints["decision"].dual_value
        w = (np.zeros(self.w.size) if self.w.value is None else self.w.value) / self.sizes
        b = float(self.b.value or 0.0)
        values = self.features @ w + b + self.shift
        # An Answer's intercept is that of the instance's centred problem.
        b += self.shift - instance.shift
        if self.centre is None and instance.centre is not None:
            b += float(instance.centre @ w)
        multipliers = [
            [self.unit * price_sign(c) * np.asarray(dense(c.dual_variables[0].value)) for c in group]
            for group in self.groups
        ]
        named = {name: x.value for name, x in self.view.variables.items()}
        coef = None if self.factor is None or instance.obstacle is None else self._coefficients(w, alpha)
        return Answer(alpha, b, w if instance.linear else None, coef, values, multipliers, named)

    def _coefficients(self, w: Array, alpha: Array) -> Array:
        """w over the rows with a multiplier and the points of v.at, if they span it; else over all points."""
        assert self.factor is not None
        unused = np.flatnonzero(np.abs(alpha) <= DUST * np.abs(alpha).max())
        used, coef = np.setdiff1d(np.arange(len(self.features)), unused), np.zeros(len(self.features))
        if len(unused) and len(used):
            coef[used] = np.linalg.lstsq(self.features[used].T, w, rcond=DUST)[0]
            # Projecting w keeps f on those rows, so only a constraint on another row could notice.
            allowed = 1e-8 if self.groups else 1e-4
            if np.linalg.norm(self.features.T @ coef - w) <= allowed * np.linalg.norm(w):
                return coef
        return self.factor.coefficients(w)

    def adopt(self, answer: Answer, multipliers: bool = False) -> None:
        """Put a model into the variables, with the decision values that it really has."""
        instance = self.instance
        w = answer.w if answer.coef is None else self.features.T @ answer.coef
        b = answer.b + instance.shift - self.shift
        if self.centre is None and instance.centre is not None:
            b -= float(instance.centre @ w)
        self.w.value = w * self.sizes
        if instance.svm.has_intercept:
            self.b.value = b
        for name, variable in self.view.variables.items():
            if isinstance(variable, cp.Variable) and answer.variables.get(name) is not None:
                variable.value = variable.project(answer.variables[name])
        assert answer.values is not None
        f = answer.values[: instance.n]
        if self.f is not None:
            self.f.value = f - self.shift
        elif self.slack is not None:
            slack = instance.svm.loss.slack(instance.data.y, f, {}, instance.data.task)
            self.slack.value = slack[instance.rows]
        if multipliers:
            self._adopt_multipliers(answer)

    def _adopt_multipliers(self, answer: Answer) -> None:
        instance, svm = self.instance, self.instance.svm
        alpha = svm.objective_factor * np.asarray(answer.alpha, float)
        prices = {"decision": instance.label_signs * alpha}
        if self.f is None:
            prices = {
                "margin": alpha[instance.rows],
                "slack": (svm.C * instance.data.weights[instance.rows] - alpha[instance.rows]),
            }
        for name in prices.keys() & self.constraints.keys():
            self.constraints[name].save_dual_value(prices[name])
        for group, given in zip(self.groups, answer.multipliers or (), strict=False):
            for constraint, price in zip(group, given, strict=True):
                if len(constraint.dual_variables) == 1:
                    constraint.save_dual_value(price_sign(constraint) * price)


def _successive(decision: Callable[[slice], Expression], start: int) -> Callable[[Matrix], Expression]:
    """v.at: the instance lists each Z's rows after the training rows, in the order of the calls."""

    def at(Z: Matrix) -> Expression:
        nonlocal start
        start += Z.shape[0]
        return decision(slice(start - Z.shape[0], start))

    return at


def _column_sizes(X: Matrix) -> Array:
    sizes = np.sqrt(dense((X * X).mean(axis=0))).ravel()
    return np.where(sizes > 0, sizes, 1.0)
