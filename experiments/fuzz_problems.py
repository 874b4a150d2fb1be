"""Small, badly scaled problems drawn from a seed, and their declarations in svmopt."""

import math
from dataclasses import replace
from decimal import Decimal, localcontext

import cvxpy as cp
import numpy as np
from exact_oracle import DIGITS, Problem, exact

import svmopt as so

MARGIN = ("Hinge", "Hinge", "SquaredHinge", "HuberHinge", "Pinball", "LeastSquares")
RESIDUAL = ("EpsilonInsensitive", "EpsilonInsensitive", "Quantile", "Huber")
FAMILIES = {
    "classification": MARGIN,
    "regression": RESIDUAL,
    "hard margin": ("Hinge", "Hinge", "Hinge", "SquaredHinge", "EpsilonInsensitive"),
    "nu forms": ("NuHinge", "NuEpsilonInsensitive"),
    "one class": ("OneClass", "SVDD"),
    "L1 and elastic net": MARGIN + RESIDUAL,
    "constraints": MARGIN + RESIDUAL,
    "no intercept": MARGIN + RESIDUAL,
    "smooth": ("Logistic", "Exponential"),
    "conic": MARGIN + RESIDUAL,
    "narrow constraints": MARGIN + RESIDUAL,
    "cones": MARGIN + RESIDUAL,
}
# Ways to say x <= 0 that hide it from the box QP.
CONES = {
    "second-order": lambda x: cp.norm(cp.hstack([cp.pos(x + 3), 4])) <= 5,
    "exponential": lambda x: cp.exp(x) <= 1,
    "power": lambda x: cp.power(cp.pos(x + 1), 1.5, approx=False) <= 1,
    "semidefinite": lambda x: cp.bmat([[1 - x, 1], [1, 1]]) >> 0,
}


def pick(random, options):
    return options[random.integers(len(options))]


def magnitude(random, size=None):
    """From 1e-6 to 1e6."""
    return 10 ** random.uniform(-6, 6, size)


def draw(family, random):
    n, width, loss = random.integers(3, 8), random.integers(1, 4), pick(random, FAMILIES[family])
    y = np.r_[1.0, -1.0, random.choice([-1.0, 1.0], n - 2)]
    X = random.normal(size=(n, width)) + pick(random, (0, 1, 3)) * y[:, None]
    tied = random.random() < 0.3
    X = np.round(X) if tied else X
    if random.random() < 0.3:
        X[-1] = X[random.integers(n - 1)]
    unit, parameter = 1.0, pick(random, (0.1, 0.25, 0.5, 0.9))
    if loss in RESIDUAL or loss == "NuEpsilonInsensitive":
        y, unit = X[:, 0] + pick(random, (0, 0.1, 1)) * random.normal(size=n), magnitude(random) ** 0.5
        y = unit * ((np.round(y) if tied else y) + pick(random, (0, 0, 0, 1e6)))
        parameter *= unit * pick(random, (1, 1, 10)) if loss in ("EpsilonInsensitive", "Huber") else 1
    X = X * magnitude(random, width if random.random() < 0.3 else None)
    spread = X.var(axis=0).sum() or 1.0
    if random.random() < 0.15:
        X[:, 0] += 1e3 * magnitude(random) ** 0.5 * np.abs(X[:, 0]).max()
    weights = magnitude(random, n) if random.random() < 0.3 else np.ones(n)
    weights[-1] *= random.random() > 0.1
    gamma = magnitude(random) ** pick(random, (0.2, 1))
    polynomial = "Polynomial", pick(random, (2, 3)), gamma / ((X**2).mean() or 1.0), pick(random, (0.0, 1.0))
    kernel = pick(random, (("Linear",), ("Linear",), ("RBF", gamma / spread), polynomial))
    problem = Problem(X, y, loss, parameter, magnitude(random), weights, kernel)
    return replace(problem, **_particulars(family, problem, unit, random))


