"""A quick slice of the fuzz, checks of its oracle and its judge, and the attacks that once succeeded."""

import math
import sys
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import svmopt as so
from svmopt.canonical.curve import Curve
from svmopt.verification.box import CHARGED

sys.path.insert(0, str(Path(__file__).parents[1] / "experiments"))
from certificate_fuzz import faults, is_wrong, judged, refutation, summary, trial
from exact_oracle import Oracle, Problem
from fuzz_problems import FAMILIES, model_of

THREE = Problem(np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1]), C=math.inf)
XOR = Problem(
    np.array([[-1.0, -1], [1, 1], [-1, 1], [1, -1]]), np.array([-1.0, -1, 1, 1]), C=math.inf,
    kernel=("Polynomial", 2, 1.0, 1.0),
)  # fmt: skip


@pytest.mark.parametrize("family", FAMILIES)
def test_no_certificate_is_wrong(family):
    records = [trial(seed, family) for seed in range(1000, 1020)]
    assert [(record["seed"], record["faults"]) for record in records if record["faults"]] == []
    assert sum(record["outcome"] == "certified" for record in records) >= len(records) / 2
    assert summary(records).loc[family, "problems"] == 20


HARDEST = {
    "overflow": (3608, "smooth"),
    "polish gives NaN": (9288, "smooth"),
    "unpriced equality": (19016, "constraints"),
    "far conic optimum": (19939, "conic"),
    "folded offset": (7199, "conic"),
    "feasible only far away": (115129, "conic"),
    "tube a last digit too thin": (114012, "hard margin"),
    "tiny weight on a huge feature": (115849, "conic"),
    "balance that moves w": (117733, "nu forms"),
    "constraint at an offset": (105479, "conic"),
    "slopes that cancel": (113069, "conic"),
    "multipliers far off": (113796, "constraints"),
    "violation without a price": (114622, "hard margin"),
    "direction that cancels": (115876, "constraints"),
    "contradiction at an offset": (224589, "conic"),
    "wedge, conic": (502, "narrow constraints"),
    "wedge inside rounding": (1534, "narrow constraints"),
    "wedge with L1": (302866, "narrow constraints"),
    "wedge at an offset": (304546, "narrow constraints"),
    "tight and refused": (300298, "narrow constraints"),
    "conic tube a last digit too thin": (300105, "conic"),
    "rescaling across a dear kink": (400746, "narrow constraints"),
    "a step that overflows": (402310, "narrow constraints"),
    "constraint on equal rows": (1211229, "conic"),
    "norm that overflows": (1211855, "cones"),
    "contradiction inside rounding": (1212826, "narrow constraints"),
    "step that breaks a cone": (3614627, "cones"),
    "far dual beside a poor model": (4809010, "narrow constraints"),
    "room in a kernel's last digits": (6006551, "cones"),
    "prices beyond the kernel's digits": (7222882, "narrow constraints"),
    "wedge, stopped early": (310, "narrow constraints"),
}


@pytest.mark.parametrize("draw", HARDEST)
def test_the_hardest_draws(draw):
    assert trial(*HARDEST[draw])["faults"] == []


@pytest.mark.parametrize(
    "draw", [(1218254, "hard margin"), (1220481, "conic"), (404022, "conic"), (2414650, "narrow constraints")]
)
def test_constraints_that_cancel_in_their_last_digits_are_taken_to_cancel(draw):
    found = trial(*draw)["faults"]
    assert found and not is_wrong(found)


def test_the_judge_excuses_no_more_than_last_digits():
    oracle, solution = Oracle(THREE), so.SVM(C=math.inf).solve(THREE.X, THREE.y)
    lie = replace(solution.certificate, primal=0.25 - 1e-12).assuming(CHARGED)
    assert is_wrong(judged(lie, oracle, model_of(solution, oracle)))
    assert is_wrong(refutation(Oracle(replace(THREE, limits=(("w", [0, 1], 1e-9, math.inf),)))))


@pytest.mark.parametrize(
    ("problem", "optimum"),
    [
        (THREE, 1 / 4),
        (XOR, 1 / 4),
        (replace(THREE, l1_ratio=1.0), 1),  # w_1 + w_2 = 1
        (replace(THREE, limits=(("w", [0, 1], -math.inf, 0.0),)), 1 / 2),  # w = (1, 0)
        (Problem(np.array([[0.0], [6]]), None, "SVDD", 0.5), 9),
        (Problem(np.zeros((3, 1)), THREE.y, "Logistic"), math.log(27 / 4)),  # b = log 2
    ],
)
def test_the_oracle_gives_answers_known_by_hand(problem, optimum):
    oracle = Oracle(problem)
    assert float(oracle.low) == pytest.approx(optimum, rel=1e-15) == float(oracle.high)


def test_the_oracle_knows_an_infeasible_problem():
    assert math.isinf(Oracle(replace(XOR, kernel=("Linear",))).high)


