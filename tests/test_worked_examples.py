"""The textbook's worked examples, LIBSVM's published figures, and the builders."""

import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import MinMaxScaler

import svmopt as so
from svmopt.solvers.backends import installed

THREE = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
XOR = np.array([[-1.0, -1], [1, 1], [-1, 1], [1, -1]]), np.array([-1, -1, 1, 1])
CVXPY = [name for name in ("osqp", "ecos", "clarabel") if name in installed()]


@pytest.mark.parametrize("solver", [*CVXPY, "smo", "newton", "platt"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_three_points(form, solver):
    formulation = so.hard_margin_primal(*THREE) if form == "primal" else so.lagrangian_dual(*THREE, C=math.inf)
    solution = formulation.solve(solver)
    np.testing.assert_allclose([*solution.w, solution.b], [0.5, 0.5, -2], atol=1e-6)
    np.testing.assert_allclose(solution.alpha, [0.25, 0, 0.25], atol=1e-6)
    assert [solution.certificate.primal, solution.certificate.dual] == pytest.approx([0.25, 0.25])
    assert formulation.problem.value == pytest.approx(0.25)
    assert solution.support.tolist() == [0, 2]
    np.testing.assert_allclose(solution.geometric_margin, np.array([1, 1.5, 1]) * 2**0.5, atol=1e-5)
    assert solution.band_width == pytest.approx(8**0.5)


@pytest.mark.parametrize("solver", [*CVXPY, "smo", "platt"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_xor(form, solver):
    solution = getattr(so.SVM(C=math.inf, kernel=so.Polynomial(2, 1, 1)), form)(*XOR).solve(solver)
    np.testing.assert_allclose([*solution.alpha, solution.b], [1 / 8] * 4 + [0], atol=1e-6)
    Z = np.random.default_rng(0).normal(size=(5, 2))
    np.testing.assert_allclose(solution.decision_function(Z), -Z[:, 0] * Z[:, 1], atol=1e-5)


def test_xor_in_its_feature_space():
    kernel = so.Polynomial(2, 1, 1)
    np.testing.assert_array_equal(kernel(XOR[0], XOR[0]), 1 + 8 * np.eye(4))
    w = so.hard_margin_primal(kernel.feature_map(XOR[0]), XOR[1]).solve().w
    np.testing.assert_allclose(np.sort(w), [-(0.5**0.5), 0, 0, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "scaled", "C", "gamma", "objective", "right"),
    [
        ("heart_scale", False, 1, 1 / 13, 100.877288, None),
        ("svmguide1", False, 1, 1 / 4, 1061.528918, 2677),
        ("svmguide1", True, 1, 1 / 4, 507.307046, 3846),
        ("svmguide1", True, 2, 2, None, 3875),
        ("svmguide3", True, 128, 1 / 8, None, 36),
        ("a1a", False, 1, 1 / 119, 673.031415, 25875),
    ],
)
def test_published_libsvm_figures(dataset, name, scaled, C, gamma, objective, right):
    X, y = dataset(name)
    Z, labels = (X, y) if right is None else dataset(f"{name}.t")
    X, Z = np.pad(X.toarray(), [(0, 0), (0, Z.shape[1] - X.shape[1])]), Z.toarray()
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, Z = scaler.transform(X), scaler.transform(Z)
    solution = so.SVM(C=C, kernel=so.RBF(gamma)).solve(X, y)
    if objective is not None:  # LIBSVM stops early, and prints scaled data to six digits
        assert solution.certificate.dual == pytest.approx(objective, abs=1e-3)
    if right is None:
        assert len(solution.support) == 132
    else:
        assert abs((solution.predict(Z) == labels).sum() - right) <= 2


@pytest.mark.parametrize("solver", CVXPY)
@pytest.mark.parametrize("build", [so.soft_margin_primal, so.lagrangian_dual])
def test_unscaled_breast_cancer(build, solver):
    solution = build(*load_breast_cancer(return_X_y=True), C=1.0).solve(solver)
    assert solution.certificate.primal == pytest.approx(48.8757257, rel=1e-6)


def test_problems_can_be_solved_by_cvxpy_alone(cancer):
    X, y = cancer
    primal, dual = so.soft_margin_primal(X, y, C=2), so.lagrangian_dual(X, y, C=2)
    assert isinstance(primal.problem, cp.Problem) and set(primal.variables) == {"w", "b", "xi"}
    assert primal.problem.solve("CLARABEL") == pytest.approx(dual.problem.solve("CLARABEL"))
    np.testing.assert_allclose(primal.constraints["margin"].dual_value, dual.variables["alpha"].value, atol=1e-3)
    assert dual.constraints["balance"].dual_value == pytest.approx(primal.variables["b"].value, abs=1e-4)


@pytest.mark.parametrize("solver", CVXPY)
def test_a_large_singular_gram_matrix_is_no_dcp_error(cancer, solver):
    X, y = 30 * cancer[0][:, :3], cancer[1]
    formulation = so.kernel_dual(X @ X.T, y, so.Precomputed(), C=0.01)
    assert formulation.problem.is_dcp()
    assert formulation.solve(solver).objective == pytest.approx(so.SVM(C=0.01).solve(X, y).objective, rel=2e-6)


@pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.3)])
@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array, pd.DataFrame, np.asfortranarray, np.int16]
)
def test_kinds_of_input(cancer, convert, kernel):
    X, y = np.round(2 * cancer[0][::2]), cancer[1][::2]
    svm, labels = so.SVM(kernel=kernel), pd.Series(np.where(y > 0, "well", "ill"))
    expected = svm.solve(X, y)
    for solution in (
        svm.solve(convert(X), labels),
        *(f(convert(X), labels).solve("clarabel") for f in (svm.primal, svm.dual)),
    ):
        np.testing.assert_allclose(solution.decision_function(convert(X)), expected.decision_function(X), atol=1e-5)
        assert ((solution.predict(X) == "well") == (expected.predict(X) > 0)).all()


def test_a_formulation_keeps_its_own_data(cancer):
    X, y, z = cancer[0].copy(), cancer[1].copy(), cancer[0][:, 0].copy()
    svm = so.SVM(constraints=[so.CovarianceFairness("z", 0.1)])
    expected, formulation = svm.solve(X, y, data={"z": z}), svm.primal(X, y, data={"z": z})
    np.testing.assert_array_equal(X, cancer[0])
    X[:], y[:], z[:] = 0, 1, 0
    assert formulation.solve("clarabel").objective == pytest.approx(expected.objective, rel=2e-6)


@pytest.mark.parametrize("solver", [*CVXPY, "smo", "platt", "exact"])
def test_intercept_with_no_free_support_vector(solver):
    solution = so.SVM(C=0.01).solve([[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1], solver)
    assert not len(solution.kkt_cases()["free"])
    assert solution.w[0] == pytest.approx(0.06) and -1 - 1e-9 <= solution.b <= 0.76 + 1e-9


def test_kkt_cases_match_the_margins(cancer):
    solution = so.SVM().solve(*cancer)
    cases, margin = solution.kkt_cases(), cancer[1] * (cancer[0] @ solution.w + solution.b)
    assert sorted([*cases["zero"], *cases["free"], *cases["bound"]]) == list(range(90))
    assert margin[cases["zero"]].min() > 1 > margin[cases["bound"]].max()
    np.testing.assert_allclose(margin[cases["free"]], 1, atol=1e-6)
    np.testing.assert_allclose(solution.slack, np.maximum(1 - margin, 0), atol=1e-12)
    assert cases["misclassified"].tolist() == np.flatnonzero(solution.slack > 1).tolist()
