import contextlib
import json
import math
import pickle
import random
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris

import svmopt as so
from svmopt.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM, SVMClassifier, SVMRegressor
from svmopt.io import export_libsvm, read_libsvm_model

X, THREE = (array[::3] for array in load_iris(return_X_y=True))
TWO, REAL, Z = np.where(THREE == 1, 7, -2), np.sin(X[:, 0]) + X[:, 2], X[::2] + 0.13
RBF = so.RBF(0.5)
OWN = so.SVM(so.MarginLoss(lambda m: cp.maximum(1 - m, 0.3 * (m - 1))), kernel=RBF)

EXPORTABLE = {
    "linear": lambda: so.SVM().solve(X, TWO, trace=True),
    "sparse": lambda: so.SVM(kernel=RBF).solve(sparse.csr_array(X), TWO),
    "gaussian": lambda: so.SVM(so.Pinball(), kernel=so.Gaussian(2)).solve(X, TWO),
    "l1": lambda: so.SVM(penalty=so.L1()).solve(X, TWO),
    "own loss": lambda: OWN.solve(X, TWO),
    "quantile": lambda: so.SVM(so.Quantile(0.2), kernel=RBF).solve(X, REAL + 50),
    "svdd": lambda: so.SVM(so.SVDD(0.2), kernel=RBF).solve(X),
    "SVC": lambda: SVC(C=np.float64(3), class_weight={0: 2}).fit(X, THREE),
    "SVC poly": lambda: SVC(kernel="poly", degree=2, coef0=1).fit(sparse.csr_matrix(X), TWO),
    "SVC linear": lambda: SVC(kernel="linear").fit(X, THREE),
    "NuSVC": lambda: NuSVC(nu=0.3).fit(X, THREE),
    "SVR": lambda: SVR().fit(X, REAL),
    "NuSVR": lambda: NuSVR().fit(X, REAL),
    "OneClassSVM": lambda: OneClassSVM(nu=0.2).fit(X),
    "own classifier": lambda: SVMClassifier(OWN).fit(X, THREE),
    "l1 classifier": lambda: SVMClassifier(so.SVM(penalty=so.L1())).fit(X, THREE),
    "regressor": lambda: SVMRegressor().fit(X, REAL),
}
ONLY_SAVED = {
    "text labels": lambda: SVC().fit(X, np.array(["a", "b", "é"], object)[THREE]),
    "algebra": lambda: so.SVM(kernel=2 * RBF + so.Linear() * so.Laplacian(3)).solve(X, TWO),
    "linear svdd": lambda: so.SVM(so.SVDD(0.2)).solve(X),
    "one against the rest": lambda: SVMClassifier(multi_class="ovr").fit(X, THREE),
}


def values(model):
    return getattr(model, "decision_function", model.predict)(Z)


def certificate(model):
    return model.certificate if isinstance(model, so.Solution) else model.certificate_


@pytest.mark.parametrize("name", EXPORTABLE | ONLY_SAVED)
def test_a_loaded_model_is_the_same(tmp_path, name):
    model = (EXPORTABLE | ONLY_SAVED)[name]()
    so.save(model, tmp_path / "m")
    loaded = so.load(tmp_path / "m")
    assert type(loaded) is type(model) and certificate(loaded) == certificate(model)
    assert np.array_equal(values(loaded), values(model)) and np.array_equal(loaded.predict(Z), model.predict(Z))
    if isinstance(model, so.Solution):
        assert loaded.svm == (None if name == "own loss" else model.svm) and loaded.trace == model.trace
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_fractions_constraints_and_column_names_survive(tmp_path):
    exact = so.SVM(C=np.inf).solve([[3, 3], [4, 3], [1, 1]], [1, 1, -1], solver="exact")
    so.save(exact, tmp_path / "m")
    assert repr(so.load(tmp_path / "m").certificate.primal) == "Fraction(1, 4)"
    frame, svm = pd.DataFrame(X, columns=list("abcd")), so.SVM(constraints=[so.CoefficientSigns({0: 1})])
    so.save(model := svm.solve(frame, TWO), tmp_path / "m")
    loaded = so.load(tmp_path / "m")
    assert loaded.svm == svm and np.array_equal(loaded.predict(frame[list("dcba")]), model.predict(X))


