import cvxpy as cp
import numpy as np
import pytest

import svmopt as so

RANDOM = np.random.default_rng(0)
A, B, S = RANDOM.normal(size=(6, 3)), RANDOM.normal(size=6), np.cov(RANDOM.normal(size=(3, 9)))
SHARES = np.array([0.2, 0.3, 0.5])

PROBLEMS = {
    "no constraints": lambda x, M: (cp.Minimize(cp.quad_form(x, S) + cp.sum(x) + 3), []),
    "zero": lambda x, M: (cp.Minimize(cp.sum_squares(A @ x - B)), [cp.sum(x) == 1]),
    "nonnegative": lambda x, M: (cp.Maximize(B[:3] @ x + 2), [x >= -1, x <= 2]),
    "infinite bound": lambda x, M: (cp.Minimize(cp.norm1(A @ x - B)), [x <= np.array([np.inf, 0, 0])]),
    "singular quadratic": lambda x, M: (cp.Minimize(cp.square(x[0] - x[1]) + x[2] - x[0]), [cp.abs(x) <= 1]),
    "second order": lambda x, M: (cp.Minimize(cp.norm(A @ x - B) + cp.sum_squares(x)), [cp.norm(x[:2]) <= 0.1]),
    "exponential": lambda x, M: (cp.Minimize(cp.sum(cp.logistic(A @ x)) + cp.sum_squares(x - 1)), []),
    "entropy": lambda x, M: (cp.Maximize(cp.sum(cp.entr(x)) - cp.quad_form(x, S)), [cp.sum(x) == 1]),
    "power": lambda x, M: (cp.Minimize(cp.sum(cp.power(cp.abs(A @ x - B), 1.3, approx=False))), []),
    "wide power": lambda x, M: (cp.Maximize(M[0, 0]), [cp.PowConeND(x, M[0, 0], SHARES), x <= [1, 2, 3]]),
    "semidefinite": lambda x, M: (cp.Minimize(cp.trace(S @ M)), [M >> 0, cp.trace(M) == 1]),
    "all cones": lambda x, M: (
        cp.Minimize(cp.lambda_max(M) - cp.log_det(M + np.eye(3)) + cp.norm(x - 1) + cp.power(x[0], 2.5, approx=False)),
        [cp.diag(M) == x, M[0, 1] >= 0.2],
    ),
    "attributes": lambda x, M: (cp.Minimize(cp.sum_squares(cp.Variable(6, nonneg=True) - B)), []),
    "parameter": lambda x, M: (cp.Minimize(cp.sum_squares(x) + cp.Parameter(value=3)), [x >= cp.Parameter(value=2)]),
    "feasibility": lambda x, M: (cp.Minimize(5), [x >= 1]),
}  # fmt: skip


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_dual_has_the_primal_optimum(name):
    primal = cp.Problem(*PROBLEMS[name](cp.Variable(3), cp.Variable((3, 3), symmetric=True)))
    dual = so.dualize(primal)
    assert type(dual.objective) is not type(primal.objective)
    assert not {x.id for x in dual.variables()} & {x.id for x in primal.variables()}
    optimum = primal.solve("CLARABEL")
    assert dual.solve("CLARABEL") == pytest.approx(optimum, abs=1e-6)
    assert so.dualize(dual).solve("CLARABEL") == pytest.approx(optimum, abs=1e-6)


def test_infeasible_and_unbounded_problems_swap():
    x = cp.Variable()
    assert so.dualize(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])).solve("CLARABEL") == np.inf
    assert so.dualize(cp.Problem(cp.Minimize(x), [x <= 0])).solve("CLARABEL") == -np.inf


def test_problems_without_a_tight_dual_are_refused():
    with pytest.raises(so.NotConvexError, match="integer"):
        so.dualize(cp.Problem(cp.Minimize(cp.abs(cp.Variable(integer=True)))))
    with pytest.raises(so.NotConvexError, match="DCP"):
        so.dualize(cp.Problem(cp.Maximize(cp.abs(cp.Variable()))))