def test_the_judge_catches_each_kind_of_lie():
    oracle, solution = Oracle(THREE), so.SVM(C=math.inf).solve(THREE.X, THREE.y)
    honest, model = solution.certificate, model_of(solution, oracle)
    assert faults(honest, oracle, model) == []
    assert "above p*" in faults(replace(honest, dual=np.nextafter(0.25, 1)), oracle)[0]
    assert "below p*" in faults(replace(honest, primal=np.nextafter(0.25, 0)), oracle)[0]
    assert "ok, but" in faults(replace(honest, primal=2.0), oracle, 2 * model)[0]
    assert "broken" in faults(honest, oracle, model * 9999999 / 10000000)[0]


@pytest.mark.parametrize("scale", [1e-4, 1e-6, [1.0, 1e-9]])
def test_digits_that_the_kernel_loses_do_not_prove_inseparability(scale):
    with pytest.raises(so.NotCertifiedError):
        so.SVM(C=math.inf, kernel=so.Polynomial(2)).solve(XOR.X * scale * 0.1, XOR.y)


def test_a_polynomial_kernel_still_has_witnesses():
    X, y = np.array([[0.3], [0.7], [1.1], [1.9], [2.3]]), np.array([1, -1, 1, -1, 1])
    with pytest.raises(so.NotSeparableError) as raised:
        so.SVM(C=math.inf, kernel=so.Polynomial(2)).solve(X, y)
    assert (raised.value.witness.weights * y) @ X ** [0, 1, 2] == pytest.approx(0, abs=1e-10)


def test_a_violation_that_rounding_hides_gives_no_upper_bound():
    X, y = np.array([[0.0], [0.0], [1.0]]), [1, -1, 1]
    svm = so.SVM(C=math.inf, kernel=so.RBF(1.0))
    assert so.certify(svm, X, y, alpha=np.zeros(3), coef=[1e17, -1e17, 0], b=0).primal == math.inf


def test_alpha_on_a_weightless_row_is_not_ok():
    svm, weights = so.SVM(C=math.inf), [1, 0, 1]
    assert so.certify(svm, THREE.X, THREE.y, alpha=[0.25, 0, 0.25], sample_weight=weights).ok
    assert not so.certify(svm, THREE.X, THREE.y, alpha=[0.25, 5, 0.25], sample_weight=weights).ok


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("spread", [lambda f: cp.abs(f[0] - f[1]), lambda f: cp.norm(f, 2)])
def test_an_inequality_holds_at_the_returned_model(cancer, solver, spread):
    X, y = cancer[0][:40], cancer[1][:40]
    solution = so.SVM(constraints=[lambda v: spread(v.f) <= 0.01]).solve(X, y, solver=solver)
    assert 0.0099 < spread(cp.Constant(solution.decision_function(X))).value <= 0.01


def test_a_slightly_broken_inequality_is_mended_and_a_badly_broken_one_has_no_bound():
    svm = so.SVM(C=10, constraints=[lambda v: v.f[1] - v.f[2] <= 1])
    best = svm.solve(THREE.X, THREE.y)
    near, far = (so.certify(svm, THREE.X, THREE.y, best.alpha, best.b, best.w * (1 + by)) for by in (1e-9, 0.1))
    assert near.ok and near.assumptions == () and near.primal >= best.certificate.dual
    assert not far.ok and far.primal == math.inf


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_many_equal_multipliers_sorted_by_class_do_not_spoil_the_sums(seed, form):
    random = np.random.default_rng(seed)
    X, y, counts = random.normal(size=(6, 2)), np.repeat([1.0, -1], 3), random.integers(10_000, 20_000, 6)
    oracle, svm = Oracle(Problem(X, y, C=0.1, weights=counts)), so.SVM(C=0.1)
    best = svm.solve(X, y, sample_weight=counts)
    rows, labels, alpha = (np.repeat(x, counts, axis=0) for x in (X, y, best.alpha / counts))
    certificate = so.certify(svm, form(rows), labels, alpha, best.b, best.w)
    assert certificate.ok and faults(certificate, oracle) == []


def test_l1_multipliers_are_repaired_on_one_hot_columns(dataset):
    X, y = dataset("a1a")
    certificate = so.SVM(penalty=so.L1()).solve(X, y, solver="clarabel", strict=False).certificate
    assert 0 <= certificate.relative_gap < 1e-4


def test_certify_supplies_a_missing_intercept_without_a_box_qp():
    svm = so.SVM(C=10, extra_cost=lambda v: cp.square(v.norm))
    assert so.certify(svm, THREE.X, THREE.y, w=[0.5, 0.5]).ok
    assert not so.certify(svm, THREE.X, THREE.y, w=[0.5, 0.5], b=0).ok


def test_the_conjugate_bound_follows_a_slope_too_gentle_for_a_short_step():
    # cost(x) - beta x has a kink at 0, then falls by 1e-11 a unit as far as x = 1e6.
    curve = Curve(lambda x: 1 + np.maximum(-x, 0) + np.maximum(x - 1e6, 0), np.array([-1.0]), np.ones(1))
    assert curve.conjugate(np.array([1e-11]), np.zeros(1))[0] >= 1e-5 - 1 - 1e-15
