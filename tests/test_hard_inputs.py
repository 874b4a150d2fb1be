"""Kinds of input that make solvers stall or lie, solved with the defaults and judged by the exact oracle."""

import math
import sys
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import svmopt as so

sys.path.insert(0, str(Path(__file__).parents[1] / "experiments"))
from certificate_fuzz import faults
from exact_oracle import Oracle, Problem
from fuzz_problems import declare, model_of

random = np.random.default_rng(7)
y = np.tile([1.0, -1.0, 1.0], 5)
noise = random.normal(size=(15, 3))
X, APART = noise + 0.4 * y[:, None], noise + 3 * y[:, None]
TARGET = np.sin(X[:, 0]) + 0.1 * random.normal(size=15)
WEIGHTS = 10.0 ** random.permutation(np.linspace(-9, 9, 15))
RBF, QUADRATIC, HARD = ("RBF", 0.5), ("Polynomial", 2, 1.0, 1.0), math.inf
GRID = np.array([[i, j] for i in range(5) for j in (0, 1)], float)
LINE = np.array([[0.0, 0], [2, 1], [1, 2], [1, -2]]), np.array([1.0, 1, 1, -1])


def timestamps(origin, tick):
    return np.column_stack([origin + np.round(100 * X[:, 0]) * tick, X[:, 1:]])


def nudged(by):
    """A row of the negative class lies ``by`` below an edge of the positive class's hull."""
    return Problem(np.vstack([LINE[0], [1, 0.5 - by]]), np.append(LINE[1], -1), C=HARD)


def regression(X=X, target=TARGET, epsilon=0.05, **more):
    return Problem(X, target, "EpsilonInsensitive", epsilon, **more)


