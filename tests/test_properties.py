"""Seeded properties of solutions, and the options of a solve."""

import cvxpy as cp
import numpy as np
import pytest

import svmopt as so
from svmopt.solvers.backends import installed

LOSSES = [so.Hinge(), so.SquaredHinge(), so.Pinball(0.3), so.Logistic(), so.NuHinge(0.5), so.Huber(0.5)]
SOLVERS = [
    "smo",
    "newton",
    "coordinate",
    "platt",
    "sgd",
    "exact",
    *sorted({"osqp", "ecos", "clarabel"} & {*installed()}),
]


@pytest.fixture(params=range(12))
def problem(request):
    random = np.random.default_rng(request.param)
    X = random.normal(size=(30, 3)) * random.uniform(0.3, 3, 3)
    y = np.where(X[:, 0] + random.normal(size=30) > np.median(X[:, 0]), 1.0, -1.0)
    kernel = so.RBF(0.2) if request.param < 6 else so.Linear()
    return so.SVM(LOSSES[request.param % 6], 10 ** random.uniform(-1, 1.5), kernel), X, y, random


def same_model(first, second, X, Z=None, sign=1):
    assert first.objective == pytest.approx(second.objective, rel=2e-6)
    # b need not be unique, so compare the decision values about their mean.
    f, g = first.decision_function(X), sign * second.decision_function(X if Z is None else Z)
    np.testing.assert_allclose(f - f.mean(), g - g.mean(), atol=2e-3 * np.abs(f).max())


def test_weak_duality_at_any_point(problem):
    svm, X, y, random = problem
    optimum = svm.solve(X, y).certificate
    for size in (1e-3, 0.1, 10):
        certificate = so.certify(svm, X, y, alpha=size * random.uniform(-0.2, 1, 30), b=random.normal())
        assert certificate.dual <= optimum.primal and optimum.dual <= certificate.primal and not certificate.ok


def test_row_order_label_swap_and_shift(problem):
    svm, X, y, random = problem
    solution, order, far = svm.solve(X, y), random.permutation(30), X + 1e5 * random.normal(size=3)
    same_model(solution, svm.solve(X[order], y[order]), X)
    same_model(solution, svm.solve(X, -y), X, sign=-1)
    same_model(solution, svm.solve(far, y), X, far)


@pytest.mark.parametrize("form", ["primal", "dual", None])
def test_a_weight_is_so_many_copies(problem, form):
    svm, X, y, random = problem
    weights = random.integers(0, 4, 30)
    weighted = getattr(svm, form)(X, y, weights).solve("clarabel") if form else svm.solve(X, y, sample_weight=weights)
    same_model(weighted, svm.solve(np.repeat(X, weights, axis=0), np.repeat(y, weights)), X)
    assert len(weighted.alpha) == 30 and not weighted.alpha[weights == 0].any()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_trace_holds_true_bounds(cancer, solver):
    X, y = cancer[0][::2], cancer[1][::2]
    optimum = so.SVM().solve(X, y, "exact").objective
    frame = so.SVM().solve(X, y, solver, trace=True, strict=solver != "sgd").trace.to_frame()
    assert list(frame) == ["iteration", "seconds", "primal", "dual", "relative_gap", "phase"]
    assert len(frame) > 1 and frame.iteration.is_monotonic_increasing
    assert all(low <= optimum <= high for low, high in zip(frame.dual, frame.primal, strict=True))
    assert 0 <= frame.relative_gap.iloc[-1] < min(frame.relative_gap.max(), 1e-2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_max_iter(cancer, solver):
    with pytest.raises(so.NotCertifiedError, match="max_iter=2") as caught:
        so.SVM(C=10).solve(*cancer, solver, max_iter=2)
    solution = so.SVM(C=10).solve(*cancer, solver, max_iter=2, strict=False)
    assert solution.iterations == caught.value.solution.iterations == 2 and not solution.certificate.ok
    assert solution.certificate.dual < so.SVM(C=10).solve(*cancer).objective < solution.certificate.primal


@pytest.mark.parametrize("solver", ["smo", "newton", "coordinate", "platt", "sgd", "exact"])
def test_time_limit(cancer, solver):
    with pytest.raises(so.NotCertifiedError, match="time_limit"):
        so.SVM(C=10).solve(*cancer, solver, time_limit=1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start_helps_or_is_refused(cancer, solver):
    svm = so.SVM(C=10)
    known = svm.solve(*cancer)
    if solver in ("smo", "newton", "coordinate", "platt"):
        warm, cold = (svm.solve(*cancer, solver, warm_start=start) for start in (known, None))
        assert warm.iterations < cold.iterations and warm.objective == pytest.approx(known.objective)
    else:
        with pytest.raises(so.UnsupportedSolverError, match=f"{solver} cannot"):
            svm.solve(*cancer, solver, warm_start=known)


@pytest.mark.parametrize("solver", ["auto", "osqp", "clarabel"])
@pytest.mark.parametrize("kernel", [so.Linear(), so.Polynomial(2, 0.3)], ids=repr)
@pytest.mark.parametrize(
    ("parameter", "values"), [("C", [0.1, 1, 10]), ("loss__tau", [0, 0.2, 0.6]), ("constraints__0__bound", [9, 3, 0])]
)
def test_a_path_equals_separate_solves(cancer, parameter, values, kernel, solver):
    X, y, data = cancer[0][::2], cancer[1][::2], {"z": cancer[0][::2, 0]}
    fair = so.Constraint(lambda v, bound: cp.abs(v.data["z"] @ v.f) <= bound, bound=5)
    svm = so.SVM(so.Pinball(0.3), kernel=kernel, constraints=[fair])
    for value, solution in zip(values, so.path(svm, X, y, parameter, values, data=data, solver=solver), strict=True):
        assert solution.svm == svm.replace(**{parameter: value})
        same_model(solution, solution.svm.solve(X, y, data=data), X)


def test_a_path_computes_its_kernel_once(cancer):
    calls = []
    svm = so.SVM(kernel=so.Kernel(lambda A, B: calls.append(len(A) * len(B)) or (1 + A @ B.T) ** 2))
    so.path(svm, *cancer, "C", [0.01, 0.1, 1])
    assert 90**2 <= sum(calls) < 2 * 90**2
