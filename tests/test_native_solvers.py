"""The native solvers on problems large enough to use blocks, shrinking, caches, samples and pools."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm as libsvm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

import svmopt as so
from svmopt.canonical.fused_tiles import make_tiles


def overlapping(n, features, seed=0):
    X, y = make_classification(
        n, features, n_informative=min(features, 6), n_redundant=0, flip_y=0.05, random_state=seed
    )
    return X, 2.0 * y - 1


def words(n, features):
    X = sparse.random_array((n, features), density=12 / features, rng=np.random.default_rng(1), format="csr")
    return X, np.where(X @ np.random.default_rng(2).normal(size=features) > 0.2, 1.0, -1.0)


def hinge_objective(solution, X, y, C):
    return solution.w @ solution.w / 2 + C * np.maximum(1 - y * (X @ solution.w + solution.b), 0).sum()


@pytest.mark.parametrize("features", [3, 40, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("density", [1.0, 0.1, 0.005])
def test_kernel_tiles_equal_the_plain_formula(features, dtype, density):
    random = np.random.default_rng(0)
    A, B = (random.normal(size=(n, features)) * (random.random((n, features)) < density) for n in (900, 700))
    rows, columns, coef = random.permutation(900)[:777], random.permutation(700)[:601], random.normal(size=601)
    gamma = 0.5 / max(features * density, 1)
    expected, tiles = rbf_kernel(A[rows], B[columns], gamma=gamma), make_tiles(so.RBF(gamma), A, B)
    error = 200 * np.finfo(dtype).eps
    assert np.abs(tiles.block(rows, columns, np.empty(expected.shape, dtype)) - expected).max() < error
    assert np.abs(tiles.product(rows, columns, coef, dtype) - expected @ coef).max() < 25 * error


@pytest.mark.parametrize(
    ("features", "options"), [(5, {}), (150, {}), (150, {"memory": 4e6}), (5, {"polish": False})], ids=str
)
def test_block_smo_agrees_with_libsvm(features, options):
    X, y = overlapping(5000 if features < 100 else 3000, features)
    solution = so.SVM(C=3, kernel=so.RBF(1 / features)).solve(X, y, solver="smo", **options)
    reference = libsvm.SVC(C=3, gamma=1 / features, tol=1e-6).fit(X, y)
    assert np.abs(solution.decision_function(X[:300]) - reference.decision_function(X[:300])).max() < 1e-3


def test_duplicate_rows_are_merged_and_given_back():
    X, y = overlapping(3000, 3)
    X, weights = X.round(), np.random.default_rng(0).integers(0, 3, len(y))
    svm = so.SVM(kernel=so.RBF(0.5))
    solution = svm.solve(X, y, sample_weight=weights)
    assert np.array_equal(solution.basis, X[solution.support]) and weights[solution.support].all()
    assert so.certify(svm, X, y, alpha=solution.alpha, b=solution.b, sample_weight=weights, tol=2e-6).ok


@pytest.mark.parametrize("loss", [so.Hinge(), so.SquaredHinge(), so.Pinball(0.2), so.NuHinge(0.6)], ids=repr)
@pytest.mark.parametrize("intercept", [True, False])
def test_the_linear_solvers_agree_with_each_other(loss, intercept):
    X, y = overlapping(4000, 8)
    svm = so.SVM(loss, C=0.1, intercept=intercept)
    newton, *others = (svm.solve(X, y, solver=name) for name in ("newton", "smo", "coordinate"))
    for other in others:
        assert other.objective == pytest.approx(newton.objective, rel=2e-6)


@pytest.mark.parametrize(("features", "expected"), [(300, "newton"), (6000, "coordinate")])
def test_sparse_text_gets_its_solver_and_libsvm_agrees(features, expected):
    X, y = words(2500, features)
    solution = so.SVM(C=0.5).solve(X, y)
    gram = (X @ X.T).toarray()
    reference = libsvm.SVC(C=0.5, kernel="precomputed", tol=1e-5).fit(gram, y)
    coef, support = reference.dual_coef_[0], reference.support_
    dual = np.abs(coef).sum() - coef @ gram[np.ix_(support, support)] @ coef / 2
    assert solution.solver == expected
    assert hinge_objective(solution, X, y, 0.5) == pytest.approx(dual, rel=2e-6)


@pytest.mark.parametrize("solver", ["auto", "smo", "newton", "coordinate"])
def test_a_large_hard_margin_on_overlapping_classes_is_refuted(solver):
    X, y = overlapping(6000, 10)
    with pytest.raises(so.NotSeparableError) as raised:
        so.SVM(C=math.inf).solve(X, y, solver=solver)
    weights = raised.value.witness.weights
    assert np.allclose((weights * (y > 0)) @ X, (weights * (y < 0)) @ X)


@pytest.mark.parametrize("robustness", [0.0, 0.1])
def test_pooled_conic_solve_equals_the_whole_problem(robustness):
    X, y = overlapping(4000, 4)
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    loss = so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + robustness * v.norm)) if robustness else so.Hinge()
    solution = so.SVM(loss, penalty=so.Penalty(lambda w: 20 * cp.norm(w))).solve(X, y, sample_weight=weights)
    w, b = cp.Variable(4), cp.Variable()
    losses = cp.pos(1 - cp.multiply(y, X @ w + b) + robustness * cp.norm(w))
    optimum = cp.Problem(cp.Minimize(20 * cp.norm(w) + weights @ losses)).solve(solver="CLARABEL")
    assert solution.certificate.dual <= optimum * (1 + 1e-8)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert abs(solution.alpha @ y) < 1e-4 and (solution.alpha <= weights + 1e-5).all()


@pytest.mark.parametrize("name", ["australian", "german.numer", "spambase", "svmguide1"])
@pytest.mark.parametrize("C", [0.01, 1000])
def test_raw_data_is_certified(dataset, name, C):
    X, y = dataset(name)
    solution = so.SVM(C=C).solve(X, y)
    assert hinge_objective(solution, X, np.where(y == y.max(), 1, -1), C) == pytest.approx(
        solution.certificate.dual, rel=1e-6
    )


def test_ijcnn1_is_certified_without_its_gram_matrix(dataset):
    import tracemalloc

    X, y = dataset("ijcnn1")
    tracemalloc.start()
    try:
        solution = so.SVM(C=32, kernel=so.RBF(2)).solve(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert solution.certificate.ok and peak < 1e9


def test_a_path_evaluates_a_dear_kernel_once(monkeypatch):
    X, y = overlapping(1000, 4)
    gram, entries = so.Wavelet.gram, []
    monkeypatch.setattr(so.Wavelet, "gram", lambda k, A, B: entries.append(len(A) * len(B)) or gram(k, A, B))
    so.path(so.SVM(kernel=so.Wavelet(2)), X, y, "C", [0.1, 1, 10])
    assert sum(entries) == len(y) ** 2


def test_a_constant_sparse_column_changes_nothing():
    X, y = words(2500, 60)
    padded = sparse.hstack([X[:, :30], np.full((len(y), 1), 7.0), X[:, 30:]], format="csr")
    plain, centred = (so.SVM().solve(Z, y, solver="newton", polish=False) for Z in (X, padded))
    assert centred.objective == pytest.approx(plain.objective, rel=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_outliers_far_from_the_centre_keep_their_near_distances(layout, monkeypatch):
    monkeypatch.setattr("svmopt.canonical.fused_tiles._DENSIFY_ENTRIES", 0)
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 5)) + 1e7 * (np.arange(300) % 10 == 0)[:, None]
    expected, rows = np.exp(-0.3 * np.square(X[:, None] - X).sum(axis=2)), np.arange(300)
    tiles, coef = make_tiles(so.RBF(0.3), layout(X), layout(X)), random.normal(size=300)
    assert np.abs(tiles.block(rows, rows, np.empty((300, 300))) - expected).max() < 1e-13
    assert np.abs(tiles.product(rows, rows, coef) - expected @ coef).max() < 1e-12


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", [so.Hinge(), so.SquaredHinge(), so.Logistic(), so.Quantile(0.3)])
def test_l1_on_many_features_is_solved_on_few(loss, layout):
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 700)) * (random.random((50, 700)) < 0.3)
    X[:, 1], X[:, 2] = X[:, 0], X[:, 2] + 100  # a tie and an offset
    y = np.sign(X[:, 0] + X[:, 650] + 0.3 * random.normal(size=50))
    svm = so.SVM(loss, C=2, penalty=so.L1())
    few, whole = svm.solve(layout(X), y), svm.solve(X, y, solver="clarabel")
    assert few.solver == "newton" and few.objective == pytest.approx(whole.objective, rel=2e-6)
    assert few.certificate.dual <= whole.objective and np.allclose(few.decision_function(X), X @ few.w + few.b)


def test_a_feature_that_is_left_out_voids_the_narrow_bound():
    random = np.random.default_rng(1)
    X, y = random.normal(size=(60, 900)), np.sign(random.normal(size=60))
    svm = so.SVM(penalty=so.L1())
    optimum = svm.solve(X, y, solver="clarabel").objective
    for steps in (5, 60, 120, 250):
        certificate = svm.solve(X, y, max_iter=steps, strict=False).certificate
        assert certificate.dual <= optimum <= certificate.primal * (1 + 1e-6)