SOLVED = {
    **{f"features {s:g}": Problem(X * s, y) for s in (1e-12, 1e-6, 1e4, 1e7)},
    **{f"hard margin, features {s:g}": Problem(APART * s, y, C=HARD) for s in (1e-20, 1e-8, 1e8, 1e15)},
    **{f"C {C:g}": Problem(X, y, C=C) for C in (1e-14, 1e-8, 1e8, 1e12)},
    **{f"RBF, C {C:g}": Problem(X, y, C=C, kernel=RBF) for C in (1e-12, 1e6, 1e12)},
    **{f"separable, C {C:g}": Problem(APART, y, C=C) for C in (1e8, 1e15)},
    **{f"regression, C {C:g}": regression(C=C) for C in (1e-10, 1e10)},
    **{f"RBF, gamma {g:g}": Problem(X, y, C=10.0, kernel=("RBF", g)) for g in (1e-12, 1e-4, 1e4, 1e14)},
    "mixed columns": Problem(X * [1e-6, 1, 1e6], y),
    "mixed columns, hard margin": Problem(APART * [1e-7, 1, 1e7], y, C=HARD),
    "mixed columns, L1": Problem(X * [1e-4, 1, 1e5], y, l1_ratio=1.0),
    "mixed columns, squared hinge": Problem(X * [1e-6, 1, 1e6], y, "SquaredHinge"),
    "mixed columns, logistic": Problem(X * [1e-6, 1, 1e6], y, "Logistic"),
    "seconds": Problem(timestamps(1.7e9, 1), y),
    "milliseconds": Problem(timestamps(1.7e12, 10), y),
    "microseconds": Problem(timestamps(1.7e15, 1), y),
    "seconds, regression": regression(timestamps(1.7e9, 1)),
    "seconds, RBF": Problem(timestamps(1.7e9, 1), y, C=10.0, kernel=("RBF", 1e-4)),
    "milliseconds, RBF": Problem(timestamps(1.7e12, 1), y, C=10.0, kernel=("RBF", 1e-3)),
    "two distant clusters, RBF": Problem(X + 1e8 * (np.arange(15) % 2)[:, None], y, C=10.0, kernel=RBF),
    "one distant row": Problem(np.vstack([X[:-1], [1e9, 0, 0]]), y),
    "huge polynomial values": Problem(np.abs(X), y, kernel=("Polynomial", 6, 1e3, 0.0)),
    "extreme weights": Problem(X, y, weights=WEIGHTS),
    "extreme weights, RBF": Problem(X, y, weights=WEIGHTS, kernel=RBF),
    "extreme weights, regression": regression(weights=WEIGHTS),
    "one heavy class": Problem(X, y, weights=np.where(y > 0, 1e8, 1.0)),
    "weightless offender": Problem(APART, np.r_[-1, y[1:]], C=HARD, weights=np.r_[0, np.ones(14)]),
    "identical rows": Problem(np.full((15, 2), 3.0), y),
    "identical rows, RBF": Problem(np.full((15, 2), 3.0), y, kernel=RBF),
    "zero rows": Problem(0 * X, y),
    "equal columns": Problem(X[:, [0, 0, 1, 1]], y, C=100.0),
    "every row twice": Problem(np.vstack([X, X])[3:27], np.r_[y, y][3:27], kernel=RBF),
    "every row with both labels": Problem(np.vstack([X[:6], X[:6]]), np.repeat([1.0, -1], 6), C=1e3, kernel=RBF),
    "near duplicates": Problem(np.vstack([X[:8], X[:4] + 1e-9]), np.r_[y[:8], -y[:4]], C=100.0, kernel=RBF),
    "all on the margins": Problem(GRID, 2 * GRID[:, 1] - 1, C=HARD),
    "constraints force f = 0": Problem(X[:14, :1], y[:14], intercept=False, limits=(("f", X[:14, 0], 0.0, 0.0),)),
    "constraints force f = 0, RBF": Problem(
        X[:4], np.array([1.0, -1, 1, -1]), kernel=RBF, limits=tuple(("f", row, 0.0, 0.0) for row in np.eye(4))
    ),
    "signs force w = 0": Problem(X[:, :1], y, intercept=False, limits=(("w", np.ones(1), -math.inf, 0.0),)),
    "no free multiplier": Problem(X[:2], y[:2], C=1e-3),
    **{f"hulls {by:g} apart": nudged(by) for by in (1e-3, 1e-6)},
    "targets in the tube": regression(epsilon=5.0),
    "targets in the tube, RBF": regression(epsilon=5.0, kernel=RBF),
    "constant target": regression(target=np.full(15, 0.1), epsilon=0.0),
    "nu too small for the overlap": Problem(noise[:, :1], y, "NuHinge", 0.05),
    "one class around the origin": Problem(noise, None, "OneClass", 0.2),
    "target offset": regression(target=TARGET + 1e9, C=10.0),
    "target offset, RBF": regression(target=TARGET + 1e9, C=10.0, kernel=RBF),
    "huge targets": regression(target=TARGET * 1e9, kernel=RBF),
    "tiny targets": regression(target=TARGET * 1e-9, epsilon=1e-10, C=1e-8, kernel=RBF),
    "two targets a row": regression(np.vstack([X[:6], X[:6]]), TARGET[:12], 0.0, C=100.0, kernel=QUADRATIC),
}
BEYOND_FLOAT64 = {
    "hulls 1e-12 apart": nudged(1e-12),
    "flat RBF, huge C": Problem(X, y, C=1e12, kernel=("RBF", 1e-10)),
    "flat RBF, hard margin": Problem(X, y, C=HARD, kernel=("RBF", 1e-9)),
    "flat RBF, nu": Problem(noise[:, :1], y, "NuHinge", 0.05, kernel=("RBF", 1e-5)),
    "polynomial of timestamps": Problem(timestamps(1.7e9, 1), y, kernel=QUADRATIC),
    "timestamps, no intercept": Problem(timestamps(1.7e15, 1), y, intercept=False),
}
INSEPARABLE = {
    **{f"features {s:g}": Problem(noise[:, :2] * s, y, C=HARD) for s in (1e-9, 1.0, 1e9)},
    **{f"{by:g} inside": nudged(-by) for by in (0.0, 1e-6, 1e-10)},
    "seconds": Problem(timestamps(1.7e9, 1)[:, :1], y, C=HARD),
    "one row with both labels": Problem(np.vstack([X, X[:1]]), np.r_[y, -1], C=HARD, kernel=RBF),
}


