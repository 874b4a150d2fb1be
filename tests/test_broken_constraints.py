"""A small violation must never buy a large part of the objective, and thin feasible sets must still certify."""

import math

import cvxpy as cp
import numpy as np
import pytest

import svmopt as so

random = np.random.default_rng(0)
X = random.normal(size=(40, 4))
Y = np.where(X @ [1, 0.6, 0.3, 0.1] + 0.5 * random.normal(size=40) > 0, 1, -1)
ROUTES = {"box": None, "conic": lambda v: 1e-3 * v.norm}


def by_hand(constraints=lambda w: [], cost=lambda w: 0):
    w, b = cp.Variable(4), cp.Variable()
    objective = cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - cp.multiply(Y, X @ w + b))) + cost(w)
    return cp.Problem(cp.Minimize(objective), constraints(w)).solve(solver="CLARABEL")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("angle", [2.0**-10, 2.0**-24, 2.0**-28])
def test_a_wedge_does_not_pass_for_an_equality(route, angle):
    # Together these say w_1 >= 5, but w_0 = 1 breaks them by only a few times the angle.
    wedge = so.SVM(constraints=[lambda v: [v.w[0] >= 1, v.w[0] - angle * v.w[1] <= 1 - 5 * angle]])
    flat = so.SVM(constraints=[lambda v: v.w[0] == 1], extra_cost=ROUTES[route]).solve(X, Y)
    least = by_hand(lambda w: [w[0] >= 1, w[1] >= 5])
    assert flat.objective < least / 2
    certificate = so.certify(wedge.replace(extra_cost=ROUTES[route]), X, Y, flat.alpha, flat.b, flat.w)
    assert not certificate.ok and certificate.primal >= least


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.5), so.Polynomial(2), so.Laplacian(1) + so.Linear()])
def test_inequalities_that_add_up_to_equalities(route, kernel):
    svm = so.SVM(kernel=kernel, extra_cost=ROUTES[route])
    cycle = svm.replace(constraints=[lambda v: [v.f[0] >= v.f[1], v.f[1] >= v.f[2], v.f[2] >= v.f[0]]])
    equal = svm.replace(constraints=[lambda v: v.f[1:3] == v.f[0]])
    assert cycle.solve(X, Y).objective == pytest.approx(equal.solve(X, Y).objective, rel=2e-6)


@pytest.mark.parametrize("far", [1e9, math.inf])
def test_one_large_bound_hides_no_other(far):
    twice = np.c_[X, X[:, 0]]
    svm = so.SVM(penalty=so.L1(), constraints=[lambda v: [v.norm <= 50, v.w <= np.array([far, 9, 9, 9, 0.5])]])
    best = svm.solve(twice, Y)
    moved = np.r_[0, best.w[1:4], best.w[0] + best.w[4]]
    assert moved[4] > 1 and so.certify(svm, twice, Y, w=moved, b=best.b).primal == math.inf


@pytest.mark.parametrize("route", ROUTES)
def test_a_contradiction_is_not_lost_in_the_targets_offset(route):
    limits = [lambda v: [v.f[0] <= 1e9, v.f[0] >= 1e9 + 0.25]]
    with pytest.raises(so.InfeasibleError, match="no model satisfies"):
        so.SVM(so.EpsilonInsensitive(), constraints=limits, extra_cost=ROUTES[route]).solve(X, 1e9 + X[:, 0])


def test_a_nonlinear_contradiction_has_a_ray():
    with pytest.raises(so.InfeasibleError, match="to 10 digits"):
        so.SVM(constraints=[lambda v: [v.norm <= 1, v.w[0] >= 1.01]]).solve(X, Y)


def test_what_is_left_of_equal_rows_constrains_nothing():
    rows = np.r_[X, X[:1], X[:1]]
    labels, vacuous = np.r_[Y, Y[0], Y[0]], [lambda v: 0.3 * v.f[0] - 0.1 * v.f[40] - 0.2 * v.f[41] == 0]
    free = so.SVM().solve(rows, labels)
    assert so.SVM(constraints=vacuous).solve(rows, labels).objective == pytest.approx(free.objective, rel=1e-6)


