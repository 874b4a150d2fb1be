"""The five counterparts, against scikit-learn's own estimators run to a tight tolerance."""

import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as peer
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict

import svmopt as so
from svmopt import estimators
from svmopt.estimators import SVC, SVR, NuSVC, OneClassSVM

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
LABELS = np.array(["pear", "apple", "fig", "date"])


def sample(name, classes=4, n=87):
    X, y = make_blobs(n, 4, centers=classes, cluster_std=3.0, random_state=3)
    X = np.maximum(X / 5 + 0.7, 0)
    return X, np.sin(X[:, 0]) + y / 2 if "SVR" in name else LABELS[y]


def values(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def both(name, **parameters):
    return getattr(estimators, name)(tol=1e-9, **parameters), getattr(peer, name)(tol=1e-10, **parameters)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_are_scikit_learns(name):
    ours, theirs = getattr(estimators, name)().get_params(), getattr(peer, name)().get_params()
    assert ours["tol"] == 1e-6
    assert {key for key in theirs if ours[key] != theirs[key]} <= {"tol", "cache_size", "probability"}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("name, classes", [*((name, 2) for name in NAMES), ("SVC", 4), ("NuSVC", 4)])
def test_attributes_signs_and_scales(name, classes, kernel, layout):
    X, y = sample(name, classes)
    ours, theirs = (model.fit(layout(X), y) for model in both(name, kernel=kernel, coef0=0.5, degree=2))
    assert ours.certificate_.ok and ours.fit_status_ == 0
    for attribute in ("support_", "n_support_", "shape_fit_", "support_vectors_", "classes_", "class_weight_"):
        assert_array_equal(dense(getattr(ours, attribute, 0)), dense(getattr(theirs, attribute, 0)))
    for attribute in ("dual_coef_", "intercept_", "coef_", "offset_"):
        mine, expected = getattr(ours, attribute, 0), getattr(theirs, attribute, 0)
        assert sparse.issparse(mine) == sparse.issparse(expected) and np.shape(mine) == np.shape(expected)
        assert_allclose(dense(mine), dense(expected), atol=2e-3)  # LIBSVM holds its kernel in float32
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    Z = layout(X[::2] + 0.05)
    assert_allclose(values(ours, Z), values(theirs, Z), atol=1e-4)
    if "SVR" not in name:
        assert_array_equal(ours.predict(Z), theirs.predict(Z))


@pytest.mark.parametrize("parameters", [{}, {"break_ties": True}, {"decision_function_shape": "ovo"}])
def test_votes_and_ties_over_several_chunks(parameters):
    rng = np.random.default_rng(0)
    X, y, Z = rng.normal(size=(70, 2)), rng.integers(6, size=70), rng.normal(size=(9000, 2))
    ours, theirs = (model.fit(X, y) for model in both("SVC", C=5, **parameters))
    clear = np.abs(theirs._decision_function(Z)).min(axis=1) > 1e-4
    assert clear.mean() > 0.95
    assert_allclose(ours.decision_function(Z)[clear], theirs.decision_function(Z)[clear], atol=1e-4)
    assert_array_equal(ours.predict(Z)[clear], theirs.predict(Z)[clear])


@pytest.mark.parametrize("name", NAMES)
def test_weights_match_the_peer_and_support_indexes_the_callers_rows(name):
    X, y = sample(name)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) * (np.arange(len(y)) % 5 > 0)
    extra = {"class_weight": {"fig": 3.0}} if name == "SVC" else {}
    ours, theirs = (model.fit(X, y, sample_weight=weights) for model in both(name, gamma=0.7, **extra))
    assert_allclose(values(ours, X + 0.1), values(theirs, X + 0.1), atol=1e-4)
    assert_array_equal(X[ours.support_], theirs.support_vectors_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", [SVC, NuSVC])
def test_scale_and_balanced_count_weights_as_repeats(model, layout):
    X, y = sample("SVC")
    counts = np.random.default_rng(1).integers(4, size=len(y)) * (y != "date")
    weighted = model(class_weight="balanced").fit(layout(X), y, counts)
    repeated = model(class_weight="balanced").fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted._gamma == pytest.approx(1 / (4 * X.repeat(counts, axis=0).var()))
    assert weighted.classes_.tolist() == ["apple", "fig", "pear"]
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_precomputed_callable_and_declared_kernels_agree(name):
    (X, y), model, callers = sample(name), getattr(estimators, name), set()

    def function(A, B):
        callers.add(threading.get_ident())
        return rbf_kernel(A, B, gamma=0.5)

    Z = np.random.default_rng(0).uniform(0, 2, (4200, 4))
    expected = values(model(gamma=0.5).fit(X, y), Z)
    assert_allclose(values(model(kernel="precomputed").fit(function(X, X), y), function(Z, X)), expected, atol=1e-7)
    for kernel in (function, so.Kernel(function), so.Gaussian(1.0)):
        assert_allclose(values(model(kernel=kernel).fit(X, y), Z), expected, atol=1e-7)
    assert callers == {threading.get_ident()}


def test_precomputed_kernel_in_cross_validation():
    X, y = sample("SVC")
    expected = cross_val_predict(peer.SVC(gamma=0.5, tol=1e-9), X, y, cv=3)
    assert_array_equal(cross_val_predict(SVC(kernel="precomputed"), rbf_kernel(X, gamma=0.5), y, cv=3), expected)


def test_callable_kernel_on_strings():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A], float)

    words, y, new = (
        ["aab", "abc", "ba", "xyz", "zzy", "xa", "mn", "nmo"],
        [0, 0, 0, 1, 1, 1, 2, 2],
        ["bc", "ayz", "bom"],
    )
    ours, theirs = (model.fit(words, y) for model in both("SVC", kernel=shared_letters, decision_function_shape="ovo"))
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-6)
    assert so.audit(ours, words, y).ok


