"""The one list of variants. Each has its textbook formula, written here in plain cvxpy without svmopt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import svmopt as so

GAMMA, C = 0.3, 2.0


@dataclass(frozen=True)
class Variant:
    """``formula(t)`` gives the objective, or (objective, constraints). ``textbook`` says what t holds."""

    name: str
    declaration: dict
    formula: Callable
    task: str = "classification"
    kernels: tuple = ("linear", "rbf")
    refusing: set = field(default_factory=set)  # the solvers that cannot take it

    def svm(self, kernel):
        return so.SVM(**{"C": C, "kernel": so.RBF(GAMMA) if kernel == "rbf" else so.Linear()} | self.declaration)


def side_data(X):
    return {"z": (X[:, 0] > 0) - np.mean(X[:, 0] > 0), "privileged": X[:, :2] ** 2}


def textbook(variant, kernel, X, y):
    """p* of the variant's formula."""
    features = X
    if kernel == "rbf":
        values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=GAMMA))
        features = vectors * np.sqrt(np.maximum(values, 0))
    w, b = cp.Variable(features.shape[1]), cp.Variable() if variant.declaration.get("intercept", True) else 0
    f = features @ w + b
    t = SimpleNamespace(w=w, b=b, f=f, n=len(X), phi=features, l2=cp.sum_squares(w) / 2, free=cp.Variable())
    vars(t).update(side_data(X), **({} if y is None else {"m": cp.multiply(y, f), "r": y - f}))
    result = variant.formula(t)
    objective, constraints = result if isinstance(result, tuple) else (result, [])
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9)
    return problem.value


def hinges(t):
    return C * cp.sum(cp.pos(1 - t.m))


def envelope(t, x, width):
    """A Huber function by its definition: the least of u^2 / (2 width) + x(u) over u."""
    u = cp.Variable(t.n)
    return cp.sum_squares(u) / (2 * width) + cp.sum(x(u))


def smallest_ball(t):
    """With the constraint |phi - w|^2 <= R^2 + xi as it is printed."""
    xi = cp.Variable(t.n, nonneg=True)
    distances = (t.phi**2).sum(axis=1) - 2 * t.phi @ t.w + cp.sum_squares(t.w)
    return C * (t.free + cp.sum(xi) / (0.3 * t.n)), [distances <= t.free + xi]


def privileged_formula(t):
    w, b = cp.Variable(2), cp.Variable()
    xi = t.privileged @ w + b
    return t.l2 + 0.05 * cp.sum_squares(w) + C * cp.sum(xi), [t.m >= 1 - xi, xi >= 0]


def dwd_formula(t):
    """Distance-weighted discrimination, in the perturbed margins m + xi."""
    knee = cp.Variable(t.n)
    return cp.sum(cp.inv_pos(knee) + C * (knee - t.m)), [knee >= t.m, cp.norm(t.w) <= 1]


def dwd_cost(v):
    xi = v.variable("xi", len(v.y), nonneg=True)
    return cp.sum(cp.inv_pos(cp.multiply(v.y, v.f) + xi) + C * xi)


def correcting(v):
    return v.function("xi", so.Linear(), v.data["privileged"])


SVM_PLUS = {
    "loss": so.Loss(correcting),
    "constraints": [lambda v: [cp.multiply(v.y, v.f) >= 1 - correcting(v), correcting(v) >= 0]],
    "extra_cost": lambda v: 0.05 * cp.sum_squares(correcting(v).w),
}
TEXTBOOK = {"platt", "sgd", "exact"}
CURVED = {"smo", "coordinate", "osqp", *TEXTBOOK}
CONIC = {"newton", *CURVED}
LINEAR = ("linear",)

