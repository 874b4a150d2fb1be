"""The optimum of a small SVM in 250-digit arithmetic, from the textbook's formulas. It uses none of svmopt.

The unknowns are z = (w, b, rho), where rho also stands for a nu-SVR's epsilon. An active-set method maximises
the dual, and the primal formula at the resulting model must then agree with it to 30 digits.
"""

import math
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import numpy as np

DIGITS = Context(prec=250, Emax=MAX_EMAX, Emin=MIN_EMIN)
ZERO, ONE, INF = Decimal(0), Decimal(1), Decimal("inf")
RIDGE = Decimal("1e-80")  # makes both problems strictly convex, so that no tie needs a rule
NOISE = Decimal("1e-50")  # the most by which that moves an optimum
_EXP = Context(prec=120, Emax=MAX_EMAX, Emin=MIN_EMIN)


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray | None
    loss: str = "Hinge"
    parameter: float | None = None  # the loss's own: width, tau, epsilon, q or nu
    C: float = 1.0
    weights: np.ndarray | None = None
    kernel: tuple = ("Linear",)  # or ("RBF", gamma), or ("Polynomial", degree, gamma, coef0)
    l1_ratio: float = 0.0
    intercept: bool = True
    limits: tuple = ()  # each (on, a, low, high) says low <= a'f <= high if on is "f", or the same of w
    stiffness: float = 0.0  # an extra cost of stiffness |w|^2 / 2
    cone: str = ""  # how the limits are written for svmopt; the oracle ignores it


def exact(x):
    return np.vectorize(Decimal, [object])(np.asarray(x, float).astype(object))[()]


def _huber(r, width):
    return r * r / 2 if abs(r) <= width else width * (abs(r) - width / 2)


def _softplus(x):
    tail = _EXP.exp(-abs(x))
    return max(x, 0) + (tail if tail < NOISE else _EXP.ln(1 + tail))


# The loss of a row from (y, f, parameter, rho).
LOSSES = {
    "Hinge": lambda y, f, p, rho: max(1 - y * f, ZERO),
    "SquaredHinge": lambda y, f, p, rho: max(1 - y * f, ZERO) ** 2,
    "HuberHinge": lambda y, f, p, rho: _huber(max(1 - y * f, ZERO), p) / p,
    "Pinball": lambda y, f, p, rho: max(1 - y * f, p * (y * f - 1)),
    "LeastSquares": lambda y, f, p, rho: (1 - y * f) ** 2,
    "Logistic": lambda y, f, p, rho: _softplus(-y * f),
    "Exponential": lambda y, f, p, rho: _EXP.exp(min(-y * f, 10**15)),
    "EpsilonInsensitive": lambda y, f, p, rho: max(abs(y - f) - p, ZERO),
    "Quantile": lambda y, f, p, rho: max(p * (y - f), (p - 1) * (y - f)),
    "Huber": lambda y, f, p, rho: _huber(y - f, p),
    "NuHinge": lambda y, f, p, rho: max(rho - y * f, ZERO) - p * rho,
    "NuEpsilonInsensitive": lambda y, f, p, rho: max(abs(y - f) - rho, ZERO) + p * rho,
    "OneClass": lambda y, f, p, rho: max(-f, ZERO) / p,
    "SVDD": lambda y, f, p, rho: max(y - f, ZERO) / p,  # y is k(x, x), w twice the centre, b = R^2 - |centre|^2
}

# A row's multipliers from (y, cost, parameter): each has (weight on f, weight on rho, target, low, high, ridge).
MULTIPLIERS = {
    "Hinge": lambda y, c, p: [(y, 0, 1, 0, c, 0)],
    "SquaredHinge": lambda y, c, p: [(y, 0, 1, 0, INF, 1 / (2 * c))],
    "HuberHinge": lambda y, c, p: [(y, 0, 1, 0, c, p / c)],
    "Pinball": lambda y, c, p: [(y, 0, 1, -p * c, c, 0)],
    "LeastSquares": lambda y, c, p: [(y, 0, 1, -INF, INF, 1 / (2 * c))],
    "EpsilonInsensitive": lambda y, c, p: [(1, 0, y - p, 0, c, 0), (-1, 0, -y - p, 0, c, 0)],
    "Quantile": lambda y, c, p: [(1, 0, y, (p - 1) * c, p * c, 0)],
    "Huber": lambda y, c, p: [(1, 0, y, -p * c, p * c, 1 / c)],
    "NuHinge": lambda y, c, p: [(y, -1, 0, 0, c, 0)],
    "NuEpsilonInsensitive": lambda y, c, p: [(1, 1, y, 0, c, 0), (-1, 1, -y, 0, c, 0)],
    "OneClass": lambda y, c, p: [(1, 0, 0, 0, c / p, 0)],
    "SVDD": lambda y, c, p: [(1, 0, y, 0, c / p, 0)],
}


