import csv
import hashlib
import os

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

import svmopt as so
from svmopt.study import read_table, run_study, summarise
from svmopt.study.table import opened

TOML = """
folds = 3
seeds = [0, 1]
scale = "standard"

[data]
mine = { path = "rows.csv", label = "class", side = { z = 0 } }

[parameters]
C = [0.1, 1]
kernel__gamma = [0.5]

[variants]
rbf = { kernel = "rbf" }
pinball = { loss = { name = "Pinball", tau = 0.1 }, parameters = { loss__tau = [0.2, 0.4] } }
fair = { constraints = [{ name = "CovarianceFairness", bound = 0.01 }] }
own = "own.py:mine"
"""


def run(spec, output=None, **options):
    return run_study({"folds": 3} | spec, output, n_jobs=1, **options)


def test_a_file_as_saved_on_windows_runs_its_whole_grid(tmp_path, cancer, capsys):
    pd.DataFrame(cancer[0], columns=list("abcde")).assign(**{"class": cancer[1]}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    (tmp_path / "own.py").write_text("import svmopt as so\nmine = so.SVM(so.SquaredHinge())")
    (tmp_path / "s.toml").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    table = run_study(tmp_path / "s.toml", n_jobs=1)
    assert table.variant.value_counts().to_dict() == {"rbf": 12, "pinball": 24, "fair": 12, "own": 12}
    assert table.certified.all() and table.cell.is_unique and (table.seconds > 0).all()
    assert table.kernel__gamma.notna().equals(table.variant == "rbf")
    assert f"numpy={np.__version__}" in table.versions[0]
    assert "SquaredHinge" in table.svm.iloc[-1]
    pd.testing.assert_frame_equal(read_table(tmp_path / "s.results.csv"), table)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "scale", "scaler"),
    [("wine", "standard", StandardScaler()), ("breast_cancer", "minmax", MinMaxScaler((-1, 1)))],
)
def test_scores_match_scikit_learn(name, scale, scaler):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    data = {"dense": f"sklearn:{name}", "sparse": (sparse.csr_array(X), y)}
    table = run({"data": data, "variants": {"rbf": so.SVM(kernel=so.RBF(0.3))}, "scale": scale, "seeds": [7]})
    peer, folds = make_pipeline(scaler, SVC(gamma=0.3, tol=1e-8)), StratifiedKFold(3, shuffle=True, random_state=7)
    np.testing.assert_allclose(table.score, np.tile(cross_val_score(peer, X, y, cv=folds), 2))
    assert table.certified.all()


def test_regression_novelty_and_precomputed_kernels(diabetes):
    X, y = diabetes
    expected = cross_val_score(SVR(gamma=0.2, tol=1e-8), X, y, cv=KFold(3, shuffle=True, random_state=0))
    for rows, kernel in ((X, so.RBF(0.2)), (so.RBF(0.2)(X, X), so.Precomputed())):
        table = run({"data": {"d": (rows, y)}, "variants": {"svr": so.SVM(so.EpsilonInsensitive(0.1), kernel=kernel)}})
        np.testing.assert_allclose(table.score, expected, atol=1e-4)
    table = run({"data": {"d": (X, None)}, "variants": {"one": so.SVM(so.OneClass(0.3), kernel=so.RBF(0.05))}})
    assert set(table.metric) == {"inlier_share"} and table.train_score.between(0.6, 0.8).all()


def test_a_failed_cell_is_recorded_and_the_rest_go_on(tmp_path, cancer, capsys):
    spec = {"parameters": {"C": [np.inf, 1]}, "data": {"d": (cancer[0][:, 1:2], cancer[1])}}
    table = run(spec, tmp_path / "t.csv", progress=True)
    assert list(table.status) == ["failed"] * 3 + ["ok"] * 3
    assert table.error[0].startswith("NotSeparableError") and table.score[:3].isna().all()
    shown = capsys.readouterr().err
    assert "6/6" in shown and "failed=3" in shown


@pytest.mark.parametrize("name", ["iris", "breast_cancer"])
def test_an_unconverged_fit_has_a_score_only_when_asked(name):
    spec = {"data": {"d": f"sklearn:{name}"}, "solvers": ["smo"], "scale": "standard"}
    strict, loose = (run(spec | {"options": {"max_iter": 1, "polish": False, "strict": x}}) for x in (True, False))
    assert set(strict.status) == {"failed"} and strict.score.isna().all() and (strict.relative_gap > 1e-3).all()
    assert set(loose.status) == {"uncertified"} and loose.score.notna().all() and not loose.certified.any()


def test_only_failed_cells_are_retried_and_only_when_asked(tmp_path, cancer, monkeypatch):
    def needs_a_setting(v):
        return v.norm * float(os.environ["SVMOPT_TEST_PRICE"])

    spec = {"data": {"d": cancer}, "variants": {"plain": so.SVM(), "needy": so.SVM(extra_cost=needs_a_setting)}}
    first = run(spec, tmp_path / "t.csv")
    monkeypatch.setenv("SVMOPT_TEST_PRICE", "1")
    pd.testing.assert_frame_equal(run(spec, tmp_path / "t.csv"), first)
    again = run(spec, tmp_path / "t.csv", retry_failed=True)
    assert (first.certified.sum(), again.certified.sum(), len(read_table(tmp_path / "t.csv"))) == (3, 6, 6)
    assert list(again.seconds[:3]) == list(first.seconds[:3])


