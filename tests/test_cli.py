import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import svm as peer
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

import svmopt as so
from svmopt.cli import main
from svmopt.cli.names import LOSSES
from svmopt.estimators import SVC

X, THREE = (array[::2] for array in load_iris(return_X_y=True))
TWO, REAL = np.where(THREE == 1, 1, -1), np.sin(X[:, 0]) + X[:, 2]
NAMES = np.array(["setosa", "=1+1", "virginica"])[THREE]


def dump(name, rows, labels):
    dump_svmlight_file(rows, labels, name, zero_based=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, labels in {"two": TWO, "three": THREE, "real": REAL}.items():
        dump(name, X, labels)
    pd.DataFrame(X, columns=list("abcd")).assign(kind=NAMES).to_csv("iris.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(line, *more, status=0):
        found = main([*line.split(), *map(str, more), "--json"])
        out, err = capsys.readouterr()
        assert found == status, err
        return json.loads(out)

    return run


def test_help_loads_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "svmopt", "train", "--help"], capture_output=True
    )
    loaded = {line.split()[-1].split(".")[0] for line in result.stderr.decode().splitlines()}
    assert b"--gamma" in result.stdout and "argparse" in loaded
    assert not loaded & {"cvxpy", "numba", "sklearn", "pandas", "scipy", "matplotlib"}


def test_demo(run):
    rows = run("demo")["checks"][0]["rows"]
    certified = {(row["form"], row["solver"]) for row in rows if row["certified"]}
    assert certified >= {("primal", "osqp"), ("dual", "osqp"), ("dual", "smo")}
    assert all(row["primal"] == pytest.approx(48.8757257, rel=1e-6) for row in rows if row["certified"])


def test_compare(run):
    found = run("compare two --kernel rbf --gamma 0.5 -C 2 --report page.html")
    fitted = peer.SVC(gamma=0.5, C=2, tol=1e-9).fit(X, TWO)
    coef = fitted.dual_coef_[0]
    optimum = np.abs(coef).sum() - coef @ so.RBF(0.5)(fitted.support_vectors_) @ coef / 2
    assert all(row["dual"] == pytest.approx(optimum, rel=1e-5) for row in found["rows"] if row["certified"])
    assert found["ok"] and "Agreed" in Path("page.html").read_text()
    assert not run("compare two --solvers smo", status=1)["ok"]


def test_compare_fails_on_disagreement(run, monkeypatch):
    solve = so.SVM.solve
    monkeypatch.setattr(so.SVM, "solve", lambda svm, *a, **k: solve(replace(svm, C=2 * svm.C), *a, **k))
    assert run("compare two --solvers clarabel,smo", status=1)["disagreements"]