class Oracle:
    """``low <= p* <= high``. Past 1e60 the problem counts as infeasible, and ``high`` is infinite."""

    def __init__(self, problem):
        with localcontext(DIGITS):
            self._prepare(problem)
            self.low, self.z = self._newton() if problem.loss in ("Logistic", "Exponential") else self._piecewise()
            self.high = INF if self.low > 1e60 else self.objective(self.z)
            if self.high < INF and abs(self.high - self.low) > abs(self.low) / 10**30 + NOISE:
                if self.low < 1e40:
                    raise ArithmeticError(f"The oracle did not prove its optimum: {self.low:.9e} to {self.high:.9e}.")
                self.high = INF  # only the ridge bridges a narrow contradiction
            slack = abs(self.low) / 10**20 + NOISE
            self.low, self.high = self.low - slack, self.high + slack

    def _prepare(self, problem):
        self.problem, n, name = problem, len(problem.X), problem.loss
        self.features = _features(exact(problem.X), *problem.kernel)
        self.y = (self.features**2).sum(axis=1) if problem.y is None else exact(problem.y)
        self.parameter, C = Decimal(problem.parameter or 0), Decimal(problem.C)
        weights = exact(np.ones(n) if problem.weights is None else problem.weights)
        self.rows, self.hard = np.flatnonzero(weights), math.isinf(problem.C)
        has_nu = problem.y is None or name.startswith("Nu")
        self.costs = {i: C * weights[i] / (weights.sum() if has_nu else 1) for i in self.rows}
        self.design = np.column_stack([self.features, [Decimal(problem.intercept)] * n, [ZERO] * n])
        self.quadratic = C / 2 if name == "SVDD" else 1 - Decimal(problem.l1_ratio) + Decimal(problem.stiffness)
        self.curvature = np.array([self.quadratic or RIDGE] * self.features.shape[1] + [RIDGE, RIDGE])
        self.axes = exact(np.eye(len(self.curvature)))
        self.prices = self.axes[-2] * (C if problem.y is None else 0)
        self.limits = [
            (exact(a) @ (self.design if on == "f" else self.axes[:-2]), Decimal(low), Decimal(high))
            for on, a, low, high in problem.limits
        ]

    def _losses(self, z):
        f, loss = self.design @ z, LOSSES[self.problem.loss]
        return {i: loss(self.y[i], f[i], self.parameter, z[-1]) for i in self.rows}

    def objective(self, z):
        """The primal formula, leaving out the constraints and a hard margin."""
        w = z[:-2]
        value = self.quadratic * (w @ w) / 2 + Decimal(self.problem.l1_ratio) * abs(w).sum() + self.prices @ z
        return value + (0 if self.hard else sum(self.costs[i] * loss for i, loss in self._losses(z).items()))

    def violation(self, z):
        """By how much the worst inequality, or row of a hard margin, is broken."""
        broken = [max(low - a @ z, a @ z - high) for a, low, high in self.limits if low < high]
        return max([ZERO, *broken, *(self._losses(z).values() if self.hard else ())])

    def _piecewise(self):
        name, l1 = self.problem.loss, Decimal(self.problem.l1_ratio)
        terms = [
            (on_f * self.design[i] + on_rho * self.axes[-1], *rest)
            for i in self.rows
            for on_f, on_rho, *rest in MULTIPLIERS[name](self.y[i], self.costs[i], self.parameter)
        ]
        terms += [(axis, 0, -l1, l1, 0) for axis in self.axes[:-2] if l1]
        terms += [(a, low, 0, INF, 0) for a, low, _ in self.limits if low > -INF]
        terms += [(-a, -high, 0, INF, 0) for a, _, high in self.limits if high < INF]
        on_rho = {"NuHinge": -1, "NuEpsilonInsensitive": 1}.get(name, 0) * self.parameter
        prices = self.prices + (on_rho * Decimal(self.problem.C) if on_rho else 0) * self.axes[-1]
        A, t, low, high, d = (np.array(column) + ZERO for column in zip(*terms, strict=True))
        scaled = A / self.curvature
        beta = _maximise(scaled @ A.T + np.diag(d + RIDGE), t + scaled @ prices, low, high)
        z = (beta @ A - prices) / self.curvature
        return t @ beta - (d @ beta**2 + self.curvature @ z**2) / 2, z

    def _newton(self):
        """Damped Newton steps on a smooth loss with the L2 penalty, until the entropy dual meets the primal."""
        A = self.design[self.rows] * self.y[self.rows, None]
        costs, logistic = np.array([*self.costs.values()]), self.problem.loss == "Logistic"
        z, value = 0 * self.curvature, self.objective(0 * self.curvature)
        for _ in range(1000):
            odds = np.array([_EXP.exp(-m) for m in A @ z])
            slopes = odds / (1 + odds) if logistic else odds
            hessian = A.T * (costs * (slopes / (1 + odds) if logistic else odds)) @ A + np.diag(self.curvature)
            gradient = self.curvature * z - (costs * slopes) @ A
            step = _solve(hessian, -gradient)
            if -(gradient @ step) < value / 10**30 and gradient @ (gradient / self.curvature) < value / 10**35:
                break
            while (lower := self.objective(z + step)) > value * (1 + Decimal("1e-45")):
                step = step / 2
            z, value = z + step, lower
        entropy = sum(
            c * (-_xlogx(a) - _xlogx(1 - a) if logistic else a - _xlogx(a)) for c, a in zip(costs, slopes, strict=True)
        )
        return entropy - (((costs * slopes) @ A) ** 2 / self.curvature).sum() / 2, z


