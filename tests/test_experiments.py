"""Each experiment at its small size, checked against what it claims to show."""

import inspect
import re
import runpy
import sys
from importlib import import_module
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from matplotlib import pyplot

pyplot.switch_backend("agg")
FOLDER = Path(__file__).parents[1] / "experiments"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    yield
    pyplot.close("all")


def result(name):
    return import_module(name).main(small=True)


def test_the_command_saves_a_figure_or_prints_a_table(tmp_path, monkeypatch, capsys):
    for name in ("overview", "outliers"):
        monkeypatch.setattr(sys, "argv", [f"{name}.py", "--small", "--out", str(tmp_path)])
        runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    assert pyplot.imread(tmp_path / "overview.png").std() > 0
    assert "found of 10" in capsys.readouterr().out


def test_three_points(capsys):
    result("three_points")
    text = capsys.readouterr().out
    assert len(re.findall(r"^   \[", text, re.MULTILINE)) == 8 and text.count("OPTIMAL") == 1
    assert "OPTIMAL, with w = [0.5 0.5] and b = -2" in text and "p* = 0.25, d* = 0.25" in text


def test_xor(capsys):
    result("xor")
    text = capsys.readouterr().out
    assert "No line will do" in text and "f(x) = -1 x1 x2" in text and "p* = 0.25 " in text
    assert "d* = 0.25 at alpha = [0.125 0.125 0.125 0.125]" in text


def test_duality_is_weak_early_and_strong_at_the_end():
    table = result("duality")
    assert table.certified.all() and set(table.form) == {"primal", "dual"} and table.kernel.nunique() == 3
    assert (table["p early"] > 1.001 * table["d early"]).any()
    for _, rows in table.groupby("kernel"):
        assert rows[["d early", "d*"]].max(axis=None) <= rows[["p early", "p*"]].min(axis=None)
        np.testing.assert_allclose(rows["d*"], rows["p*"].min(), rtol=1e-6)


def test_peers_stop_short_of_the_certified_optimum(monkeypatch, capsys):
    monkeypatch.setattr("peer_gaps.find_spec", lambda name: None)
    table = result("peer_gaps")
    assert "Skipping intelex" in capsys.readouterr().out and (table["true gap"] >= 0).all()
    raw = table[table.data == "cancer, raw"].set_index("solver")
    assert raw["true gap"]["svmopt"] <= 1e-6 < raw["true gap"].drop("svmopt").min()
    assert raw.dual["scikit-learn SVC"] <= raw.primal["svmopt"] <= raw.primal["scikit-learn SVC"]


def test_the_svm_has_the_widest_margin(capsys):
    result("margins")
    perceptron, logistic, svm = map(float, re.findall(r"margin (\S+) cm", capsys.readouterr().out))
    assert 0 < min(perceptron, logistic) <= max(perceptron, logistic) < svm
    assert svm == pytest.approx(np.hypot(3.0 - 1.9, 1.1 - 0.4) / 2, abs=1e-4)  # the closest petals of the two kinds


def test_label_noise_costs_accuracy():
    means = result("label_noise").set_index("loss").map(lambda text: float(text.split()[0]))
    assert means.shape == (4, 2) and means.iloc[:, 0].min() > 0.85 and means.iloc[:, 1].mean() < means.iloc[:, 0].mean()


def test_nu_lies_between_the_outliers_and_the_support_vectors():
    table = result("outliers")
    assert (table.outside <= table.nu).all() and (table.nu <= table["support vectors"]).all()
    assert table.AUC.min() > 0.7


def test_each_loss_wins_on_its_own_objective():
    pytest.importorskip("pyscipopt")
    table = result("zero_one").set_index("fitted for")
    assert table["hinge"].idxmin() == "hinge" and table["0/1"].idxmin() == "0/1"
    assert table["ramp"]["ramp"] < table["ramp"]["hinge"]
    assert table["0/1"]["0/1"] == pytest.approx(float(table.certified["0/1"].split()[-1]), rel=1e-3)


def test_the_price_of_fairness_is_the_slope_of_the_optimum():
    trade_off, price = result("fairness").axes[:2]
    multipliers, slopes = price.lines[0].get_ydata(), price.patches[0].get_data().values
    assert (multipliers[:-1] >= slopes - 1e-3).all() and (slopes >= multipliers[1:] - 1e-3).all()
    assert multipliers[0] > 1 and multipliers[-1] == pytest.approx(0, abs=1e-6)
    disparity = trade_off.collections[0].get_offsets()[:, 0]
    assert disparity[0] < disparity[-1]


def test_the_gallery_is_short_certified_and_predicts():
    table = result("gallery")
    assert len(table) == 7 and table.certified.all() and table["test AUC"].min() > 0.9
    assert max(len(inspect.getsourcelines(variant)[0]) for variant in import_module("gallery").VARIANTS) <= 25


def test_svm_plus_reaches_the_value_of_its_published_dual():
    gallery = import_module("gallery")
    X, y = gallery.cancer(30)
    gram, privileged = gallery.KERNEL(X[:, :10], X[:, :10]), gallery.so.RBF(0.1)(X[:, 20:], X[:, 20:])
    alpha, beta = cp.Variable(30, nonneg=True), cp.Variable(30, nonneg=True)
    cost = cp.quad_form(cp.multiply(y, alpha), cp.psd_wrap(gram)) + cp.quad_form(
        alpha + beta - 1, cp.psd_wrap(privileged)
    )
    dual = cp.Problem(cp.Maximize(cp.sum(alpha) - cost / 2), [y @ alpha == 0, cp.sum(alpha + beta - 1) == 0])
    assert gallery.svm_plus(X, y).objective == pytest.approx(dual.solve("CLARABEL"), rel=1e-6)
