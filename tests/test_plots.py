import shutil
import subprocess
import sys
from html.parser import HTMLParser

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from matplotlib.contour import ContourSet
from scipy.special import xlogy
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import svmopt as so
from svmopt import plots

pyplot.switch_backend("agg")
X, y = make_moons(60, noise=0.25, random_state=0)
SVM = so.SVM(kernel=so.RBF(1.0), C=5)
MARKUP = '<img src="x"> & <b>é'


@pytest.fixture(autouse=True)
def rendered_and_closed():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


@pytest.fixture(scope="module")
def solution():
    return SVM.solve(X, y, trace=True)


def scattered(ax):
    return [np.asarray(x.get_offsets()) for x in ax.collections if isinstance(x, PathCollection)]


def test_boundary_of_the_three_points_is_the_textbook_one():
    points, labels = np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1]
    ax = plots.boundary(so.SVM(C=np.inf).solve(points, labels), points, labels)
    lines = [x.get_paths()[0].vertices for x in ax.collections if isinstance(x, ContourSet) and not x.filled]
    for line, total in zip(sorted(lines, key=lambda line: line[0].sum()), (2, 4, 6), strict=True):
        np.testing.assert_allclose(line.sum(axis=1), total, atol=1e-5)
    assert [x.tolist() for x in scattered(ax)] == [[[4, 3]], [[3, 3], [1, 1]]]


def test_markers_follow_the_multipliers_of_libsvm(solution):
    peer, alpha = SVC(gamma=1.0, C=5, tol=1e-9).fit(X, y), np.zeros(len(y))
    alpha[peer.support_] = np.abs(peer.dual_coef_[0])
    given = pyplot.subplots()[1]
    assert plots.boundary(solution, X, y, given) is given
    for drawn, rows in zip(scattered(given), (alpha == 0, alpha == 5, (alpha > 0) & (alpha < 5)), strict=True):
        np.testing.assert_array_equal(drawn, X[rows])


def test_alpha_against_margin_shows_complementary_slackness(solution):
    zero, bound, free = scattered(plots.alpha_against_margin(solution, y))
    assert zero[:, 0].min() > 1 > bound[:, 0].max()
    np.testing.assert_allclose(free[:, 0], 1, atol=1e-3)
    np.testing.assert_allclose(bound[:, 1], 5)


def test_regression_and_novelty_are_drawn():
    fit = so.SVM(so.EpsilonInsensitive(0.3), kernel=so.RBF(1.0)).solve(X[:, :1], X[:, 1])
    x, f = plots.boundary(fit, X[:, :1], X[:, 1]).lines[0].get_data()
    np.testing.assert_allclose(f, fit.predict(x[:, None]))
    np.testing.assert_allclose(np.abs(scattered(plots.alpha_against_margin(fit, X[:, 1]))[2][:, 0]), 0.3, atol=1e-3)
    ball = so.SVM(so.SVDD(0.2), kernel=so.RBF(1.0)).solve(X)
    assert sum(map(len, scattered(plots.boundary(ball, X)))) == len(X)


def test_names_are_not_read_as_formulas():
    frame, labels = pd.DataFrame(X, columns=[r"$\oops$", "b"]), np.where(y, r"$\nope$", "_other")
    ax = plots.boundary(SVM.solve(frame, labels), frame, labels)
    assert ax.get_xlabel() == r"\$\oops\$"
    assert "class _other" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_bounds_enclose_the_optimum_and_gaps_are_named(solution):
    primal, dual = (line.get_ydata() for line in plots.bounds(solution).lines)
    assert primal.min() >= dual.max() > 0.999 * solution.objective
    ax = plots.gap_against_time([solution, SVM.solve(X, y, "clarabel", trace=True)])
    assert [line.get_label() for line in ax.lines] == ["smo", "clarabel"]
    assert all(0 < line.get_ydata()[-1] <= 1e-6 for line in ax.lines)
    assert plots.gap_against_time({"_mine": solution}).get_legend().get_texts()[0].get_text() == "_mine"


def test_path_is_drawn_in_the_parameter_s_order():
    solutions = so.path(so.SVM(), X, y, "C", [10, 0.01, 1])
    ax = plots.path(solutions)
    assert ax.get_xscale() == "log" and list(ax.lines[1].get_xdata()) == [0.01, 1, 10]
    assert list(ax.lines[1].get_ydata()) == [solutions[i].w[1] for i in (1, 2, 0)]
    by_loss = plots.path(so.path(SVM, X, y, "loss", [so.Hinge(), so.SquaredHinge()]), "loss", "objective")
    assert [text.get_text() for text in by_loss.get_xticklabels()] == ["Hinge()", "SquaredHinge()"]