def test_linear_predictions_survive_a_large_offset():
    X, y = sample("SVC")
    X = np.round(X * 1024) / 1024  # so that the offset is added exactly
    near, far = (SVC(kernel="linear", decision_function_shape="ovo").fit(X + x, y) for x in (0, 2.0**36))
    assert_allclose(far.decision_function(X + 2.0**36), near.decision_function(X), atol=1e-8)


def test_multiclass_certificate_has_every_pair():
    X, y = sample("SVC")
    certificate = SVC(gamma=0.5).fit(X, y).certificate_
    pair = np.isin(y, ["date", "pear"])
    alone = so.SVM(kernel=so.RBF(0.5)).solve(X[pair], y[pair])
    assert isinstance(certificate, so.Certificate) and len(certificate.parts) == 6
    assert certificate.parts["date", "pear"].primal == pytest.approx(alone.objective)
    assert certificate.primal == pytest.approx(sum(part.primal for part in certificate.parts.values()))
    assert type(certificate).from_dict(certificate.to_dict()) == certificate


def test_threads_and_pickling_change_nothing():
    X, y = sample("SVC")
    one, two = (SVC(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(pickle.loads(pickle.dumps(two)).decision_function(X), one.decision_function(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", NAMES)
def test_a_users_limit_warns_and_is_not_certified(name, kernel):
    X, y = sample(name, n=200)
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        model = getattr(estimators, name)(kernel=kernel, max_iter=1).fit(X, y)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert not model.certificate_.ok and model.fit_status_ == 1
    assert np.isfinite(values(model, X)).all()


def test_a_fit_that_cannot_be_proved_raises_even_with_an_unreached_limit():
    with pytest.raises(so.NotCertifiedError):
        SVC(tol=1e-18, max_iter=10**9).fit(*sample("SVC"))


@pytest.mark.parametrize("name", NAMES)
def test_indefinite_sigmoid_is_stationary_and_claims_no_bound(name):
    X, y = sample(name)
    with pytest.warns(ConvergenceWarning, match="indefinite"):
        certificate = getattr(estimators, name)(kernel="sigmoid").fit(X - 1, y).certificate_
    assert not certificate.ok and certificate.dual == -np.inf and certificate.kkt.worst <= 1e-6


def test_nu_bounds_the_share_of_outliers():
    X, _ = sample("OneClassSVM")
    model = OneClassSVM(nu=0.2).fit(X)
    assert (model.predict(X) == -1).mean() <= 0.2 <= len(model.support_) / len(X)
    assert_allclose(model.score_samples(X), peer.OneClassSVM(nu=0.2, tol=1e-9).fit(X).score_samples(X), atol=1e-5)


def test_a_model_without_support_vectors_predicts():
    X, y = sample("SVR")
    model = SVR(epsilon=100).fit(X, y)
    assert model.dual_coef_.shape == (1, 0) and so.audit(model, X, y).ok
    assert_allclose(model.predict(X), (y.max() + y.min()) / 2)


def test_probabilities_come_from_calibration():
    X, y = sample("SVC")
    ours, theirs = (CalibratedClassifierCV(model, ensemble=False, cv=3).fit(X, y) for model in both("SVC"))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    "model, message",
    [
        (SVC(probability=True), "CalibratedClassifierCV"),
        (SVC(C=0), "C must"),
        (SVC(gamma="big"), "gamma must"),
        (SVC(kernel="cubic"), "kernel must"),
        (SVC(kernel="precomputed"), "square"),
        (SVC(kernel=lambda A, B: A), "Gram matrix of shape"),
        (SVC(max_iter=0), "max_iter"),
        (SVC(n_jobs="all"), "n_jobs"),
        (SVC(class_weight={"peer": 2}), "peer"),
        (SVC(class_weight={"pear": -1}), "negative"),
        (SVC(decision_function_shape="all"), "decision_function_shape"),
        (NuSVC(nu=0.99), r"Separating \('\w+', '\w+'\): nu=0.99 is infeasible"),
        (OneClassSVM(nu="half"), "nu must"),
    ],
)
def test_bad_parameters_are_named_and_leave_no_fit(model, message):
    X, y = sample("SVC")
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_failed_refit_keeps_the_model():
    X, y = sample("SVC")
    model = SVC().fit(pd.DataFrame(X, columns=list("abcd")), y)
    with pytest.raises(ValueError, match="two classes"):
        model.fit(X[:, :2], np.zeros(len(y)))
    with warnings.catch_warnings(action="error"):
        assert_array_equal(model.predict(pd.DataFrame(X, columns=list("abcd"))), SVC().fit(X, y).predict(X))
