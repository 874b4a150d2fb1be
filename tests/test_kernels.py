import math

import numpy as np
import pytest
from scipy import sparse

import svmopt as so
from svmopt.canonical.cholesky import pivoted_cholesky
from svmopt.canonical.fused_tiles import make_tiles

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(7, 3)), RANDOM.normal(size=(5, 3))


def cubic_spline(u):
    u = abs(u)
    return 2 / 3 - u**2 + u**3 / 2 if u < 1 else max(2 - u, 0) ** 3 / 6


def rbf(x, z):
    return math.exp(-0.3 * math.dist(x, z) ** 2)


FORMULAS = [
    (so.Linear(), np.dot),
    (so.Polynomial(3, 0.5, 2), lambda x, z: (0.5 * x @ z + 2) ** 3),
    (so.RBF(0.3), rbf),
    (so.Gaussian(2), lambda x, z: math.exp(-(math.dist(x, z) ** 2) / 8)),
    (so.Laplacian(2), lambda x, z: math.exp(-math.dist(x, z) / 2)),
    (so.BSpline(3, 1.5), lambda x, z: math.prod(map(cubic_spline, (x - z) / 1.5))),
    (so.BSpline(1, 2), lambda x, z: np.maximum(1 - abs(x - z) / 2, 0).prod()),
    (so.Wavelet(2), lambda x, z: math.prod(math.cos(1.75 * u) * math.exp(-u * u / 2) for u in (x - z) / 2)),
    (np.float64(2) * so.RBF(0.3) + so.Linear(), lambda x, z: 2 * rbf(x, z) + x @ z),
    (so.RBF(0.3) * so.Linear(), lambda x, z: rbf(x, z) * (x @ z)),
    (so.RBF(0.3).weighted(lambda X: 2 + X[:, 0]), lambda x, z: (2 + x[0]) * rbf(x, z) * (2 + z[0])),
    (so.Kernel(lambda A, B, c: (A @ B.T) * c, c=3), lambda x, z: 3 * x @ z),
    (so.Sigmoid(0.5, -1), lambda x, z: math.tanh(0.5 * x @ z - 1)),
]


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS, ids=[repr(kernel) for kernel, _ in FORMULAS])
@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
def test_gram_matrix_follows_the_formula(kernel, formula, left, right):
    np.testing.assert_allclose(kernel(left(A), right(B)), [[formula(x, z) for z in B] for x in A], atol=1e-13)


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS[:-1], ids=[repr(kernel) for kernel, _ in FORMULAS[:-1]])
def test_kernel_solves_like_its_precomputed_matrix(cancer, kernel, formula):
    X, y, Z = cancer[0][::3, :3], cancer[1][::3], B
    K, new = (np.array([[formula(x, z) for z in X] for x in rows]) for rows in (X, Z))
    assert so.mercer_check(kernel, X).ok
    solution, expected = so.SVM(kernel=kernel).solve(X, y), so.SVM(kernel=so.Precomputed()).solve(K, y)
    np.testing.assert_allclose(solution.decision_function(Z), expected.decision_function(new), atol=1e-5)


@pytest.mark.parametrize("kernel", [so.RBF(0.3), so.Laplacian(2), so.Wavelet(2), so.BSpline(3, 2)], ids=repr)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_large_offset_costs_no_digits(cancer, kernel, kind):
    X, y = np.round(cancer[0] * 64) / 64, cancer[1]  # so that the shift itself is exact
    far, svm = kind(X + 2.0**30), so.SVM(kernel=kernel)
    np.testing.assert_allclose(kernel(far, far), kernel(X, X), atol=1e-12)
    np.testing.assert_allclose(
        svm.solve(far, y).decision_function(far), svm.solve(X, y).decision_function(X), atol=1e-5
    )