VARIANTS = [
    Variant("hinge", {}, lambda t: t.l2 + hinges(t)),
    Variant("hard", {"C": math.inf}, lambda t: (t.l2, [t.m >= 1]), kernels=("rbf",)),
    Variant("no intercept", {"intercept": False}, lambda t: t.l2 + hinges(t)),
    Variant("squared hinge", {"loss": so.SquaredHinge()}, lambda t: t.l2 + C * cp.sum_squares(cp.pos(1 - t.m)),
            refusing={"sgd"}),
    Variant("huber hinge", {"loss": so.HuberHinge(0.4)},
            lambda t: t.l2 + C * envelope(t, lambda u: cp.pos(1 - t.m - u), 0.4), refusing={"sgd"}),
    Variant("pinball", {"loss": so.Pinball(0.3)}, lambda t: t.l2 + hinges(t) + 0.3 * C * cp.sum(cp.pos(t.m - 1))),
    Variant("least squares", {"loss": so.LeastSquares()}, lambda t: t.l2 + C * cp.sum_squares(1 - t.m),
            refusing={"sgd"}),
    Variant("logistic", {"loss": so.Logistic()}, lambda t: t.l2 + C * cp.sum(cp.logistic(-t.m)), refusing=CURVED),
    Variant("exponential", {"loss": so.Exponential()}, lambda t: t.l2 + C * cp.sum(cp.exp(-t.m)), refusing=CURVED),
    Variant("nu", {"loss": so.NuHinge(0.5)},
            lambda t: t.l2 + C * (cp.mean(cp.pos(t.free - t.m)) - 0.5 * t.free), refusing={"platt", "sgd"}),
    Variant("nu, no intercept", {"loss": so.NuHinge(0.6), "intercept": False},
            lambda t: t.l2 + C * (cp.mean(cp.pos(t.free - t.m)) - 0.6 * t.free), refusing={"platt", "sgd"}),
    Variant("epsilon", {"loss": so.EpsilonInsensitive(0.2)},
            lambda t: t.l2 + C * cp.sum(cp.pos(t.r - 0.2) + cp.pos(-t.r - 0.2)), "regression"),
    Variant("quantile", {"loss": so.Quantile(0.8)},
            lambda t: t.l2 + C * cp.sum(0.8 * cp.pos(t.r) + 0.2 * cp.neg(t.r)), "regression"),
    Variant("huber", {"loss": so.Huber(0.5)},
            lambda t: t.l2 + C * 0.5 * envelope(t, lambda u: cp.abs(t.r - u), 0.5), "regression", refusing={"sgd"}),
    Variant("nu regression", {"loss": so.NuEpsilonInsensitive(0.4)},
            lambda t: (t.l2 + C * (0.4 * t.free + cp.mean(cp.pos(cp.abs(t.r) - t.free))), [t.free >= 0]),
            "regression", refusing={"platt", "sgd"}),
    Variant("one class", {"loss": so.OneClass(0.3)},
            lambda t: t.l2 + C * (cp.mean(cp.pos(t.free - t.phi @ t.w)) / 0.3 - t.free), "novelty", ("rbf",)),
    Variant("svdd", {"loss": so.SVDD(0.3)}, smallest_ball, "novelty", refusing={"sgd"}),
    Variant("l1", {"penalty": so.L1()}, lambda t: cp.norm1(t.w) + hinges(t), kernels=LINEAR,
            refusing={"smo", "coordinate", *TEXTBOOK}),
    Variant("elastic net", {"penalty": so.ElasticNet(0.7)}, lambda t: 0.7 * cp.norm1(t.w) + 0.3 * t.l2 + hinges(t),
            kernels=LINEAR, refusing=TEXTBOOK),
    Variant("l1 logistic", {"loss": so.Logistic(), "penalty": so.Penalty(lambda w: 2 * cp.norm1(w))},
            lambda t: 2 * cp.norm1(t.w) + C * cp.sum(cp.logistic(-t.m)), kernels=LINEAR, refusing=CURVED),
    Variant("group lasso", {"penalty": so.Penalty(lambda w: cp.norm(w[:2]) + cp.norm(w[2:]))},
            lambda t: cp.norm(t.w[:2]) + cp.norm(t.w[2:]) + hinges(t), kernels=LINEAR, refusing=CONIC),
    Variant("two hinges", {"loss": so.MarginLoss(lambda m: cp.pos(1 - m) + 0.5 * cp.square(cp.neg(m)) + 0.25)},
            lambda t: t.l2 + hinges(t) + C * (cp.sum_squares(cp.neg(t.m)) / 2 + t.n / 4), refusing={"sgd"}),
    Variant("power", {"loss": so.MarginLoss(lambda m: cp.power(cp.pos(1 - m), 1.5))},
            lambda t: t.l2 + C * cp.sum(cp.pos(1 - t.m) ** 1.5), refusing=CURVED),
    Variant("tilted", {"loss": so.ResidualLoss(lambda r: cp.maximum(0.9 * r, -0.1 * r))},
            lambda t: t.l2 + C * cp.sum(0.5 * cp.abs(t.r) + 0.4 * t.r), "regression"),
    Variant("own margins", {"loss": so.Loss(lambda v: cp.pos(1 + v.data["z"] - cp.multiply(v.y, v.f)))},
            lambda t: t.l2 + C * cp.sum(cp.pos(1 + t.z - t.m))),
    Variant("robust", {"loss": so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.1 * v.norm))},
            lambda t: t.l2 + C * cp.sum(cp.pos(1 - t.m + 0.1 * cp.norm(t.w))), refusing=CONIC),
    Variant("fair", {"constraints": [so.CovarianceFairness("z", 0.05)]},
            lambda t: (t.l2 + hinges(t), [t.z @ t.f <= 0.05 * t.n, t.z @ t.f >= -0.05 * t.n]), refusing=TEXTBOOK),
    Variant("equality", {"constraints": [lambda v: cp.mean(v.f) == 0.1]},
            lambda t: (t.l2 + hinges(t), [cp.sum(t.f) == 0.1 * t.n]), refusing=TEXTBOOK),
    Variant("signs", {"constraints": [so.CoefficientSigns({1: 1, 4: 1})]},
            lambda t: (t.l2 + hinges(t), [t.w[1] >= 0, t.w[4] >= 0]), kernels=LINEAR, refusing=TEXTBOOK),
    Variant("ball", {"constraints": [lambda v: v.norm <= 1]},
            lambda t: (t.l2 + hinges(t), [cp.sum_squares(t.w) <= 1]), refusing=CONIC),
    Variant("dwd", {"loss": None, "penalty": None, "constraints": [lambda v: v.norm <= 1], "extra_cost": dwd_cost},
            dwd_formula, refusing=CONIC),
    Variant("svm+", SVM_PLUS, privileged_formula, refusing=CONIC - {"osqp"}),
]  # fmt: skip