def _particulars(family, problem, unit, random):
    if family == "hard margin":
        return {"C": math.inf, "intercept": random.random() < 0.8}
    if family == "one class":
        return {"y": None}
    if problem.loss == "NuHinge":
        smaller = min(problem.weights[problem.y == side].sum() for side in (-1, 1))
        return {"parameter": problem.parameter * 2 * smaller / problem.weights.sum()}
    if family == "L1 and elastic net":
        return {"kernel": ("Linear",), "l1_ratio": pick(random, (1.0, 1.0, 0.5, 0.9))}
    if family == "constraints":
        hard = problem.loss == "Hinge" and random.random() < 0.3
        limits = tuple(_limit(problem, unit, random) for _ in range(random.integers(1, 3)))
        return {"limits": limits, "C": math.inf if hard else problem.C}
    if family == "conic":
        # An extra cost has no box QP, yet this one leaves the problem quadratic for the oracle.
        extra = {"stiffness": pick(random, (0.5, 1.0, 8.0))}
        return extra | (_particulars("constraints", problem, unit, random) if random.random() < 0.4 else {})
    if family == "narrow constraints":
        other = pick(
            random, ({}, {}, {"stiffness": 1.0}, {"kernel": ("Linear",), "l1_ratio": pick(random, (1.0, 0.5))})
        )
        return other | {"limits": _wedge(problem, unit, random)}
    if family == "cones":
        return _particulars("constraints", problem, unit, random) | {"cone": pick(random, list(CONES))}
    return {"intercept": family != "no intercept"}


def _wedge(problem, unit, random):
    """Two limits that face each other at a small angle, so that breaking one slightly may save much."""
    first, second = (_limit(replace(problem, kernel=()), unit, random)[1] for _ in range(2))
    level, angle = first.sum() * problem.y[0] + unit * random.normal(), 2.0 ** -random.integers(1, 30)
    apex = second.sum() * problem.y[0] + unit * random.normal(scale=3)
    return ("f", first, level, math.inf), ("f", first + angle * second, -math.inf, level + angle * apex)


def _limit(problem, unit, random):
    n, width = problem.X.shape
    contrast = random.integers(-2, 3, n).astype(float)
    contrast[0] -= contrast.sum()
    bound, level = unit * pick(random, (0.01, 0.5)), problem.y[0] + unit * random.normal()
    options = [
        ("f", contrast, -bound, bound),
        ("f", contrast, 0.0, 0.0),
        ("f", contrast, 0.0, math.inf),
        ("f", np.eye(n)[random.integers(n)], level, math.inf),
        ("f", np.eye(n)[random.integers(n)], -math.inf, level),
    ]
    sign = "w", np.eye(width)[random.integers(width)], -math.inf, 0.0
    return pick(random, options + [sign] * (problem.kernel == ("Linear",)))


def declare(problem):
    plain = problem.loss in ("Hinge", "SquaredHinge", "LeastSquares", *FAMILIES["smooth"])
    return so.SVM(
        loss=getattr(so, problem.loss)(*() if plain else (problem.parameter,)),
        C=problem.C,
        kernel=getattr(so, problem.kernel[0])(*problem.kernel[1:]),
        penalty=so.ElasticNet(problem.l1_ratio) if problem.l1_ratio else so.L2(),
        constraints=[_constraint(problem.cone, *limit) for limit in problem.limits],
        extra_cost=_norm_cost(problem.stiffness) if problem.stiffness else None,
        intercept=problem.intercept,
    )


def _norm_cost(stiffness):
    return lambda v: stiffness / 2 * cp.square(v.norm)


def _constraint(cone, on, a, low, high):
    def build(v):
        value = a @ getattr(v, on)
        if cone and low < high:
            return [CONES[cone](side * (value - end)) for side, end in ((-1, low), (1, high)) if math.isfinite(end)]
        if low == high:
            return value == low
        return cp.abs(value) <= high if low == -high else value >= low if high == math.inf else value <= high

    return build


def model_of(solution, oracle):
    """The model that predicts for the user, as the oracle's z, with no rounding."""
    model, problem = solution.predictor, oracle.problem
    with localcontext(DIGITS):
        b = Decimal(model.b) + Decimal(model.shift)
        if model.w is None:
            w = exact(np.bincount(solution.support, model.coef, len(problem.X))) @ oracle.features
        else:
            w = exact(model.w)
            b -= 0 if model.centre is None else exact(model.centre) @ w
        b += problem.loss == "SVDD" and not model.less_diagonal  # there b has absorbed k(x, x) = 1
        rho = solution.variables.get("epsilon", solution.variables.get("rho", 0.0))
        return np.array([*w, b, Decimal(float(rho))])