@pytest.mark.parametrize(
    ("loss", "conjugate", "domain"),
    [
        (so.Hinge(), lambda u: u, (-1, 0)),
        (so.SquaredHinge(), lambda u: u + u**2 / 4, (-8, 0)),
        (so.Logistic(), lambda u: xlogy(-u, -u) + xlogy(1 + u, 1 + u), (-0.9526, -0.0474)),
        (so.EpsilonInsensitive(0.5), lambda u: np.abs(u) / 2, (-1, 1)),
        (so.MarginLoss(lambda m: cp.maximum(1 - m, 0.3 * (m - 1))), lambda u: u, (-1, 0.3)),
    ],
)
def test_conjugates_match_their_formulas(loss, conjugate, domain):
    u, values = plots.loss_and_conjugate(loss)[1].lines[0].get_data()
    np.testing.assert_allclose(values, conjugate(u), atol=1e-6)
    np.testing.assert_allclose(u[[0, -1]], domain, atol=1e-4)


def test_cv_grid_puts_each_score_in_its_place():
    search = GridSearchCV(SVC(), {"C": [10, 0.1, 1], "gamma": [0.01, 1]}, cv=3).fit(X, y)
    scores = search.cv_results_["mean_test_score"].reshape(3, 2)[[1, 2, 0]]
    np.testing.assert_array_equal(plots.cv_grid(search).images[0].get_array(), scores.T)
    np.testing.assert_array_equal(plots.cv_grid(search, x="gamma").images[0].get_array(), scores)


def test_cv_grid_of_a_study_hides_failures_and_never_averages_variants():
    spec = {"data": {"moons": (X, y)}, "variants": {"rbf": SVM}, "parameters": {"C": [1, 2], "kernel__gamma": [1, 3]}}
    table = so.study.run_study(spec | {"folds": 2}, n_jobs=1)
    table.loc[0, "score"] = np.nan
    assert plots.cv_grid(table).images[0].get_array().mask.tolist() == [[True, False], [False, False]]
    with pytest.raises(ValueError, match="these vary: variant"):
        plots.cv_grid(pd.concat([table, table.assign(variant="other")]), "C", "kernel__gamma")


def test_bad_input_names_its_cause(solution, cancer):
    for call, cause in [
        (lambda: plots.boundary(so.SVM().solve(*cancer), *cancer), "this one has 5"),
        (lambda: plots.boundary(solution, X[:9], y[:9]), "training rows"),
        (lambda: plots.boundary(solution, X, y + 5), "labels"),
        (lambda: plots.bounds(SVM.solve(X, y)), "trace=True"),
        (lambda: plots.path([solution], "gamma"), "kernel__gamma"),
        (lambda: plots.path([solution], show="w"), "no w"),
        (lambda: plots.loss_and_conjugate(so.NuHinge(0.5)), "margin or residual"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    wrong = {f"form {MARKUP}": cp.Problem(cp.Minimize(cp.Variable() ** 2))}
    frame, labels = pd.DataFrame(X, columns=[f"column {MARKUP}", "b"]), np.where(y, MARKUP, "other")
    check = so.cross_check(SVM, frame, labels, solvers=["clarabel", "smo"], extra=wrong)
    return plots.write_report(check, tmp_path_factory.mktemp("report") / "out.html", f"title {MARKUP}"), check


def require_whole_and_inert(page, check):
    assert not {"img", "script", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert all(f"{place} {MARKUP}" in page.text for place in ("title", "column", "class", "form"))
    assert page.tags.count("tr") == 1 + len(check.rows) and "DISAGREEMENT" in page.text
    assert f"{check.rows[0].solution.objective:#.10g}" in page.text


def test_report_keeps_names_as_text(report):
    require_whole_and_inert(Page(report[0].read_text(encoding="utf-8")), report[1])


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_report_in_a_browser(report, tmp_path):
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", report[0].as_uri()]
    browser = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    require_whole_and_inert(Page(browser.stdout), report[1])


def test_report_needs_no_matplotlib():
    code = "import sys, svmopt.plots.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
