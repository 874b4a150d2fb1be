"""The certificate of a given point, and cross_check."""

import json
import math

import cvxpy as cp
import numpy as np
import pytest
from variants import VARIANTS, side_data

import svmopt as so

KERNELS = pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.3)], ids=repr)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


CORRUPTIONS = {
    "alpha outside the box": (lambda s, free: {"alpha": 1.5 * s.alpha}, "dual_feasibility"),
    "equality broken": (lambda s, free: {"alpha": changed(s.alpha, free, s.alpha[free] / 2)}, "dual_feasibility"),
    "b moved": (lambda s, free: {"b": s.b + 0.1}, "complementarity"),
    "support vector dropped": (lambda s, free: {"alpha": changed(s.alpha, s.alpha.argmax(), 0)}, "dual_feasibility"),
    "w scaled": (lambda s, free: {"coef": 1.1 * s.coef} if s.w is None else {"w": 1.1 * s.w}, "stationarity"),
}


@KERNELS
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_each_corruption_fails_its_residual(cancer, kernel, name):
    svm, (corrupt, residual) = so.SVM(kernel=kernel), CORRUPTIONS[name]
    solution = svm.solve(*cancer)
    point = {"alpha": solution.alpha, "b": solution.b}
    assert so.certify(svm, *cancer, **point).ok
    certificate = so.certify(svm, *cancer, **point | corrupt(solution, solution.kkt_cases()["free"][0]))
    assert not certificate.ok and getattr(certificate.kkt, residual) > 1e-4
    assert certificate.dual <= solution.certificate.primal and certificate.primal >= solution.certificate.dual
    assert any(residual.replace("_", " ") in line and "FAILS" in line for line in str(certificate).splitlines())
    assert "worst samples" in str(certificate)
    if name in ("b moved", "w scaled"):
        assert certificate.kkt.dual_feasibility < 1e-9


def test_a_broken_hard_margin_is_repaired_before_it_bounds():
    X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    certificate = so.certify(so.SVM(C=math.inf), X, y, alpha=[0.125, 0, 0.125], b=-1)
    assert not certificate.ok and certificate.kkt.primal_feasibility == pytest.approx(0.5)
    assert [certificate.primal, certificate.dual] == pytest.approx([0.25, 0.1875])


def test_the_zero_model_fails_at_tiny_C(cancer):
    assert not so.certify(so.SVM(C=1e-9), *cancer, alpha=np.zeros(90), b=0).ok


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_a_solution_certifies_again_and_a_moved_one_does_not(cancer, diabetes, variant):
    X, y = (part[::2] for part in (diabetes if variant.task == "regression" else cancer))
    svm, y, data = variant.svm(variant.kernels[0]), None if variant.task == "novelty" else y, side_data(X)
    s = svm.solve(X, y, data=data)
    point = {"alpha": s.alpha, "b": s.b, "multipliers": s.multipliers, "variables": s.variables, "data": data}
    assert so.certify(svm, X, y, w=s.w, tol=1e-5, **point).ok
    moved = {"coef": 1.2 * s.coef} if s.w is None else {"w": 1.2 * s.w}
    assert not so.certify(svm, X, y, tol=1e-5, **point | moved).ok


@KERNELS
def test_cross_check_agrees(cancer, kernel):
    check = so.cross_check(so.SVM(kernel=kernel), *cancer)
    assert check.ok and {("primal", "osqp"), ("dual", "clarabel"), ("dual", "smo")} <= {
        (row.form, row.solver) for row in check.rows if row.certified
    }
    frame = check.to_frame()
    assert frame.distance.max() < 1e-4 and np.ptp(frame.primal.dropna()) < 1e-6 * frame.primal.max()
    assert len(str(check).splitlines()) == len(check.rows) + 3 and json.dumps(check.to_dict(), allow_nan=False)


def test_a_solver_that_fails_is_a_row_with_its_reason(cancer):
    check = so.cross_check(so.SVM(so.Logistic()), *cancer)
    assert check.ok
    assert all(row.solution is None and "cannot take" in row.error for row in check.rows if row.solver == "osqp")
    assert "osqp cannot take" in str(check)


def test_cones_that_ecos_lacks_still_get_two_solvers(cancer):
    svm = so.SVM(extra_cost=lambda v: cp.lambda_max(cp.diag(v.w)))
    assert so.cross_check(svm, cancer[0][::3], cancer[1][::3]).ok


def test_one_solver_or_one_form_is_no_cross_check(cancer):
    assert not so.cross_check(so.SVM(), *cancer, solvers=["clarabel"]).ok
    assert not so.cross_check(so.SVM(), *cancer, solvers=["smo", "platt"]).ok


def test_a_form_that_is_too_large_is_skipped(cancer):
    check = so.cross_check(so.SVM(), *cancer, most_entries=10)
    assert [row.solver for row in check.rows if "too large" not in (row.error or "")] == ["newton", "smo"]


def test_the_exact_solver_joins_a_cross_check(cancer):
    check = so.cross_check(so.SVM(), cancer[0][::3], cancer[1][::3], solvers=["clarabel", "exact"])
    assert check.ok and json.dumps(check.to_dict()) and "exact" in str(check)


@pytest.mark.parametrize(
    ("mistake", "ok"), [(None, True), ("no equality", False), ("small box", False), ("no box", False)]
)
def test_a_dual_derived_by_hand(cancer, mistake, ok):
    X, y = cancer
    alpha = cp.Variable(90, nonneg=True)
    constraints = [y @ alpha == 0] * (mistake != "no equality")
    constraints += [alpha <= (0.9 if mistake == "small box" else 1)] * (mistake != "no box")
    mine = cp.Problem(cp.Maximize(cp.sum(alpha) - cp.sum_squares((X.T * y) @ alpha) / 2), constraints)
    check = so.cross_check(so.SVM(), X, y, solvers=["clarabel", "smo"], extra={"mine": mine})
    assert check.ok == ok and ("mine" in check.verdict) != ok


def test_a_wrong_table_of_terms_is_caught_by_the_primal(cancer):
    class Mistaken(so.SquaredHinge):
        profile = so.Hinge().profile

    check = so.cross_check(so.SVM(Mistaken()), *cancer, solvers=["clarabel", "smo"])
    assert not check.ok
