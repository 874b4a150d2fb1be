"""SVMClassifier and SVMRegressor, against direct solves and scikit-learn's meta-estimators."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn import svm as peer
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmopt as so
from svmopt.estimators import SVC, SVMClassifier, SVMRegressor

X, y = make_blobs(60, 3, centers=3, cluster_std=4.0, random_state=1)
X = X / 5
z = X[:, 0] + np.random.default_rng(0).normal(size=60)
FAIR = so.SVM(kernel=so.RBF(0.5), constraints=[so.CovarianceFairness("z", 0.01)])


@pytest.mark.parametrize("kernel, name", [(so.Linear(), "linear"), (so.RBF(0.5), "rbf")])
@pytest.mark.parametrize("multi_class, meta", [("ovo", OneVsOneClassifier), ("ovr", OneVsRestClassifier)])
def test_multiclass_matches_the_meta_estimators(multi_class, meta, kernel, name):
    ours = SVMClassifier(so.SVM(C=2, kernel=kernel), multi_class=multi_class).fit(X, y)
    theirs = meta(peer.SVC(C=2, kernel=name, gamma=0.5, tol=1e-10)).fit(X, y)
    assert ours.certificate_.ok and len(ours.certificate_.parts) == 3
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "svm",
    [
        so.SVM(so.Logistic(), kernel=so.RBF(0.5)),
        so.SVM(so.SquaredHinge(), penalty=so.L1()),
        so.SVM(so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.1 * v.norm))),
        so.SVM(kernel=so.RBF(0.5), constraints=[so.Monotonic(0)]),
        so.SVM(so.NuHinge(0.4), kernel=so.Laplacian()),
        FAIR,
    ],
    ids=repr,
)
def test_each_machine_is_the_direct_solve(svm):
    model = SVMClassifier(svm, multi_class="ovr").fit(X, y, z=z)
    direct = [svm.solve(X, y == label, data={"z": z}).decision_function(X + 0.1) for label in range(3)]
    assert_allclose(model.decision_function(X + 0.1), np.transpose(direct), atol=1e-8)
    assert so.audit(model, X, y, data={"z": z}).ok


def test_side_data_is_sliced_with_the_pairs():
    model, pair = SVMClassifier(FAIR).fit(X, y, data={"z": list(z), "unrelated": np.ones(4)}), y != 1
    direct = FAIR.solve(X[pair], y[pair], data={"z": z[pair]})
    assert direct.multipliers[0] > 0
    assert_allclose(model.solutions_[1].decision_function(X), direct.decision_function(X), atol=1e-9)


@pytest.mark.parametrize(
    "params, routed",
    [
        ({"z": z}, False),
        ({"data": pd.DataFrame({"z": z}, index=np.arange(60)[::-1])}, False),
        ({"data": np.rec.fromarrays([z], names="z")}, False),
        ({"data": pd.DataFrame({"z": z})}, True),
    ],
)
def test_side_data_is_sliced_with_the_folds(params, routed):
    with config_context(enable_metadata_routing=routed):
        model = SVMClassifier(FAIR).set_fit_request(data=True) if routed else SVMClassifier(FAIR)
        result = cross_validate(model, X, y > 0, cv=2, params=params, return_estimator=True, return_indices=True)
    for fitted, rows in zip(result["estimator"], result["indices"]["train"], strict=True):
        direct = FAIR.solve(X[rows], y[rows] > 0, data={"z": z[rows]})
        assert_allclose(fitted.decision_function(X), direct.decision_function(X), atol=1e-9)


def test_a_dict_that_was_not_sliced_is_explained():
    with pytest.raises(ValueError, match=r"cannot slice a dict: pass fit\(X, y, z=...\)"):
        cross_validate(SVMClassifier(FAIR), X, y, cv=2, params={"data": {"z": z}}, error_score="raise")


def test_misspelt_weights_are_not_taken_for_side_data():
    with pytest.raises(ValueError, match="Use sample_weight="):
        SVMClassifier().fit(X, y, sample_weights=np.ones(60))


def test_grid_search_reaches_nested_parameters():
    svm = so.SVM(so.MarginLoss(lambda m, tau: cp.maximum(1 - m, tau * (m - 1)), tau=0.3), kernel=so.RBF())
    pipeline = make_pipeline(StandardScaler(), SVMClassifier(svm))
    grid = {"svmclassifier__svm__loss__tau": [0.1, 0.9], "svmclassifier__svm__kernel__gamma": [0.2, 200]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, y)
    best = search.best_estimator_[-1]
    assert best.solutions_[0].svm.kernel.gamma == 0.2 and svm.loss.tau == 0.3
    assert best.get_params()["svm__loss__tau"] == search.best_params_["svmclassifier__svm__loss__tau"]
    assert so.audit(search, X, y).ok


def test_nested_parameters_apply_after_their_owner():
    model = clone(SVMClassifier(FAIR)).set_params(svm__loss__tau=0.2, svm__loss=so.Pinball(), tol=1e-7)
    assert model.svm == FAIR.replace(loss=so.Pinball(0.2)) and model.tol == 1e-7
    with pytest.raises(ValueError, match="no parameter 'width'"):
        model.set_params(svm__loss__width=1)


def test_a_users_function_runs_in_worker_processes():
    svm = so.SVM(constraints=[so.Constraint(lambda v: cp.abs(v.data["z"] @ v.f) <= 0.1)])
    one, two = (SVMClassifier(svm, n_jobs=n_jobs).fit(X, y, z=z) for n_jobs in (None, 2))
    assert_allclose(two.decision_function(X), one.decision_function(X), atol=1e-9)


def test_regressor_is_the_direct_solve(diabetes):
    features, target = diabetes
    svm, weights = so.SVM(so.Quantile(0.8), kernel=so.RBF(0.3)), np.arange(80) % 3
    model = SVMRegressor(svm).fit(features, target + 1e6, weights)
    assert_allclose(
        model.predict(features) - 1e6, svm.solve(features, target, sample_weight=weights).predict(features), atol=1e-7
    )
    assert so.audit(model, features, target + 1e6, weights).ok


def test_a_general_loss_regresses_on_two_valued_targets():
    model = SVMRegressor(so.SVM(so.Loss(lambda v: cp.square(v.y - v.f)), C=1e6)).fit(X, 5.0 + (y > 0))
    design = np.c_[X, np.ones(60)]
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, 5.0 + (y > 0))[0], atol=1e-5)
    with pytest.raises(ValueError, match="for regression"):
        so.audit(model, X, 5.0 + (y > 0))


def test_a_time_limit_warns():
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        assert not SVMClassifier(so.SVM(kernel=so.RBF()), time_limit=1e-9).fit(X, y).certificate_.ok


@pytest.mark.parametrize(
    "model, message",
    [
        (SVMClassifier(so.SVM(so.Huber())), "needs a classification loss"),
        (SVMRegressor(so.SVM()), "needs a regression loss"),
        (SVMClassifier(so.Hinge()), "takes a declaration"),
        (SVMClassifier(multi_class="all"), "multi_class"),
        (SVMClassifier(FAIR), r"v.data\['z'\]"),
    ],
)
def test_bad_declarations_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_grid_search_reaches_a_kernels_parameters(cancer):
    search = GridSearchCV(SVC(kernel=so.Laplacian()), {"kernel__sigma": [1e-3, 10]}, cv=2).fit(*cancer)
    assert search.best_estimator_.kernel == so.Laplacian(10) and search.estimator.kernel == so.Laplacian()


def test_a_matrix_that_is_no_kernel_is_refused():
    with pytest.raises(ValueError, match="not symmetric"):
        SVC(kernel="precomputed").fit(np.random.default_rng(0).random((20, 20)), [0, 1] * 10)
