"""scikit-learn's own estimator checks, with none of the sample-weight excuses that its SVMs have."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmopt.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM, SVMClassifier, SVMRegressor


def excused(estimator):
    return {"check_class_weight_classifiers": "its weights make nu infeasible"} if isinstance(estimator, NuSVC) else {}


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [SVC(), NuSVC(), SVR(), NuSVR(), OneClassSVM(), SVMClassifier(), SVMRegressor()], expected_failed_checks=excused
)
def test_estimator_checks(estimator, check):
    if isinstance(estimator, NuSVC) and "sample_weight_equivalence" in check.func.__name__:
        estimator = NuSVC(nu=0.3)  # on these checks' data, no nu above 6/17 is feasible
    check(estimator)