def solve(problem, form=np.asarray, **options):
    return declare(problem).solve(form(problem.X), problem.y, sample_weight=problem.weights, **options)


def check(solution, oracle):
    assert faults(solution.certificate, oracle, model_of(solution, oracle)) == []


@pytest.mark.parametrize("name", SOLVED)
def test_the_exact_optimum_is_certified(name):
    oracle = Oracle(SOLVED[name])
    for form in (np.asarray, sparse.csr_array):
        check(solution := solve(SOLVED[name], form), oracle)
        assert solution.certificate.ok
        assert solution.objective == pytest.approx(float(oracle.low), rel=1e-6, abs=1e-25 * (oracle.low < 0))


@pytest.mark.parametrize("name", BEYOND_FLOAT64)
def test_what_float64_may_not_prove_is_right_or_refused(name):
    oracle = Oracle(BEYOND_FLOAT64[name])
    try:
        solution = solve(BEYOND_FLOAT64[name])
        assert solution.objective == pytest.approx(float(oracle.low), rel=1e-6, abs=0)
    except so.NotCertifiedError as error:
        assert "Rescale" in str(error)
        solution = error.solution
    check(solution, oracle)


@pytest.mark.parametrize("solver", ["smo", "osqp", "clarabel"])
@pytest.mark.parametrize("name", ["features 1e+07", "C 1e-14", "seconds", "extreme weights", "target offset, RBF"])
def test_a_named_solver_may_refuse_but_is_never_wrong(name, solver):
    try:
        solution = solve(SOLVED[name], solver=solver)
    except so.NotCertifiedError as error:
        solution = error.solution
    check(solution, Oracle(SOLVED[name]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", INSEPARABLE)
def test_the_witness_lies_in_both_hulls(name, form):
    problem = INSEPARABLE[name]
    assert math.isinf(Oracle(problem).high)
    with pytest.raises(so.NotSeparableError) as raised:
        solve(problem, form)
    weights, rows = raised.value.witness.weights, problem.X - problem.X[0]
    assert weights.min() >= 0
    assert [weights[problem.y == side].sum() for side in (1, -1)] == pytest.approx([1, 1], abs=1e-14)
    assert np.abs((weights * problem.y) @ rows).max() <= 1e-14 * np.abs(rows).max()


def test_an_offset_changes_no_decision_value():
    near, far = (replace(SOLVED["microseconds"], X=timestamps(origin, 1)) for origin in (0, 1.7e15))
    assert solve(far).decision_function(far.X) == pytest.approx(solve(near).decision_function(near.X), abs=1e-9)


def test_coef_and_basis_give_the_model_with_mixed_columns():
    rows = X * [1, 1, 1e5]
    solution = solve(Problem(rows, y))
    expanded = rows @ (solution.coef @ solution.basis) + solution.b
    assert expanded == pytest.approx(solution.decision_function(rows), abs=1e-5)


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_a_conic_regression_in_any_unit(diabetes, size):
    X, y = diabetes[0][:80], diabetes[1][:80]

    def robust(unit):
        loss = so.Loss(lambda v: cp.pos(cp.abs(v.y - v.f) + 0.1 * v.norm - 0.1 * unit))
        return so.SVM(loss, C=unit).solve(X, unit * y)

    solution = robust(size)
    assert solution.objective == pytest.approx(size**2 * robust(1.0).objective, rel=2e-6)
    assert so.certify(solution.svm, X, size * y, w=solution.w, b=solution.b, tol=1e-5).ok