def test_a_loaded_estimator_does_not_refit_without_its_loss(tmp_path):
    so.save(SVMClassifier(OWN).fit(X, TWO), tmp_path / "m")
    with pytest.raises(ValueError, match=r"holds no code.*MarginLoss"):
        so.load(tmp_path / "m").fit(X, TWO)


def test_what_cannot_be_stored_leaves_the_old_file(tmp_path):
    def dot(A, B):
        return A @ B.T

    (tmp_path / "m").write_text("old")
    for model in (so.SVM(kernel=RBF + so.Kernel(dot)).solve(X, TWO), SVC(kernel=dot).fit(X, TWO), SVC(), so.SVM()):
        for write in (so.save, export_libsvm):
            with pytest.raises(ValueError, match=r"cannot|not fitted|takes a Solution|no kernel"):
                write(model, tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_version_1_stays_readable():
    model = so.load(Path(__file__).parent / "files" / "xor-v1.svmopt")
    assert model.decision_function([[2, 3], [0.5, -1]]) == pytest.approx([-6, 0.5])  # f = -x1 x2
    assert model.certificate.ok and model.svm.kernel == so.Polynomial(2)


@pytest.fixture
def saved(tmp_path):
    so.save(EXPORTABLE["sparse"](), tmp_path / "m.npz")
    return tmp_path / "m.npz"


def rewrite(path, old, new):
    with np.load(path) as file:
        arrays = dict(file)
    assert old in arrays["svmopt"].tobytes()
    np.savez(path, **arrays | {"svmopt": np.frombuffer(arrays["svmopt"].tobytes().replace(old, new), np.uint8)})


@pytest.mark.parametrize(
    "old, new, message",
    [
        (b'"version": 1', b'"version": 2', "newer format version 2"),
        (b'"RBF"', b'"builtins.print"', "unknown entry"),
        (b'"RBF"', b'"Kernel"', "unknown entry"),
        (b'"gamma": 0.5', b'"gamma": -1', "gamma must be"),
        (b'"n_features": 4', b'"n_features": 9', "shapes"),
        (b', 4], "matrix"', b', 2], "matrix"', "indices"),
    ],
)
def test_altered_files_are_refused(saved, old, new, message):
    rewrite(saved, old, new)
    with pytest.raises(ValueError, match=message):
        so.load(saved)


def test_a_pickle_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(saved, svmopt=np.array([Trap()]))
    (tmp_path / "p").write_bytes(pickle.dumps(Trap()))
    for path in (saved, tmp_path / "p"):
        with pytest.raises(ValueError, match="not an svmopt model"):
            so.load(path)
    assert not (tmp_path / "ran").exists()


def test_damage_is_found_or_harmless(saved):
    whole, expected, rng = saved.read_bytes(), values(so.load(saved)), random.Random(0)
    for size in range(0, len(whole), 97):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            so.load(saved)
    for _ in range(200):
        content = bytearray(whole)
        content[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        saved.write_bytes(content)
        with contextlib.suppress(ValueError):
            assert np.array_equal(values(so.load(saved)), expected)


def test_the_index_is_plain_json(saved):
    with np.load(saved, allow_pickle=False) as file:
        assert json.loads(file["svmopt"].tobytes())["model"]["class"] == "Solution"


def libsvm_predicts(path, rows):
    """Through LIBSVM's C function: its Python svm_predict overruns a buffer on a multiclass nu-SVC."""
    svmutil, svm = pytest.importorskip("libsvm.svmutil"), pytest.importorskip("libsvm.svm")
    model, labels = svmutil.svm_load_model(str(path)), []
    decisions = np.zeros((len(rows), math.comb(model.get_nr_class(), 2)))
    for row, out in zip(rows, decisions, strict=True):
        nodes, _ = svm.gen_svm_nodearray(row, isKernel=isinstance(row, dict))
        labels.append(svm.libsvm.svm_predict_values(model, nodes, np.ctypeslib.as_ctypes(out)))
    return np.array(labels), decisions


@pytest.mark.parametrize("name", EXPORTABLE)
def test_libsvm_predicts_the_same_from_an_export(tmp_path, name):
    model = EXPORTABLE[name]()
    export_libsvm(model, tmp_path / "m")
    labels, decisions = libsvm_predicts(tmp_path / "m", Z)
    assert labels == pytest.approx(model.predict(Z), abs=1e-8)
    if decisions.shape[1] == 1:
        expected = values(model)[:, None]
    elif isinstance(model, SVMClassifier):
        expected = -np.column_stack([solution.decision_function(Z) for solution in model.solutions_])
    else:
        expected = values(model.set_params(decision_function_shape="ovo"))
    assert decisions == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("fit", [so.SVM().solve, SVC(kernel="linear").fit])
def test_an_export_from_unscaled_data_holds_only_training_rows(tmp_path, fit):
    rows, y = load_breast_cancer(return_X_y=True)
    model = fit(rows, y)
    export_libsvm(model, tmp_path / "m")
    assert libsvm_predicts(tmp_path / "m", rows)[1].ravel() == pytest.approx(model.decision_function(rows), abs=1e-6)
    assert {*map(tuple, read_libsvm_model(tmp_path / "m").support_vectors.toarray())} <= {*map(tuple, rows)}


def test_export_of_a_precomputed_kernel(tmp_path):
    model = SVC(kernel="precomputed").fit(RBF(X), THREE)
    export_libsvm(model, tmp_path / "m")
    rows = [dict(enumerate([1, *row])) for row in RBF(Z, X).tolist()]
    assert np.array_equal(libsvm_predicts(tmp_path / "m", rows)[0], model.predict(RBF(Z, X)))
    assert np.array_equal(read_libsvm_model(tmp_path / "m").support_vectors, model.support_)


@pytest.mark.parametrize("name", ONLY_SAVED)
def test_export_refuses_what_libsvm_cannot_hold(tmp_path, name):
    with pytest.raises(ValueError, match="LIBSVM"):
        export_libsvm(ONLY_SAVED[name](), tmp_path / "m")


@pytest.mark.parametrize("options, y", [("-t 1 -d 2 -r 1", THREE[::-1]), ("-s 3", REAL), ("-s 2 -t 0", TWO)])
def test_reading_libsvms_own_models(tmp_path, options, y):
    svmutil = pytest.importorskip("libsvm.svmutil")
    own = svmutil.svm_train(y, X, options + " -q")
    svmutil.svm_save_model(str(tmp_path / "m"), own)
    model = read_libsvm_model(tmp_path / "m")
    assert pytest.approx(np.array(own.get_sv_coef())) == model.coef.T
    assert model.support_vectors.toarray() == pytest.approx(X[np.array(own.get_sv_indices()) - 1])
    assert model.rho == pytest.approx(own.rho[: len(model.rho)])
    assert model.labels.tolist() == ([] if "-s" in options else own.get_labels())


def test_fuzzed_libsvm_models_are_read_or_refused(tmp_path):
    export_libsvm(SVC(C=100).fit(X[::4], THREE[::4]), path := tmp_path / "m")
    text, rng = path.read_text(), random.Random(0)
    for size in range(0, len(text), 7):
        path.write_text(text[:size])
        with pytest.raises(ValueError, match=r"truncated|not a whole"):
            read_libsvm_model(path)
    for _ in range(400):
        start = rng.randrange(len(text) // rng.choice([1, 4]))
        path.write_text(text[:start] + rng.choice(["", " ", "\n", "-", "9" * 30, "nan", ":", "#"]) + text[start + 2 :])
        with contextlib.suppress(ValueError):
            model = read_libsvm_model(path)
            assert model.coef.shape == (len(model.labels) - 1, model.support_vectors.shape[0])