@pytest.mark.parametrize(("degree", "features", "columns"), [(2, 2, 5), (3, 3, 19)])
def test_polynomial_feature_map(degree, features, columns):
    kernel, X = so.Polynomial(degree, 0.7, 1.5), A[:, :features]
    np.testing.assert_allclose(kernel.feature_map(X) @ kernel.feature_map(X).T, (0.7 * X @ X.T + 1.5) ** degree)
    assert kernel.feature_map(X, constant=False).shape == (7, columns)


def test_an_indefinite_kernel_is_refused_until_it_is_clipped(cancer):
    X, y = cancer
    kernel, (values, vectors) = so.Sigmoid(1, -1), np.linalg.eigh(np.tanh(X @ X.T - 1))
    check = so.mercer_check(kernel, X)
    assert not check.ok and check.lowest_eigenvalue == pytest.approx(values[0])
    svm = so.SVM(kernel=kernel)
    for call in svm.solve, svm.primal, svm.dual, lambda X, y: so.cross_check(svm, X, y):
        with pytest.raises(so.NotConvexError, match=f"{values[0]:.3g}.*clipped"):
            call(X, y)
    np.testing.assert_allclose(kernel.clipped(X)(X, X), (vectors * np.maximum(values, 0)) @ vectors.T, atol=1e-7)
    assert so.SVM(kernel=kernel.clipped(X)).solve(X, y).certificate.ok


def test_a_precomputed_matrix_can_be_clipped(cancer):
    K = np.tanh(cancer[0] @ cancer[0].T - 1)
    solution = so.SVM(kernel=so.Precomputed().clipped(K)).solve(K, cancer[1])
    expected = so.SVM(kernel=so.Sigmoid(1, -1).clipped(cancer[0])).solve(*cancer)
    np.testing.assert_allclose(solution.decision_function(K[:9]), expected.decision_function(cancer[0][:9]), atol=1e-5)


def test_a_kernel_that_is_not_symmetric_is_refused(cancer):
    with pytest.raises(so.NotConvexError, match="not symmetric"):
        so.SVM(kernel=so.Kernel(lambda A, B: A @ B.T + A[:, :1])).solve(*cancer)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: so.RBF(0), "gamma"),
        (lambda: so.Polynomial(2.5), "whole number"),
        (lambda: so.BSpline(2), "odd"),
        (lambda: -1 * so.RBF(), "negative"),
        (lambda: so.Precomputed() + so.RBF(), "Combine the matrices"),
        (lambda: so.RBF()(A, B[:, :2]), "features"),
        (lambda: so.Kernel(lambda A, B: A.sum())(A, B), "Gram matrix"),
    ],
)
def test_bad_kernels(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_large_factor_reproduces_its_gram_matrix():
    features = np.random.default_rng(0).normal(size=(1600, 30))
    R, order = pivoted_cholesky(features @ features.T)
    assert 30 <= len(R) < 60 and np.allclose(R.T @ R, features[order] @ features[order].T)


@pytest.mark.parametrize("layout", ["dense", "thin", "offset"])
@pytest.mark.parametrize(
    "kernel", [so.Polynomial(1), so.Polynomial(3, 0.1, 0), so.Polynomial(4, 0.01, -1), so.Laplacian(3)]
)
def test_compiled_kernels_follow_their_formula(kernel, layout):
    random = np.random.default_rng(0)
    A = random.normal(size=(600, 40)) * (random.random((600, 40)) < (0.1 if layout == "thin" else 1))
    A += 1e6 * (layout == "offset")
    B, coef = np.r_[A[:3], A[:4] + 1e-7], random.normal(size=7)
    if isinstance(kernel, so.Laplacian):
        expected = np.exp(-np.linalg.norm(A[:, None] - B, axis=2) / 3)
    else:
        expected = (kernel.gamma * A @ B.T + kernel.coef0) ** kernel.degree
    tiles, rows, columns, size = make_tiles(kernel, A, B), np.arange(600), np.arange(7), np.abs(expected).max()
    assert np.abs(tiles.block(rows, columns, np.empty((600, 7))) - expected).max() <= 1e-14 * size
    assert np.abs(tiles.product(rows, columns, coef) - expected @ coef).max() <= 1e-13 * size
