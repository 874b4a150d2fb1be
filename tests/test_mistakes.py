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
