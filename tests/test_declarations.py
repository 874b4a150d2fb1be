"""Declarations are values, and explain themselves."""

import dataclasses
import functools
import math
import pickle

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
import pytest

import svmopt as so


def pinball(m, tau):
    return cp.maximum(1 - m, tau * (m - 1))


def test_printing_and_equality():
    svm = so.SVM(so.MarginLoss(pinball, tau=0.3), C=2, kernel=2 * so.RBF(0.5), intercept=False)
    assert repr(svm) == "SVM(loss=MarginLoss(pinball, tau=0.3), C=2, kernel=2 * RBF(gamma=0.5), intercept=False)"
    assert len({svm, svm.replace(C=2.0), svm.replace(loss__tau=0.4), pickle.loads(pickle.dumps(svm))}) == 2
    assert so.Hinge() != so.SquaredHinge()
    for value, name in (svm, "C"), (svm.loss, "tau"), (svm.kernel, "factor"), (so.NuHinge(), "nu"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(value, name, 1)


def test_replace_reaches_nested_parameters():
    svm = so.SVM(so.Pinball(0.3), kernel=so.RBF(1) + so.Linear(), constraints=[so.CovarianceFairness()])
    new = svm.replace(loss__tau=0.5, kernel__left__gamma=2, constraints__0__bound=0.1)
    assert (new.loss.tau, new.kernel.left.gamma, new.constraints[0].bound, svm.loss.tau) == (0.5, 2, 0.1, 0.3)
    with pytest.raises(ValueError, match=r"no parameter 'tua'.*tau"):
        svm.replace(loss__tua=1)
    with pytest.raises(ValueError, match="tau must be"):
        svm.replace(loss__tau=-1)


def test_losses_made_in_a_loop_differ(cancer):
    taus, losses = (0.1, 0.5, 0.9), []
    for tau in taus:
        losses.append(so.MarginLoss(lambda m: pinball(m, tau)))  # noqa: B023
        losses.append(so.Loss(lambda v: pinball(cp.multiply(v.y, v.f), tau)))  # noqa: B023
        losses.append(so.MarginLoss(functools.partial(lambda m, k: k * pinball(m, tau), k=1)))  # noqa: B023
    expected = np.repeat([so.SVM(so.Pinball(tau)).solve(*cancer).objective for tau in taus], 3)
    assert len(set(losses)) == 9
    assert [loss.values(2.0) for loss in losses[::3] + losses[2::3]] == [*taus, *taus]
    for solver in ("smo", "clarabel"):
        np.testing.assert_allclose(
            [so.SVM(loss).solve(*cancer, solver).objective for loss in losses], expected, rtol=2e-6
        )


def test_later_edits_of_an_array_do_not_reach_a_declaration(cancer):
    floor = np.zeros(5)
    declarations = [
        so.SVM(constraints=[lambda v: v.w >= floor]),
        so.SVM(constraints=[lambda v, floor=floor: v.w >= floor]),
        so.SVM(constraints=[so.Constraint(lambda v, floor: v.w >= floor, floor=floor)]),
    ]
    floor -= 100
    assert all(svm.solve(*cancer).w.min() > -1e-9 for svm in declarations)


def test_parameters_may_be_ragged_lists_or_series(cancer):
    def grouped(w, groups, sizes):
        return sizes @ cp.hstack([cp.norm(w[group]) for group in groups])

    penalty = so.Penalty(grouped, groups=[[0, 1], [2, 3, 4]], sizes=pd.Series([1.0, 50.0]))
    w = so.SVM(penalty=penalty).solve(*cancer).w
    assert np.abs(w[2:]).max() < 1e-6 < np.abs(w[:2]).min()


def test_captured_tables_compare_by_content():
    def declared(table):
        return so.Constraint(lambda v: v.b <= table.z.sum())

    first, same, other = (declared(pd.DataFrame({"z": [x]})) for x in (1, 1, 2))
    assert first == same != other


def test_lambdas_reach_joblib_workers(cancer):
    svms = [so.SVM(so.MarginLoss(lambda m, t=t: cp.pos(t - m)), constraints=[lambda v: v.b <= 0]) for t in (1, 2)]
    solutions = joblib.Parallel(2)(joblib.delayed(svm.solve)(*cancer, "clarabel") for svm in svms)
    assert [x.objective for x in solutions] == pytest.approx([svm.solve(*cancer).objective for svm in svms])
    assert [x.svm for x in solutions] == svms


@pytest.mark.parametrize(
    ("declaration", "lines"),
    [
        ({}, ["sum_i alpha_i - sum_ij alpha_i alpha_j y_i y_j <x_i, x_j> / 2", "0 <= alpha_i <= C", "alpha_i y_i = 0"]),
        ({"C": math.inf}, ["alpha_i >= 0", "m_i = 1  if alpha_i > 0"]),
        ({"loss": so.MarginLoss(pinball, tau=0.3)}, ["-0.3 C <= alpha_i <= C", "m_i >= 1  if alpha_i = -0.3 C"]),
        ({"loss": so.SquaredHinge()}, ["- 0.25 sum_i alpha_i^2 / C", "m_i = 1 - 0.5 alpha_i / C"]),
        (
            {"loss": so.Quantile(0.8)},
            ["sum_i y_i alpha_i", "-0.2 C <= alpha_i <= 0.8 C", "r_i >= 0  if alpha_i = 0.8 C"],
        ),
        ({"loss": so.Logistic()}, ["-sum_i C loss*(-alpha_i / C)", "picks        newton"]),
        ({"penalty": so.L1()}, ["max_k |v_k| <= 1"]),
        ({"kernel": so.RBF()}, ["K_ij", "picks        smo"]),
        ({"constraints": [lambda v: v.norm <= 1]}, ["Dual (conic)", "second-order", "clarabel: a constraint is not"]),
    ],
)
def test_explain_derives_the_textbook_dual(cancer, declaration, lines):
    text = str(so.SVM(**declaration).explain(*cancer))
    assert [line for line in lines if line not in text] == []


def test_explain_leaves_out_the_equality_without_an_intercept():
    assert "alpha_i y_i = 0" not in str(so.SVM(intercept=False).explain())


@pytest.mark.parametrize(
    ("source", "mode", "times"),
    [("svm.explain()", "exec", 1), ("svm.explain()", "single", 1), ("print(svm.explain())", "exec", 1),
     ("kept = svm.explain()", "exec", 0), ("svm.explain()", "eval", 0)],
)  # fmt: skip
def test_explain_is_shown_once(capsys, source, mode, times):
    exec(compile(source, "<test>", mode), {"svm": so.SVM()})
    assert capsys.readouterr().out.count("KKT conditions") == times


def test_names_stay_text_in_latex():
    latex = so.SVM(constraints=[so.CovarianceFairness("$$<b>\\input{x}")]).explain()._repr_latex_()
    assert latex.count("$$") == 2 and "<b>" not in latex and "\\input" not in latex
    assert r"0 \le \alpha_i \le C" in latex