@pytest.mark.parametrize("p", [1.667, 2.0009])
def test_an_exponent_is_taken_as_written(p):
    solution = so.SVM(constraints=[lambda v: cp.pnorm(v.w, p) <= 0.5]).solve(X, Y)
    assert np.linalg.norm(solution.w, p) <= 0.5
    assert solution.objective == pytest.approx(by_hand(lambda w: [cp.pnorm(w, p, approx=False) <= 0.5]), rel=1e-6)


@pytest.mark.parametrize("p", [1.5, 3])
def test_an_optimum_on_the_edge_of_an_atoms_domain(p):
    solution = so.SVM(extra_cost=lambda v: cp.power(-v.w[0], p)).solve(X, Y)
    assert solution.w[0] <= 0 and solution.objective == pytest.approx(by_hand(lambda w: [w[0] == 0]), rel=1e-6)


@pytest.mark.parametrize(
    "spelling",
    [
        lambda w: 0 * cp.norm_inf(w) + w[1] <= 0.1,
        lambda w: cp.power(w, 1)[1] <= 0.1,
        lambda w: cp.abs(1j * w[1]) <= 0.1,
    ],
)
def test_an_affine_constraint_without_a_plain_gradient(spelling):
    solution = so.SVM(constraints=[lambda v: spelling(v.w)]).solve(X, Y)
    assert solution.objective == pytest.approx(by_hand(lambda w: [w[1] <= 0.1]), rel=1e-6)


@pytest.mark.parametrize(
    ("svm", "targets"),
    [
        (so.SVM(so.EpsilonInsensitive(10), penalty=so.Penalty(cp.norm2)), X[:, 0]),
        (so.SVM(so.Huber(1), extra_cost=lambda v: v.norm), np.full(40, 7.1)),
        (so.SVM(penalty=None), np.sign(X[:, 0])),
    ],
)
def test_a_conic_optimum_of_zero(svm, targets):
    certificate = svm.solve(X, targets).certificate
    assert certificate.dual == 0 <= certificate.primal < 1e-20 and "optimum is 0" in certificate.assumptions[0]


@pytest.mark.parametrize(("copies", "others"), [(1, [lambda v: v.norm <= 100]), (600, [])])
def test_a_wedge_is_seen_among_other_constraints(copies, others):
    def wedge(angle):
        return lambda v: np.repeat([[1, -angle, 0, 0], [-1, -angle, 0, 0]], copies, axis=0) @ v.w >= 0

    flat = so.SVM(constraints=[wedge(0.0)]).solve(X, Y)
    certificate = so.certify(so.SVM(constraints=[wedge(1e-9), *others]), X, Y, flat.alpha, flat.b, flat.w)
    assert not certificate.ok and certificate.primal >= by_hand(lambda w: [w[0] == 0, w[1] <= 0]) > 1.1 * flat.objective


@pytest.mark.parametrize("route", ROUTES)
def test_constraints_that_leave_only_a_constant(route):
    falling = so.SVM(kernel=so.Polynomial(2), constraints=[so.Monotonic(0, False)], extra_cost=ROUTES[route])
    assert falling.solve(X[:, :1], Y).objective == pytest.approx(2 * min((Y > 0).sum(), (Y < 0).sum()), rel=1e-6)
    pinned = so.SVM(so.Logistic(), intercept=False, constraints=[lambda v: v.f >= 0], extra_cost=ROUTES[route])
    assert pinned.solve(X, Y).objective == pytest.approx(40 * math.log(2), rel=1e-6)


@pytest.mark.parametrize("slope", [1, 1e-10])
@pytest.mark.parametrize("nonneg", [False, True])
def test_a_gentle_endless_slope_is_unbounded(slope, nonneg):
    with pytest.raises(so.UnboundedError):
        so.SVM(extra_cost=lambda v: -slope * v.variable("t", nonneg=nonneg)).solve(X, Y)


def test_an_infeasible_problem_is_not_called_unbounded():
    with pytest.raises(so.InfeasibleError):
        so.SVM(extra_cost=lambda v: -v.variable("t"), constraints=[lambda v: [v.norm <= 1, v.w[0] >= 1.1]]).solve(X, Y)


def test_a_far_optimum_gets_no_false_lower_bound():
    svm = so.SVM(extra_cost=lambda v: 1e-6 * v.variable("t") - cp.sqrt(v.variable("t")))
    assert svm.solve(X, Y, strict=False).certificate.dual <= by_hand() - 250_000
