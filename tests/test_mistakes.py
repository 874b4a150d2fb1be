"""Bad input and mistaken declarations get an error that names the cause."""

import math

import cvxpy as cp
import numpy as np
import pytest

import svmopt as so
from svmopt.solvers.backends import installed

X, Y = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]]), np.array([0, 0, 1, 1])
SOLVERS = ["auto", "smo", "newton", "coordinate", "platt", "exact", *({"osqp", "ecos", "clarabel"} & {*installed()})]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.where(X == 3, np.nan, X)}, "NaN at row 3, column 0"),
        ({"X": np.where(X == 3, np.inf, X)}, "infinity"),
        ({"X": X[:, 0]}, "2-D"),
        ({"X": X[:0], "y": []}, "empty"),
        ({"X": [["a", "b"]] * 4}, "real numbers"),
        ({"X": X + 1j}, "real numbers"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [0, 1, 2, 2]}, "3 classes"),
        ({"y": Y[:3]}, "4 rows"),
        ({"y": [0, 1, np.nan, 1]}, "NaN"),
        ({"y": None}, "needs y"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative"),
        ({"sample_weight": [1, 1, 0, 0]}, "one class"),
        ({"sample_weight": [0, 0, 0, 0]}, "zero"),
        ({"solver": "simplex"}, "Unknown solver 'simplex'.*smo"),
        ({"tol": 0}, "tol"),
        ({"max_iter": 0}, "max_iter"),
        ({"data": [1, 2]}, "data must map"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        so.SVM().solve(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("C", [0, -1, math.nan, "1", None, True])
def test_bad_C(C):
    with pytest.raises(ValueError, match="C must be a positive number"):
        so.SVM(C=C)


@pytest.mark.parametrize(
    ("declare", "error", "message"),
    [
        (lambda: {"loss": so.MarginLoss(lambda m: cp.minimum(1, cp.pos(1 - m)))}, so.NotConvexError, "not convex"),
        (lambda: {"loss": so.Loss(lambda v: cp.sqrt(v.f))}, so.NotConvexError, "not convex"),
        (lambda: {"loss": so.MarginLoss(lambda m: cp.sum(cp.pos(1 - m)))}, ValueError, "couples.*extra_cost"),
        (lambda: {"loss": so.MarginLoss(lambda m: cp.pos(1 - m + cp.mean(m)))}, ValueError, "couples"),
        (lambda: {"loss": so.Loss(lambda v: cp.pos(1 - v.f[::-1]))}, ValueError, "couples"),
        (lambda: {"loss": so.MarginLoss(lambda m: np.maximum(0, 1 - m))}, ValueError, "cvxpy"),
        (lambda: {"loss": so.Hinge}, ValueError, r"Hinge\(\)"),
        (lambda: {"kernel": "rbf"}, ValueError, "RBF"),
        (lambda: {"penalty": so.L1(), "kernel": so.RBF()}, ValueError, "needs the linear kernel"),
        (lambda: {"penalty": so.Penalty(lambda w: -cp.norm1(w))}, so.NotConvexError, "not convex"),
        (lambda: {"penalty": so.Penalty(cp.abs)}, ValueError, "one number"),
        (lambda: {"constraints": [lambda v: v.norm >= 1]}, so.NotConvexError, "convex <= concave"),
        (lambda: {"constraints": [lambda v: v.b]}, ValueError, "not a cvxpy constraint"),
        (lambda: {"constraints": [lambda v: v.w >= 0], "kernel": so.RBF()}, ValueError, "v.w needs the linear"),
        (lambda: {"constraints": [so.CovarianceFairness("sex")]}, ValueError, "Pass data=.'sex'"),
        (lambda: {"constraints": [so.Monotonic(2)]}, ValueError, "from 0 to 1"),
        (lambda: {"constraints": [lambda v: v.b <= math.nan]}, ValueError, "NaN"),
        (lambda: {"loss": so.Logistic(), "C": math.inf}, ValueError, "finite C"),
        (lambda: {"loss": so.ResidualLoss(lambda r: r)}, so.UnboundedError, "unbounded"),
    ],
)
def test_mistaken_declarations(declare, error, message):
    with pytest.raises(error, match=message):
        so.SVM(**declare()).solve(X, Y)


def test_a_solver_that_lacks_the_cone_says_which_to_use():
    with pytest.raises(so.SVMError, match=r"osqp cannot take.*clarabel"):
        so.SVM(so.Logistic()).solve(X, Y, "osqp")


@pytest.mark.parametrize("solver", sorted(SOLVERS))
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_overlapping_classes_have_a_witness(cancer, form, solver):
    X, y = cancer
    with pytest.raises(so.NotSeparableError, match="finite C") as caught:
        getattr(so.SVM(C=math.inf), form)(X, y).solve(solver)
    witness = caught.value.witness
    assert witness.weights.min() >= 0
    for side in (y > 0, y < 0):
        assert witness.weights[side].sum() == pytest.approx(1)
        np.testing.assert_allclose(witness.weights[side] @ X[side], witness.point, atol=1e-10)


@pytest.mark.parametrize("solver", sorted(set(SOLVERS) - {"coordinate"}))
def test_one_point_with_both_labels_defeats_any_kernel(solver):
    with pytest.raises(so.NotSeparableError):
        so.SVM(C=math.inf, kernel=so.RBF()).solve(np.r_[X, X[:1]], np.r_[Y, 1], solver)


def test_a_variable_from_outside_is_not_silently_copied():
    t = cp.Variable(nonneg=True, value=2.0)
    with pytest.raises(ValueError, match=r"made outside.*v\.variable"):
        so.SVM(constraints=[lambda v: cp.abs(v.w) <= t], extra_cost=lambda v: 50 * t).solve(X, Y)
    assert so.SVM(constraints=[lambda v: v.w[0] >= t.value]).solve(X, Y).w[0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("parts", "error", "message"),
    [
        ({"constraints": [lambda v: v.w[0] > 1]}, ValueError, "Strict inequalities"),
        ({"constraints": [lambda v: cp.FiniteSet(v.w[0], [0, 1])]}, so.NotConvexError, "FiniteSet"),
        ({"extra_cost": lambda v: cp.transforms.indicator([v.w <= 1])}, ValueError, "indicator"),
    ],
)
def test_what_cvxpy_offers_and_no_certificate_can_use(parts, error, message):
    with pytest.raises(error, match=message):
        so.SVM(**parts).solve(X, Y)


@pytest.mark.parametrize("solver", ["auto", "smo"])
def test_solver_options_are_never_ignored(solver):
    with pytest.raises(so.errors.UnsupportedSolverError, match="would ignore"):
        so.SVM().solve(X, Y, solver=solver, solver_options={"rho": 1.0})


@pytest.mark.parametrize("solver", ["osqp", "clarabel"])
def test_a_huge_max_iter_is_no_limit(solver):
    assert so.SVM().solve(X, Y, solver=solver, max_iter=10**10).certificate.ok


def test_a_cross_check_shares_no_start():
    with pytest.raises(ValueError, match="independent"):
        so.cross_check(so.SVM(), X, Y, warm_start=so.SVM().solve(X, Y))
    with pytest.raises(ValueError, match="solvers="):
        so.cross_check(so.SVM(), X, Y, solver="smo")
