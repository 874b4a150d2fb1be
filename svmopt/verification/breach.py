"""How far a model with no box QP breaks the user's constraints, and what that may have saved it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.arrays import EPS, Array, dense
from ..model.trees import domain, kinds

_PROBE = 1e-4  # of a typical step: short enough to read slopes


@dataclass(frozen=True)
class Breach:
    worst: float = 0.0  # the worst violation, relative to its constraint's size
    charge: float = 0.0  # for the violations, at the multipliers' prices
    hidden: float = 0.0  # the same for the violations that rounding may hide
    tight: bool = False  # as for a restoring step
    equalities: bool = False  # which hold only to rounding, whatever their computed violation

    @property
    def has_residual(self) -> bool:
        return bool(self.charge) or self.tight or self.equalities


class Gauge:
    """Measures models of the builder ``primal``. It takes prices and rounding from the solver's point in there."""

    def __init__(self, primal: Any) -> None:
        self.primal, self.constraints = primal, primal.own_constraints
        self.inequalities = [c for c in self.constraints if not kinds(c) & {"Equality", "Zero"}]
        # Outside an atom's domain cvxpy's value is meaningless: inv_pos(-1) is -1.
        atoms = [primal.objective, *(side for constraint in self.constraints for side in constraint.args)]
        self.domain = [limit for atom in atoms for limit in domain(atom)]
        shapes = [_violation(c).shape for c in self.constraints]
        self.prices = [primal.unit * _prices(c, shape) for c, shape in zip(self.constraints, shapes, strict=True)]
        sides = ([np.abs(_array(side.value)) for side in c.args] for c in self.constraints)
        self.sizes = [_by_entry(x, shape) for x, shape in zip(sides, shapes, strict=True)]
        self.noise = [4 * EPS * size for size in self.sizes]
        declared = [c for group in primal.instance.survey.constraints for c in group] if any(primal.groups) else []
        first = len(shapes) - len(declared)  # a hard margin comes before them
        steps, decisions = _roundings(primal) if declared else ([], [])
        for k, jitter in enumerate(_movements(declared, shapes[first:], steps), first):
            self.noise[k] += jitter
        # The constraints' multipliers, summed over the points that they act on.
        self.leverage = 0.0
        if not primal.instance.linear:
            slopes = _movements(declared, shapes[first:], [(x, _PROBE) for x in decisions])
            self.leverage = sum(float(np.sum(p * x)) for p, x in zip(self.prices[first:], slopes, strict=True)) / _PROBE

    def measure(self, alpha: Array) -> Breach:
        """The breach of the model that is now in the builder's variables."""
        if any(limit.violation() for limit in self.domain):
            return Breach(math.inf, math.inf, self._cost(self.noise))
        violations = [_violation(c) for c in self.constraints]
        equalities = len(self.inequalities) < len(self.constraints)
        if not any(x.any() for x in violations):
            return Breach(hidden=self._cost(self.noise), equalities=equalities)
        # A constraint's own numbers do not give its size: w_j <= 0 has none, and f >= 1e9 may lie at an offset.
        steps = self.primal.typical_steps(typical := self.primal.decision_size())
        units = _movements(self.constraints, [x.shape for x in violations], [(x, _PROBE * step) for x, step in steps])
        share = worst = 0.0
        for size, violation, noise, unit in zip(self.sizes, violations, self.noise, units, strict=True):
            real = violation > noise
            share = max(share, _PROBE * ((violation - noise)[real] / unit[real]).max(initial=0))
            worst = max(worst, share, (violation / np.maximum(size, 1)).max(initial=0))
        # A multiplier may be too small, so a real violation costs at least what moving every f by as much would.
        least = share * typical * self.primal.instance.svm.objective_factor * np.abs(alpha).sum()
        return Breach(
            float(worst), self._cost(violations) + float(least), self._cost(self.noise), equalities=equalities
        )

    def _cost(self, violations: list[Array]) -> float:
        return 2 * sum(float(np.sum(price * x)) for price, x in zip(self.prices, violations, strict=True))


def _roundings(primal: Any) -> tuple[list[tuple[Any, Any]], list[Any]]:
    """Copy the builder's point to the survey's variables, and give each one's rounding error, and the decisions.

    There every decision value is a variable of its own, so errors do not cancel where the values do.
    """
    survey, typical = primal.instance.survey, primal.decision_size()
    own = np.zeros(primal.w.size) if primal.w.value is None else primal.w.value
    w, level = own / primal.sizes, float(primal.b.value or 0)
    values = primal.features @ w + level + primal.shift
    sizes = abs(primal.features) @ np.abs(w) + abs(level) + abs(primal.shift)
    decisions = [survey.view.f, *(placeholder for _, placeholder in survey.probes)]
    ends = np.cumsum([x.size for x in decisions])
    others = [
        (survey.w, w if primal.instance.linear else np.r_[np.linalg.norm(w), 0]),
        (survey.view.b, primal.view.b.value),
    ]
    others += [(survey.view.variables[name], x.value) for name, x in primal.view.variables.items()]
    table = [
        (x, dense(value), abs(dense(value))) for x, value in others if "Variable" in kinds(x) and value is not None
    ]
    table += zip(decisions, np.split(values, ends), np.split(np.maximum(sizes, typical), ends), strict=False)
    for variable, value, _ in table:
        variable.save_value(value)
    return [(variable, 8 * EPS * size) for variable, _, size in table], decisions


def _movements(constraints: list[Any], shapes: list[tuple[int, ...]], steps: list[tuple[Any, Any]]) -> list[Array]:
    """How far each entry of each constraint moves when the variables take such steps, in random directions."""

    def readings() -> list[list[Array]]:
        return [[_array(side.value) for side in constraint.args] for constraint in constraints]

    random, here, start = np.random.default_rng(0), readings(), [dense(x.value) for x, _ in steps]
    most = [np.zeros(shape) for shape in shapes]
    for _ in range(3):
        moves = [step * random.choice([-1, 1], x.shape) * random.uniform(0.5, 1, x.shape) for x, step in steps]
        for sign in (1, -1):
            for (variable, _), value, move in zip(steps, start, moves, strict=True):
                variable.save_value(value + sign * move)
            for found, before, after in zip(most, here, readings(), strict=True):
                changes = [np.abs(a - b) for a, b in zip(after, before, strict=True)]
                np.fmax(found, _by_entry(changes, found.shape), out=found)
    for (variable, _), value in zip(steps, start, strict=True):
        variable.save_value(value)
    return most


def _array(value: Any) -> Array:
    return np.atleast_1d(np.asarray(dense(value), dtype=float))


def _violation(constraint: Any) -> Array:
    """Entry by entry: ``violation()`` gives only the largest."""
    return np.nan_to_num(np.abs(_array(constraint.residual)), nan=np.inf)


def _by_entry(sides: list[Array], shape: tuple[int, ...]) -> Array:
    """The largest finite number that the sides hold for each entry of a violation."""
    sides = [np.where(np.isfinite(x), x, 0) for x in sides]
    return np.max([x if x.shape == shape else np.full(shape, x.max(initial=0)) for x in sides], axis=0)


def _prices(constraint: Any, shape: tuple[int, ...]) -> Array:
    prices = [np.abs(_array(v.value)) for v in constraint.dual_variables]
    if len(prices) == 1 and prices[0].size == math.prod(shape):
        return prices[0].reshape(shape)
    return np.full(shape, sum(p.sum() for p in prices))