def test_a_file_cut_anywhere_resumes(tmp_path, cancer):
    spec, path = {"data": {"é": cancer}}, tmp_path / "t.csv"
    whole, content = run(spec, path), path.read_bytes()
    start = content.index(b"\n") + 1
    for cut in (0, start, start + 1, start + 60, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:cut])
        kept, table = max(content[:cut].count(b"\n") - 1, 0), run(spec, path)
        assert list(read_table(path).cell) == list(whole.cell) and list(table.score) == list(whole.score)
        assert list(table.seconds[:kept]) == list(whole.seconds[:kept])


def test_a_changed_grid_keeps_every_earlier_row_and_the_user_s_notes(tmp_path, cancer):
    path = tmp_path / "t.csv"
    first = run({"data": {"d": cancer}, "parameters": {"C": [1, 2]}}, path)
    pd.read_csv(path, dtype=str).assign(note="two\nlines").to_csv(path, index=False, encoding="utf-8-sig")
    variants = {"hinge": {}, "pinball": so.SVM(so.Pinball())}
    second = run({"data": {"d": cancer}, "variants": variants, "parameters": {"C": [2.0], "loss__tau": [0.1]}}, path)
    assert list(second.seconds[:3]) == list(first.seconds[3:]) and len(second) == 6
    assert len(table := read_table(path)) == 9 and (table.note == "two\nlines").sum() == 6


def test_rows_of_different_things_never_share_a_name(tmp_path, cancer):
    def variants(slope):
        return {"own": so.SVM(so.MarginLoss(lambda m: cp.pos(1 - slope * m)))}

    path, spec = tmp_path / "t.csv", {"data": {"d": cancer}, "variants": variants(1)}
    run(spec, path)
    before = hashlib.sha256(path.read_bytes()).digest()
    run(spec | {"variants": variants(1)}, path)
    for change in ({"data": {"d": (cancer[0], -cancer[1])}}, {"variants": variants(2)}, {"folds": 4}):
        with pytest.raises(ValueError, match="holds rows from before"):
            run(spec | change, path)
    assert hashlib.sha256(path.read_bytes()).digest() == before


@pytest.mark.parametrize("content", ["a,b\n1,2\n", "one line"])
def test_another_file_is_never_overwritten(tmp_path, cancer, content):
    (path := tmp_path / "t.csv").write_text(content)
    with pytest.raises(ValueError, match="not a study's table"):
        run({"data": {"d": cancer}}, path)
    assert path.read_text() == content


def test_one_run_at_a_time(tmp_path, cancer):
    with opened(tmp_path / "t.csv"), pytest.raises(ValueError, match="Another run"):
        run({"data": {"d": cancer}}, tmp_path / "t.csv")


def test_text_stays_text(tmp_path, cancer):
    guarded, plain = ["=1+1", "+x", "-x", "@x", " =x", "'q", "007", "1e5", "TRUE", "MARCH1"], ["NA", "a,b", "marginal"]
    table = run({"data": dict.fromkeys(guarded + plain, cancer), "folds": 2}, tmp_path / "t.csv")
    with open(tmp_path / "t.csv", newline="") as file:
        assert [row["dataset"] for row in csv.DictReader(file)][::2] == ["'" + name for name in guarded] + plain
    assert list(table.dataset[::2]) == list(read_table(tmp_path / "t.csv").dataset[::2]) == guarded + plain


def test_summaries(tmp_path, cancer):
    table = run({"data": {"a|b_%&<i>": cancer}, "parameters": {"C": [0.001, 1]}}, tmp_path / "t.csv")
    scores = table.score[3:].to_numpy()
    figures = f"{scores.mean():.4f} ± {scores.std(ddof=1):.4f}"
    lines = summarise(tmp_path / "t.csv").splitlines()
    assert len(lines) == 4 and figures in lines[3] and "3/3" in lines[3] and r"a\|b\_%\&\<i\>" in lines[3]
    latex = summarise(table, "latex", best=True).splitlines()
    assert latex[4].startswith(r"a\textbar{}b\_\%\&\textless{}i\textgreater{} & hinge & 1 & ")
    assert figures.replace("±", r"$\pm$") in latex[4] and latex[5] == r"\bottomrule"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fold": 3}, "no key 'fold'"),
        ({"folds": 1}, "folds must"),
        ({"data": {}}, "at least one"),
        ({"data": {"d": "sklearn:nope"}}, "Data set 'd'"),
        ({"solvers": ["nope"]}, "Unknown solver"),
        ({"seeds": [0.5]}, "seeds must"),
        ({"options": {"tol": -1}}, "tol must"),
        ({"parameters": {"C": [1, -1]}}, "C must"),
        ({"parameters": {"C": []}}, "empty"),
        ({"parameters": {"kernel__gama": [1]}}, "kernel__gama"),
        ({"variants": {"v": {"loss": "Hing"}}}, "Variant 'v'.*Hinge"),
        ({"variants": {"v": {"kernel": {"name": "RBF", "sigma": 1}}}}, "Variant 'v'.*sigma"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, cancer, change, cause):
    with pytest.raises(ValueError, match=cause):
        run({"data": {"d": cancer}} | change, tmp_path / "t.csv")
    assert not list(tmp_path.iterdir())


def test_too_many_cells_are_refused(cancer):
    with pytest.raises(so.TooLargeError, match="limit"):
        run({"data": {"d": cancer}, "seeds": range(1000), "parameters": {"C": range(1, 1000)}})
