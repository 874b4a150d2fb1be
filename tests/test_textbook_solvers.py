"""Platt's SMO, stochastic subgradient descent, and exact pivoting."""

import json
import math
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse

import svmopt as so


def test_exact_worked_examples():
    three = so.SVM(C=math.inf).solve([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"], "exact")
    numbers = [*three.alpha, *three.w, three.b, three.certificate.primal, three.certificate.dual, three.certificate.gap]
    assert numbers == [F(1, 4), 0, F(1, 4), F(1, 2), F(1, 2), -2, F(1, 4), F(1, 4), 0]
    assert all(isinstance(x, F) for x in numbers)
    assert three.decision_function([[2, 3]]).tolist() == [0.5] and three.predict([[0, 0]]).tolist() == ["no"]
    assert json.loads(json.dumps(three.to_dict()))["b"] == -2 and "Certified" in str(three)
    xor = so.kernel_dual([[-1, -1], [1, 1], [-1, 1], [1, -1]], [0, 0, 1, 1], so.Polynomial(2), math.inf).solve("exact")
    assert [*xor.alpha, xor.b, xor.objective] == [F(1, 8)] * 4 + [0, F(1, 4)] and not xor.certificate.assumptions


@pytest.mark.parametrize("power", [1, 2])
def test_exact_takes_the_data_as_given(power):
    """The textbook's primal and dual, in fractions, on numbers whose products, sums and centring all round."""
    random, exact = np.random.default_rng(power), np.frompyfunc(F, 1, 1)
    X, y, weights = random.normal(size=(14, 2)) + 1000.1, np.resize([1, -1], 14), random.uniform(0.1, 2, 14)
    loss = so.Hinge() if power == 1 else so.SquaredHinge()
    solution = so.SVM(loss, C=0.3).solve(X, y, "exact", sample_weight=weights)
    X, y, cost, alpha, w = exact(X), y.astype(object), F(0.3) * exact(weights), solution.alpha, solution.w
    assert alpha @ y == 0 and min(alpha) >= 0 and (power == 2 or (alpha <= cost).all()) and ((alpha * y) @ X == w).all()
    primal = w @ w / 2 + cost @ np.maximum(1 - y * (X @ w + solution.b), 0) ** power
    dual = alpha.sum() - w @ w / 2 - (power - 1) * (alpha**2 / (4 * cost)).sum()
    assert primal == dual == solution.certificate.primal == solution.certificate.dual


LOSSES = [so.Hinge(), so.Pinball(0.5), so.EpsilonInsensitive(1), so.NuHinge(0.5), so.NuEpsilonInsensitive(), so.SVDD()]


@pytest.mark.parametrize("seed", range(48))
def test_exact_ends_on_degenerate_problems_and_smo_brackets_it(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(-1, 2, (16, 2)), random.permutation(np.resize([1, -1], 16))
    kernel = so.Polynomial(2) if seed // 6 % 2 else so.Linear()
    svm = so.SVM(LOSSES[seed % 6], 2.0 ** random.integers(-2, 3), kernel, intercept=seed < 36)
    exact = svm.solve(X, y, "exact", max_iter=1000).certificate
    assert exact.gap == 0 and isinstance(exact.primal, F)
    bounds = svm.solve(X, y, "smo", strict=False).certificate
    assert bounds.dual <= exact.primal <= bounds.primal


def test_exact_states_a_rounded_kernel(cancer):
    certificate = so.SVM(kernel=so.RBF(0.3)).solve(cancer[0][::5], cancer[1][::5], "exact").certificate
    assert certificate.gap == 0 and "float64 Gram matrix" in certificate.assumptions[0]


def test_exact_separates_what_float64_barely_can():
    solution = so.SVM(C=math.inf).solve([[1.0], [1 + 2.0**-52]], [0, 1], "exact")
    assert [*solution.w, solution.b] == [2**53, -(2**53) - 1]


@pytest.mark.parametrize(
    ("shape", "kernel", "limit"),
    [((401, 2), so.Linear(), "terms"), ((100, 3000), so.Linear(), "products"), ((200, 2), so.RBF(), "work")],
)
def test_exact_refuses_large_problems(shape, kernel, limit):
    X = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(so.TooLargeError, match=limit):
        so.SVM(kernel=kernel).solve(X, X[:, 0] > 0, "exact")


@pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.3)], ids=repr)
def test_platt_needs_no_polish(cancer, kernel):
    solution = so.SVM(kernel=kernel).solve(*cancer, "platt", polish=False)
    assert not solution.polished
    assert solution.objective == pytest.approx(so.SVM(kernel=kernel).solve(*cancer, "clarabel").objective, rel=2e-6)


def test_sgd_closes_in_and_is_never_polished(cancer):
    X, y = cancer
    few, many = (so.SVM().solve(X, y, "sgd", max_iter=passes, strict=False) for passes in (5, 500))
    assert 1e-6 < many.certificate.relative_gap < min(few.certificate.relative_gap / 10, 0.01) and not many.polished
    assert many.objective == pytest.approx(many.w @ many.w / 2 + np.maximum(1 - y * (X @ many.w + many.b), 0).sum())
    np.testing.assert_allclose(so.SVM().solve(sparse.csr_array(X), y, "sgd", max_iter=5, strict=False).w, few.w)
    with pytest.raises(so.NotCertifiedError, match="strict=False"):
        so.SVM().solve(X, y, "sgd")


def test_sgd_refuses_a_hard_margin(cancer):
    with pytest.raises(so.UnsupportedSolverError, match="finite C"):
        so.SVM(C=math.inf).solve(*cancer, "sgd")
