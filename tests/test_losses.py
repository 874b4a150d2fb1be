"""Recognising piecewise losses, and the catalogue against LIBSVM."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm as libsvm
from sklearn.linear_model import LogisticRegression

import svmopt as so
from svmopt.model.terms import decompose


def random_loss(seed):
    """A convex tree of affine, pos, neg, abs, square, huber, sums, multiples and maxima. It is nonnegative."""

    def loss(x):
        random = np.random.default_rng(seed)

        def linear():
            inner = random.uniform(-2, 2) * x + random.uniform(-1, 1)
            return (cp.pos, cp.neg, cp.abs)[random.integers(3)](inner)

        def tree(depth):
            match random.integers(0 if depth else 3, 6):
                case 0:
                    return tree(depth - 1) + random.uniform(0, 2) * tree(depth - 1)
                case 1:
                    return cp.maximum(tree(depth - 1), tree(depth - 1) - random.uniform(-1, 1))
                case 2:
                    return cp.pos(tree(depth - 1) - random.uniform(0, 1))
                case 3:
                    return cp.square(linear())
                case 4:
                    return cp.huber(linear(), random.uniform(0.2, 2)) / 2
            return linear()

        return tree(2) + 0.3 * cp.pos(1 - x)

    return loss


@pytest.mark.parametrize("seed", range(40))
def test_conjugate_against_a_brute_force_supremum(seed):
    function, x = random_loss(seed), np.linspace(-12, 12, 48_001)
    values = function(cp.Constant(x)).value
    terms, constant = decompose(so.MarginLoss(function).profile)
    t, lo, hi, d = np.array(terms, float).T
    slopes = np.diff(values) / np.diff(x)
    for total in np.random.default_rng(seed).uniform(-slopes[-1], -slopes[0], 8):
        beta, left = np.zeros(len(t)), total
        for k in range(len(t)):
            beta[k] = np.clip(left, lo[k], hi[k])
            left -= beta[k]
        supremum = np.max(-total * x - values)
        conjugate = d @ beta**2 / 2 - t @ beta - float(constant)
        assert abs(left) < 1e-9
        assert -1e-9 <= conjugate - supremum <= (x[1] - x[0]) * np.ptp(slopes)


@pytest.mark.parametrize("seed", range(24))
def test_smo_against_the_cvxpy_primal(cancer, seed):
    X, y, function = cancer[0][::3], cancer[1][::3], random_loss(100 + seed)
    kernel = so.Polynomial(2, 0.3, 1) if seed % 3 else so.Linear()
    features = kernel.feature_map(X) if seed % 3 else X
    w, b = cp.Variable(features.shape[1]), cp.Variable()
    argument = cp.multiply(y, features @ w + b) if seed % 2 else y - features @ w - b
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(function(argument)))).solve("CLARABEL")
    svm = so.SVM((so.MarginLoss if seed % 2 else so.ResidualLoss)(function), kernel=kernel)
    assert svm.solve(X, y, "smo").objective == pytest.approx(optimum, rel=2e-6, abs=1e-7)


@pytest.mark.parametrize(
    "function",
    [lambda m: cp.power(cp.pos(1 - m), 2.0001), lambda m: cp.square(cp.square(1 - m)), lambda m: cp.logistic(-m)],
)
def test_a_loss_that_is_only_nearly_quadratic_is_not_recognised(function):
    assert so.MarginLoss(function).profile is None


def test_a_loss_with_a_domain_is_certified(cancer):
    X, y = cancer[0][::3], cancer[1][::3]
    w, b = cp.Variable(5), cp.Variable()
    objective = cp.sum_squares(w) / 2 + cp.sum(cp.inv_pos(2 + cp.multiply(y, X @ w + b)))
    solution = so.SVM(so.MarginLoss(lambda m: cp.inv_pos(2 + m))).solve(X, y)
    assert solution.objective == pytest.approx(cp.Problem(cp.Minimize(objective)).solve("CLARABEL"), rel=2e-6)


TIGHT = {"gamma": 0.3, "tol": 1e-10}


@pytest.mark.parametrize(
    ("loss", "C", "peer", "scale"),
    [
        (so.Hinge(), 2, libsvm.SVC(C=2, **TIGHT), lambda s: 1),
        (so.NuHinge(0.4), 1, libsvm.NuSVC(nu=0.4, **TIGHT), lambda s: 1 / s.variables["rho"]),
        (so.OneClass(0.3), 1, libsvm.OneClassSVM(nu=0.3, **TIGHT), lambda s: 0.3 * 90),
        (so.SVDD(0.3), 1, libsvm.OneClassSVM(nu=0.3, **TIGHT), lambda s: 0.3 * 90 / 2),
        (so.EpsilonInsensitive(0.2), 2, libsvm.SVR(C=2, epsilon=0.2, **TIGHT), lambda s: 1),
        (so.NuEpsilonInsensitive(0.4), 2 * 80, libsvm.NuSVR(C=2, nu=0.4, **TIGHT), lambda s: 1),
    ],
)
def test_catalogue_against_libsvm(cancer, diabetes, loss, C, peer, scale):
    X, y = diabetes if loss.task == "regression" else cancer
    solution = so.SVM(loss, C, so.RBF(0.3)).solve(X, None if loss.task == "novelty" else y)
    expected = getattr(peer.fit(X, y), "decision_function", peer.predict)(X + 0.1)
    np.testing.assert_allclose(scale(solution) * solution.decision_function(X + 0.1), expected, atol=1e-4)


def test_logistic_against_scikit_learn(cancer):
    solution, peer = (
        so.SVM(so.Logistic(), C=2).solve(*cancer, tol=1e-9),
        LogisticRegression(C=2, tol=1e-10).fit(*cancer),
    )
    np.testing.assert_allclose([*solution.w, solution.b], [*peer.coef_[0], *peer.intercept_], atol=1e-4)


def test_nu_bounds_the_shares_of_errors_and_of_support_vectors(cancer):
    solution = so.SVM(so.NuHinge(0.4), kernel=so.RBF(0.3)).solve(*cancer)
    assert (solution.slack > 1e-9).mean() <= 0.4 <= len(solution.support) / 90


def test_an_infeasible_nu_is_refused_before_any_kernel_is_computed():
    def kernel(A, B):
        raise AssertionError("the kernel was computed")

    svm, X, y = so.SVM(so.NuHinge(0.5), kernel=so.Kernel(kernel)), np.eye(10), [0] * 8 + [1] * 2
    for call in svm.solve, svm.primal, svm.dual, lambda X, y: so.cross_check(svm, X, y):
        with pytest.raises(so.InfeasibleError, match=r"largest feasible nu is 0\.4\b"):
            call(X, y)


@pytest.mark.parametrize("solver", ["auto", "smo", "clarabel", "exact"])
def test_the_largest_feasible_nu_is_feasible(cancer, solver):
    rows = np.r_[np.flatnonzero(cancer[1] > 0)[:18], np.flatnonzero(cancer[1] < 0)[:6]]
    solution = so.SVM(so.NuHinge(0.5), kernel=so.RBF(0.3)).solve(cancer[0][rows], cancer[1][rows], solver)
    np.testing.assert_allclose(solution.alpha[18:].astype(float), 1 / 24)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_loss_that_reads_the_targets_is_recognised_at_any_size(offset):
    random = np.random.default_rng(0)
    X = random.normal(size=(21_000, 2))
    y = X[:, 0] + random.normal(size=len(X)) + offset
    written = so.Loss(lambda v: cp.maximum(0.9 * (v.y - v.f), 0.1 * (v.f - v.y)))
    solution, built_in = so.SVM(written).solve(X, y, solver="newton"), so.SVM(so.Quantile(0.9)).solve(X, y)
    assert solution.objective == pytest.approx(built_in.objective, rel=2e-6)


@pytest.mark.parametrize(
    "loss",
    [
        lambda f, y, m: cp.pos(m - cp.multiply(np.sign(y), f)),
        lambda f, y, m: cp.abs(y - f) + cp.abs(m - f),
        lambda f, y, m: cp.abs(y - f - m) + cp.square(f),
        lambda f, y, m: cp.pos(cp.abs(f - y) - m),
        lambda f, y, m: cp.abs(y - 2 * f),
    ],
)
def test_losses_with_constants_by_row(loss):
    random = np.random.default_rng(1)
    X, y, m = random.normal(size=(30, 2)), random.normal(size=30), random.random(30)
    w, b = cp.Variable(2), cp.Variable()
    expected = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss(X @ w + b, y, m)))).solve(solver="CLARABEL")
    solution = so.SVM(so.Loss(lambda v: loss(v.f, v.y, m))).solve(X, y, solver="smo")
    assert solution.objective == pytest.approx(expected, rel=1e-6)
