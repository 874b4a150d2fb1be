"""Constraints, their prices, and extra variables."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from variants import SVM_PLUS, side_data

import svmopt as so

LINEAR, RBF = so.Linear(), so.RBF(0.3)
PROBE = np.array([[1.0, 1, 1, 1, 1], [0.5, 2, 0, 1, 0]])
BOUNDED = {
    "absolute": (lambda v, bound: cp.abs(v.data["z"] @ v.f) <= bound, 2.0),
    "lower bound": (lambda v, bound: v.data["z"] @ v.f >= bound, -2.0),
    "scaled": (lambda v, bound: -100 * (v.data["z"] @ v.f) <= bound, 200.0),
    "equality": (lambda v, bound: cp.mean(v.f) == bound, 0.1),
    "intercept": (lambda v, bound: v.b <= bound, -1.0),
    "new rows": (lambda v, bound: v.at(PROBE) >= bound, 0.5),
    "largest": (lambda v, bound: cp.max(v.f) <= bound, 0.9),
    "sup norm": (lambda v, bound: cp.norm(v.f, "inf") <= bound, 0.9),
    "norm": (lambda v, bound: v.norm <= bound, 0.5),
    "1-norm": (lambda v, bound: cp.norm1(v.f[:3]) <= bound, 0.5),
}


@pytest.fixture
def rows(cancer):
    return cancer[0][::2], cancer[1][::2]


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=repr)
@pytest.mark.parametrize("name", BOUNDED)
def test_price_is_minus_the_slope_of_the_optimum(rows, name, kernel):
    (function, bound), data = BOUNDED[name], side_data(rows[0])
    svm, step = (
        so.SVM(so.SquaredHinge(), kernel=kernel, constraints=[so.Constraint(function, bound=bound)]),
        1e-3 * bound,
    )
    below, above = so.path(svm, *rows, "constraints__0__bound", [bound - step, bound + step], data=data)
    slope = (above.objective - below.objective) / (2 * step)
    assert abs(slope) > 1e-4
    solutions = [svm.solve(*rows, data=data), *(f(*rows, data=data).solve("clarabel") for f in (svm.primal, svm.dual))]
    assert solutions[0].solver != "clarabel" or name in ("norm", "1-norm")
    for solution in solutions:
        assert np.sum(solution.multipliers[0]) == pytest.approx(-slope, rel=5e-3)


@pytest.mark.parametrize("declaration", [{"penalty": so.L1()}, {"penalty": so.ElasticNet()}, {"loss": so.Logistic()}])
def test_prices_with_other_objectives(rows, declaration):
    svm, data = so.SVM(constraints=[so.CovarianceFairness("z", 0.1)], **declaration), side_data(rows[0])
    below, at, above = so.path(svm, *rows, "constraints__0__bound", [0.0999, 0.1, 0.1001], data=data, tol=1e-8)
    assert at.multipliers[0] == pytest.approx((below.objective - above.objective) / 0.0002, rel=5e-3)


def test_a_slack_constraint_is_free(rows):
    solution = so.SVM(constraints=[lambda v: v.b <= 100, lambda v: v.w >= -100]).solve(*rows)
    assert solution.multipliers[0] == 0 and solution.multipliers[1].tolist() == [0] * 5
    assert solution.objective == pytest.approx(so.SVM().solve(*rows).objective)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=repr)
@pytest.mark.parametrize("bound", [0, 0.02])
def test_fairness_holds_for_the_model_that_is_returned(rows, kernel, bound, kind):
    X, y = rows
    z = (X[:, :2] > 0).astype(int)
    solution = so.SVM(kernel=kernel, constraints=so.CovarianceFairness("z", bound)).solve(
        kind(X), y, "smo", data={"z": z}
    )
    covariances = np.cov(z.T, solution.decision_function(X), bias=True)[-1, :2]
    assert np.abs(covariances).max() == pytest.approx(bound, abs=1e-7)


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=repr)
@pytest.mark.parametrize("solver", ["smo", "clarabel"])
def test_monotonicity(rows, kernel, solver):
    X, y = rows
    free, held = (so.SVM(kernel=kernel, constraints=c).solve(X, y, solver) for c in ([], [so.Monotonic(1, step=0.5)]))
    moved = X + 0.5 * np.eye(5)[1]
    assert (free.decision_function(moved) - free.decision_function(X)).min() < -0.01
    assert (held.decision_function(moved) - held.decision_function(X)).min() > -1e-7


@pytest.mark.parametrize("solver", ["auto", "smo", "osqp", "clarabel"])
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=repr)
def test_contradictory_constraints_are_named(rows, kernel, solver):
    svm = so.SVM(kernel=kernel, constraints=[lambda v: v.f[0] >= 1, lambda v: v.b <= 9, lambda v: v.f[0] <= 0])
    with pytest.raises(so.InfeasibleError, match=r"contradictory.*constraints\[0\].*constraints\[2\].*Relax"):
        svm.solve(*rows, solver)


def test_contradictory_cone_constraints(rows):
    with pytest.raises(so.InfeasibleError, match="contradictory"):
        so.SVM(constraints=[lambda v: v.norm <= 1, lambda v: v.w[0] >= 2]).solve(*rows)


def test_svm_plus_returns_its_correcting_function(rows):
    data = side_data(rows[0])
    solution = so.SVM(kernel=RBF, **SVM_PLUS).solve(*rows, data=data)
    xi = solution.variables["xi"]
    np.testing.assert_allclose(xi, data["privileged"] @ solution.variables["xi.w"] + solution.variables["xi.b"])
    assert xi.min() > -1e-7 and (solution.margin - 1 + xi).min() > -1e-7


def test_explicit_slack_variables_give_the_hinge(rows):
    def xi(v):
        return v.variable("xi", len(v.y))

    svm = so.SVM(so.Loss(xi), constraints=[lambda v: cp.multiply(v.y, v.f) >= 1 - xi(v), lambda v: xi(v) >= 0])
    solution, expected = svm.solve(*rows), so.SVM().solve(*rows)
    np.testing.assert_allclose(solution.variables["xi"], expected.slack, atol=1e-5)
    np.testing.assert_allclose([solution.multipliers[0], solution.alpha], [expected.alpha] * 2, atol=1e-4)
    assert solution.support.tolist() == expected.support.tolist()


def test_a_users_variable_may_be_called_xi(rows):
    def declared(name):
        return so.SVM(extra_cost=lambda v: cp.square(v.variable(name) - 3) + cp.square(v.b - v.variable(name)))

    solution, expected = declared("xi").solve(*rows), declared("other").solve(*rows)
    assert solution.objective == pytest.approx(expected.objective)
    assert solution.variables["xi"] == pytest.approx(expected.variables["other"], abs=1e-4)


def test_functions_share_a_variable_by_its_name(rows):
    svm = so.SVM(constraints=lambda v: v.variable("t", 5) >= cp.abs(v.w), extra_cost=lambda v: cp.sum(v.variable("t")))
    elastic = so.SVM(C=0.5, penalty=so.ElasticNet(0.5))
    assert svm.solve(*rows).objective == pytest.approx(2 * elastic.solve(*rows).objective)
    with pytest.raises(ValueError, match="where it first appears"):
        svm.replace(extra_cost=lambda v: v.variable("t", ())).solve(*rows)


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=repr)
def test_a_conic_solution_keeps_only_its_support_vectors(cancer, kernel):
    svm = so.SVM(so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.05 * v.norm)), kernel=kernel)
    solution = svm.solve(*cancer)
    assert solution.support.tolist() == np.flatnonzero(solution.margin < 1 + 0.05 * solution.norm + 1e-5).tolist()


def test_robust_margins_survive_the_worst_perturbation(rows):
    X, y = rows
    solution = so.SVM(so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.2 * v.norm))).solve(X, y)
    worst = X - 0.2 * np.outer(y, solution.w / np.linalg.norm(solution.w))
    hinges = np.maximum(1 - y * solution.decision_function(worst), 0)
    assert solution.objective == pytest.approx(solution.w @ solution.w / 2 + hinges.sum())


def test_an_unbounded_extra_variable(rows):
    with pytest.raises(so.UnboundedError, match="unbounded"):
        so.SVM(extra_cost=lambda v: v.variable("t")).solve(*rows)