def _xlogx(x):
    return x * _EXP.ln(x) if x else x


def _features(X, name, *parameters):
    """X itself, or a Cholesky factor of the Gram matrix."""
    if name == "Linear":
        return X
    L = np.full((len(X), len(X)), ZERO)
    for i, j in zip(*np.tril_indices(len(X)), strict=True):
        if name == "RBF":
            distance = Decimal(parameters[0]) * ((X[i] - X[j]) ** 2).sum()
            k = _EXP.exp(-distance) if distance < 300 else ZERO
        else:
            k = (Decimal(parameters[1]) * (X[i] @ X[j]) + Decimal(parameters[2])) ** parameters[0]
        rest = k - L[i] @ L[j]
        L[i, j] = (rest + (k + RIDGE) / 10**105).sqrt() if i == j else rest / L[j, j]
    return L


def _solve(matrix, right):
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    table = np.column_stack([matrix, right])
    for i in range(len(right)):
        row = table[i, i + 1 :] / table[i, i]
        table[:, i + 1 :] -= np.outer(table[:, i], row)
        table[i, i + 1 :] = row
    return table[:, -1]


def _maximise(Q, t, low, high):
    """The maximiser of t'x - x'Qx / 2 over a box that holds 0, by the primal active-set method."""
    x, free = 0 * t, (low < 0) & (high > 0)
    for _ in range(1000):
        if len(k := np.flatnonzero(free)):
            step = _solve(Q[np.ix_(k, k)], t[k] - Q[k] @ x)
            ends = np.where(step > 0, high[k], low[k])
            length, j = min(((ends[j] - x[k[j]]) / step[j] if step[j] else INF, j) for j in range(len(k)))
            x[k] += min(length, ONE) * step
            if length < 1:
                x[k[j]], free[k[j]] = ends[j], False
                continue
        gain = (t - Q @ x) * np.where(free | (low == high), 0, np.where(x == low, 1, -1)).astype(object)
        if gain.max() < RIDGE / 10**20:
            break
        free[gain.argmax()] = True
    return x
