"""audit, against objectives written out from the peers' own documentation."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm as peer
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmopt as so
from svmopt import estimators

CASES = [("SVC", 2), ("SVC", 4), ("NuSVC", 2), ("NuSVC", 3), ("SVR", 2), ("NuSVR", 2), ("OneClassSVM", 2)]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 83) * (np.arange(83) % 7 > 0)


def sample(name="SVC", classes=2):
    X, y = make_blobs(83, 4, centers=classes, cluster_std=5.0, random_state=2)
    return np.maximum(X / 6 + 1, 0), np.sin(X[:, 0]) + y if "SVR" in name else np.array([7, -2, 3, 0])[y]


def test_unscaled_breast_cancer_is_a_few_percent_from_optimal():
    X, y = load_breast_cancer(return_X_y=True)
    model = peer.SVC(kernel="linear").fit(X, y)
    certificate = so.audit(model, X, y)
    hinge = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0).sum()
    assert certificate.primal == pytest.approx((model.coef_**2).sum() / 2 + hinge)
    assert certificate.dual <= 48.8757257 <= certificate.primal
    assert not certificate.ok and 0.01 < certificate.relative_gap < 0.1


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("name, classes", CASES)
def test_bounds_hold_the_optimum_and_follow_the_peers_tolerance(name, classes, kernel, layout):
    X, y = sample(name, classes)
    parameters = {"kernel": kernel, "gamma": 0.3, "degree": 2} | ({"nu": 0.8} if name == "NuSVC" else {})
    own = getattr(estimators, name)(**parameters).fit(layout(X), y, WEIGHTS)
    fits = (getattr(peer, name)(tol=tol, **parameters).fit(layout(X), y, WEIGHTS) for tol in (1e-7, 1.5))
    tight, loose = (so.audit(model, layout(X), y, WEIGHTS, tol=1e-4) for model in fits)
    assert tight.ok and not loose.ok
    assert loose.dual < own.certificate_.primal and own.certificate_.dual < loose.primal
    assert tight.primal == pytest.approx(own.certificate_.primal, rel=1e-4)
    assert so.audit(own, X, y, WEIGHTS).ok


def test_primal_and_dual_of_a_loose_svr():
    X, y = sample("SVR")
    model = peer.SVR(C=3, gamma=0.5, epsilon=0.2, tol=0.3).fit(X, y)
    coef, certificate = model.dual_coef_[0], so.audit(model, X, y)
    half_norm = coef @ rbf_kernel(model.support_vectors_, gamma=0.5) @ coef / 2
    assert certificate.primal == pytest.approx(half_norm + 3 * np.maximum(abs(y - model.predict(X)) - 0.2, 0).sum())
    assert certificate.dual == pytest.approx(coef @ y[model.support_] - 0.2 * abs(coef).sum() - half_norm)


@pytest.mark.parametrize("library", [peer, estimators])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("class_weight", ["balanced", {7: 1.5}])
def test_class_weights_count_as_each_library_counts_them(library, name, class_weight):
    X, y = sample(classes=3)
    model = getattr(library, name)(class_weight=class_weight, tol=1e-9).fit(X, y, WEIGHTS)
    assert so.audit(model, X, y, WEIGHTS, tol=1e-5).ok
    assert not so.audit(model, X, y, tol=1e-5).ok


def test_a_class_left_out_by_its_weight():
    X, y = sample(classes=3)
    for model in (estimators.SVC(class_weight={7: 0}), estimators.SVMClassifier(class_weight={7: 0})):
        assert so.audit(model.fit(X, y), X, y).ok


def test_a_spoilt_pair_is_named_with_rows_of_the_whole_data():
    X, y = sample(classes=4)
    model = peer.SVC(tol=1e-9).fit(X, y)
    model.intercept_[-1] += 0.5
    certificate = so.audit(model, X, y)
    assert [pair for pair, part in certificate.parts.items() if not part.ok] == [(3, 7)]
    assert not certificate.ok and "(3, 7)" in str(certificate)
    assert certificate.worst_samples and {y[x.row] for x in certificate.worst_samples} <= {3, 7}


def test_precomputed_and_callable_kernels():
    X, y = sample(classes=3)
    expected = so.audit(peer.SVC(gamma=0.25).fit(X, y), X, y).primal
    for kernel, given in (("precomputed", rbf_kernel(X)), (rbf_kernel, X)):
        assert so.audit(peer.SVC(kernel=kernel).fit(given, y), given, y).primal == pytest.approx(expected)


def test_pipelines_and_shuffled_rows():
    X, y = sample(classes=3)
    assert so.audit(make_pipeline(StandardScaler(), PCA(3), peer.SVC(tol=1e-9)).fit(X, y), X, y).ok
    assert so.audit(peer.SVC(tol=1e-9).fit(X, y), X[::-1], y[::-1]).ok


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"loss": "hinge"},
        {"penalty": "l1"},
        {"fit_intercept": False},
        {"intercept_scaling": 5, "class_weight": "balanced"},
    ],
    ids=str,
)
def test_linear_svc_against_its_own_objective(parameters, classes):
    X, y = sample(classes=classes)
    X = X - 1
    model = peer.LinearSVC(C=0.5, tol=1e-9, max_iter=10**5, random_state=0, **parameters).fit(X, y, WEIGHTS)
    assert so.audit(model, sparse.csr_array(X), y, WEIGHTS, tol=1e-5).ok
    model.coef_ *= 1.2
    assert so.audit(model, X, y, WEIGHTS).relative_gap > 1e-4


def test_linear_svc_pays_for_its_intercept():
    X, y = sample()
    model = peer.LinearSVC(intercept_scaling=2).fit(X, y)
    loss = (np.maximum(1 - np.sign(y) * model.decision_function(X), 0) ** 2).sum()
    penalty = (model.coef_**2).sum() / 2 + (model.intercept_[0] / 2) ** 2 / 2
    assert so.audit(model, X, y).primal == pytest.approx(penalty + loss)


def libsvm_file(path, X, y, options):
    svmutil = pytest.importorskip("libsvm.svmutil")
    if "-t 4" in options:
        problem = svmutil.svm_problem(y, [dict(enumerate([i + 1, *row])) for i, row in enumerate(X)], isKernel=True)
    else:
        problem = svmutil.svm_problem(y, sparse.csr_matrix(X))
    svmutil.svm_save_model(str(path), svmutil.svm_train(problem, f"-q {options}"))
    return path


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 4"])
@pytest.mark.parametrize(
    "name, classes, options, given",
    [
        ("SVC", 2, "-c 2", {"C": 2}),
        ("SVC", 4, "-c 2 -w3 4", {"C": 2, "class_weight": {3: 4}}),
        ("NuSVC", 3, "-s 1 -n 0.8", {"nu": 0.8}),
        ("OneClassSVM", 2, "-s 2 -n 0.3", {"nu": 0.3}),
        ("SVR", 2, "-s 3 -c 2 -p 0.2", {"C": 2, "epsilon": 0.2}),
        ("NuSVR", 2, "-s 4 -c 2 -n 0.4", {"C": 2, "nu": 0.4}),
    ],
)
def test_libsvm_files_with_duplicate_rows(tmp_path, name, classes, options, given, kernel):
    X, y = sample(name, classes)
    X[60:] = X[:23]  # equal rows, some with other targets
    X = rbf_kernel(X) if kernel == "-t 4" else np.c_[X, np.zeros(83)]
    path = libsvm_file(tmp_path / "model", X, y, f"{options} {kernel} -e 1e-6")
    assert so.audit(path, X, y, tol=1e-4, **given).ok
    assert not so.audit(
        str(path), X, y, tol=1e-4, **{k: x if k == "class_weight" else x * 0.8 for k, x in given.items()}
    ).ok


def test_libsvm_file_on_heart_scale(tmp_path, dataset):
    X, y = dataset("heart_scale")
    certificate = so.audit(libsvm_file(tmp_path / "model", X, y, ""), X, y, C=1)
    assert certificate.dual == pytest.approx(100.877288, abs=1e-5) and 0 < certificate.relative_gap < 1e-3


def test_a_file_asks_for_what_it_omits(tmp_path):
    X, y = sample("SVR")
    path = libsvm_file(tmp_path / "model", X, y, "-s 3")
    with pytest.raises(ValueError, match="omits C and epsilon"):
        so.audit(path, X, y)
    with pytest.raises(ValueError, match="not a row of X"):
        so.audit(path, X * 1.001, y, C=1, epsilon=0.1)


@pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.5)], ids=repr)
@pytest.mark.parametrize(
    "svm",
    [
        so.SVM(),
        so.SVM(so.NuHinge(0.5)),
        so.SVM(so.NuEpsilonInsensitive(0.5), C=50),
        so.SVM(so.OneClass(0.3)),
        so.SVM(so.SVDD(0.3)),
        so.SVM(so.Logistic()),
        so.SVM(constraints=[lambda v: cp.abs(v.X[:, 0] @ v.f) <= 1]),
        so.SVM(constraints=[so.Monotonic(1)]),
        so.SVM(so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.1 * v.norm))),
    ],
    ids=repr,
)
def test_solutions(svm, kernel):
    X, y = sample()
    solution = svm.replace(kernel=kernel).solve(X, y, sample_weight=WEIGHTS)
    certificate = so.audit(solution, X, y, WEIGHTS)
    assert certificate.ok and certificate.primal == pytest.approx(solution.objective, rel=1e-6)
    assert not so.audit(solution, X, y, WEIGHTS[::-1]).ok


@pytest.mark.filterwarnings("ignore:Liblinear failed")
def test_bad_input_is_named():
    X, y = sample()
    model = peer.SVC().fit(X, y)
    for arguments, message in [
        ((model, X + 1, y), "trained on"),
        ((model, X[:30], y[:30]), "trained on"),
        ((model, X, y[::-1]), "labels in y"),
        ((model, X, y + 1), "the model's classes"),
        ((model, X), "needs y"),
        ((model, X[:, :2], y), "features"),
        ((so.SVM().solve(X, y), X + 1, y), "trained on"),
        ((PCA(), X, y), "cannot read a PCA"),
        ((peer.LinearSVC(multi_class="crammer_singer").fit(X, y), X, y), "crammer_singer"),
    ]:
        with pytest.raises(ValueError, match=message):
            so.audit(*arguments)
    with pytest.raises(ValueError, match="only for LIBSVM"):
        so.audit(model, X, y, C=2)
    with pytest.raises(NotFittedError):
        so.audit(peer.SVC(), X, y)