@pytest.mark.parametrize(
    "name, options",
    [
        ("three", "-c 4 -g 0.3 -w1 3 -h 0"),
        ("two", "-t 1 -d 2 -r 1 -w-1 0.2"),
        ("two", "-t 0 -c 0.5"),
        ("two", "-s 1 -n 0.6"),
        ("two", "-s 2 -n 0.2"),
        ("real", "-s 3 -p 0.05"),
        ("real", "-s 4 -n 0.4 -c 2"),
    ],
)
@pytest.mark.parametrize("width", [3, 6])
def test_libsvms_letters_give_its_predictions_at_any_width(run, name, options, width):
    dump("test", np.hstack([X + 0.1, X / 9])[:, :width], np.ones(len(X)))
    run(f"train {options} {name} model")
    found = run("predict test model --decision")
    svmutil = pytest.importorskip("libsvm.svmutil")
    own = svmutil.svm_train(*svmutil.svm_read_problem(name), f"{options} -e 1e-9 -q")
    labels, _, decisions = svmutil.svm_predict(*svmutil.svm_read_problem("test"), own, "-q")
    assert found["predictions"] == pytest.approx(labels, abs=2e-3)
    if name != "three":
        assert np.abs(found["decision_values"]) == pytest.approx(np.abs(decisions).ravel(), abs=2e-3, rel=2e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_catalogue_loss(run, loss):
    declared = so.SVM(LOSSES[loss](), kernel=so.RBF(0.25))
    name, y = ("real", REAL) if declared.loss.task == "regression" else ("two", TWO)
    wide = np.column_stack([X, X[:, 0] / 9])
    dump("wide", wide, y)
    run(f"train {name} model --loss {loss}")
    expected = declared.solve(np.column_stack([X, 0 * y]), y).decision_function(wide)
    assert run("predict wide model --decision")["decision_values"] == pytest.approx(expected, abs=5e-3)


def test_a_variant_from_a_file(run):
    Path("mine.py").write_text(
        "import cvxpy as cp, svmopt as so\nprint('hello')\n"
        "loss = so.MarginLoss(lambda m: cp.maximum(1 - m, 0.3 * (m - 1)))\nsvm = so.SVM(loss, C=5)\n"
    )
    mine, built_in = run("train three a --variant mine.py"), run("train three b --loss Pinball:tau=0.3 -c 5 -t 0")
    assert mine["certificate"]["primal"] == pytest.approx(built_in["certificate"]["primal"], rel=1e-5)
    assert "RBF(gamma=2.0)" in run("train two c --variant mine.py:loss -g 2")["svm"]
    Path("mine.py").unlink()
    assert run("predict three a")["predictions"] == run("predict three b")["predictions"]


@pytest.mark.parametrize(
    "method, scaler", [("minmax", MinMaxScaler((-1, 1))), ("standard", StandardScaler()), ("maxabs", MaxAbsScaler())]
)
def test_scaling_is_stored(run, method, scaler):
    run(f"train real model -s 3 --scale {method}")
    expected = make_pipeline(scaler, peer.SVR(gamma=0.25, tol=1e-9)).fit(X, REAL).predict(X[:5] * 2)
    assert so.load("model").predict(X[:5] * 2) == pytest.approx(expected, abs=2e-3)
    assert run("audit real model")["certificate"]["ok"]


def test_cross_validation(run):
    found = run("train three model -c 0.01,10 -g 0.1,50 -v 3 --scale standard")
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    for row in found["cross_validation"]["grid"][2:]:
        pipeline = make_pipeline(StandardScaler(), peer.SVC(C=row["C"], gamma=row["gamma"], tol=1e-9))
        assert row["correct"] == (cross_val_predict(pipeline, X, THREE, cv=folds) == THREE).sum()
    assert "C=10.0, kernel=RBF(gamma=0.1)" in found["svm"]
    assert "model" not in run("train real -s 3 -v 3") and not Path("real.svmopt").exists()
    assert len(run("train two -t 0 --tune -v 2")["cross_validation"]["grid"]) == 7


def test_tables_line_up_by_name_and_labels_stay_text(run):
    run("train iris.csv -c 10")
    expected = peer.SVC(C=10, gamma=0.25).fit(X, NAMES).predict(X).tolist()
    frame = pd.read_csv("iris.csv")
    frame[["kind", *"dcba"]].to_csv("turned.csv", sep=";", decimal=",")
    frame[list("abcd")].to_csv("bare.csv", header=False, index=False)
    so.save(SVC(C=10, gamma=0.25).fit(frame[list("abcd")], NAMES), "python")
    for model in ("iris.csv.svmopt", "python"):
        assert run(f"predict turned.csv {model}")["correct"] == (expected == NAMES).sum()
        assert run(f"predict {model} bare.csv out.csv")["predictions"] == expected
    assert Path("out.csv").read_text().split() == [x.replace("=", "'=") for x in expected]


def test_precomputed(run):
    K = so.RBF(0.25)(X)
    dump_svmlight_file(np.column_stack([np.arange(len(X)) + 1, K]), THREE, "gram", zero_based=True)
    scores = [run(f"train {line} -v 3")["cross_validation"]["best"]["correct"] for line in ("gram a -t 4", "three b")]
    assert scores[0] == scores[1] and run("predict gram a")["predictions"] == run("predict three b")["predictions"]


def test_audit_of_libsvms_model_and_of_an_export(run):
    svmutil = pytest.importorskip("libsvm.svmutil")
    svmutil.svm_save_model("rough", svmutil.svm_train(TWO, X, "-c 10 -w1 2 -e 0.5 -q"))
    rough = run("audit two rough -c 10 -w1 2", status=1)["certificate"]
    best = run("train two exact -c 10 -w1 2 --format libsvm")["certificate"]
    assert rough["dual"] < best["dual"] <= best["primal"] < rough["primal"]
    assert run("audit two exact -c 10 -w1 2")["certificate"]["primal"] == pytest.approx(best["primal"])


def test_study(run):
    Path("study.toml").write_text('folds = 2\n[data]\ntwo = "two"\n[parameters]\nC = [1, 10]\n')
    rows = run("study study.toml -j 1")["rows"]
    assert sorted(row["C"] for row in rows) == [1, 1, 10, 10] and all(row["certified"] for row in rows)
    assert len(pd.read_csv("study.results.csv")) == 4


def test_an_unfinished_fit_says_so(capsys):
    assert main(["train", "two", "model", "-c", "100", "--max-iter", "1"]) == 1
    out, err = capsys.readouterr()
    assert "NOT certified" in out and err.startswith("svmopt: warning: ") and err.count("\n") == 1


def test_progress_is_shown_only_when_wanted(capsys):
    assert main(["train", "two", "-q"]) == 0 and capsys.readouterr() == ("", "")
    assert main(["train", "two", "--progress"]) == 0 and "gap" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("train absent", 2, "absent: No such file"),
        ("train two three", 2, "three exists and is not a model"),
        ("train two two --force", 2, "is an input"),
        ("train two no/model", 2, "folder is missing"),
        ("train real", 2, "-s 3"),
        ("train iris.csv -s 3", 2, "needs numbers"),
        ("train iris.csv -s 2", 2, "--no-label"),
        ("train iris.csv --format libsvm", 2, "whole numbers"),
        ("train two -c 0", 2, "C must be a positive"),
        ("train two -c x", 2, "invalid numbers"),
        ("train two --loss hindge", 2, "Choose from: hinge"),
        ("train two --loss pinball:t=1", 2, "parameters: tau"),
        ("train two -w7 2", 2, "the classes are"),
        ("train two --solver magic", 2, "magic"),
        ("train two --variant three", 2, "three failed: SyntaxError"),
        ("train two -t 0 -c inf", 1, "separa"),
        ("predict two three", 2, "not an svmopt model"),
        ("compare three", 2, "3 classes"),
        ("fit two", 2, "invalid choice"),
    ],
)
def test_errors_take_one_line_and_lose_nothing(capsys, line, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(line.split()) == status
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and message in err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "name, options, correct",
    [
        ("svmguide1", "", 2677),
        ("svmguide1", "--scale minmax", 3846),
        ("svmguide1", "--scale minmax -c 2 -g 2", 3875),
        ("svmguide3", "--scale minmax -c 128 -g 0.125", 36),
        ("a1a", "", 25875),
    ],
)
def test_libsvms_published_accuracies(run, data_folder, name, options, correct):
    run(f"train {options}", data_folder / f"{name}.svm.xz", "model")
    found = run("predict", data_folder / f"{name}.t.svm.xz", "model")["correct"]
    assert abs(found - correct) <= (2 if correct > 100 else 0)  # LIBSVM stops short of the optimum
