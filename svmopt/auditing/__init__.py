"""The true gap and KKT residuals of a model fitted elsewhere, as it stands."""

import os
from typing import Any

from sklearn import svm as sklearn_svm
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from ..estimators import SVMClassifier, SVMRegressor
from ..estimators.drop_in import DropIn
from ..solution import Solution
from ..verification.certificate import Certificate
from .declared import audit_solution, audit_wrapper
from .liblinear import audit_linear_svc
from .libsvm import audit_estimator, audit_file

__all__ = ["audit"]

_KERNEL_SVMS = sklearn_svm.SVC, sklearn_svm.NuSVC, sklearn_svm.SVR, sklearn_svm.NuSVR, sklearn_svm.OneClassSVM, DropIn


def audit(
    model: Any, X: Any, y: Any = None, sample_weight: Any = None, *, data: Any = None, tol: float = 1e-6,
    C: float | None = None, epsilon: float | None = None, nu: float | None = None,
    class_weight: dict[Any, float] | None = None,
) -> Certificate:  # fmt: skip
    """The certificate of a fitted model on its training data. With more than two classes it has ``parts``.

    ``model`` is one of scikit-learn's five kernel SVMs, a LinearSVC, an estimator or Solution of svmopt, a
    pipeline or search that ends in one, or the path of a LIBSVM model file. Such a file omits ``C``, ``epsilon``,
    ``nu`` and ``class_weight``, so give those that it was trained with.
    """
    parameters = {"C": C, "epsilon": epsilon, "nu": nu, "class_weight": class_weight}
    given = {name: value for name, value in parameters.items() if value is not None}
    if isinstance(model, str | os.PathLike):
        return audit_file(model, X, y, sample_weight, tol, given)
    if given:
        raise ValueError(f"{', '.join(given)}: only for LIBSVM model files. Any other model knows its parameters.")
    model, X = _innermost(model, X)
    if isinstance(model, Solution):
        return audit_solution(model, X, y, sample_weight, data, tol)
    if not isinstance(model, (*_KERNEL_SVMS, sklearn_svm.LinearSVC, SVMClassifier, SVMRegressor)):
        raise ValueError(
            f"audit cannot read a {type(model).__name__}. It takes scikit-learn's SVC, NuSVC, SVR, NuSVR, OneClassSVM "
            "and LinearSVC, svmopt's estimators and solutions, and the path of a LIBSVM model file. For anything "
            "else, give its numbers to svmopt.certify."
        )
    check_is_fitted(model)
    if hasattr(model, "n_features_in_"):
        validate_data(model, X, skip_check_array=True, reset=False)
    if isinstance(model, sklearn_svm.LinearSVC):
        return audit_linear_svc(model, X, y, sample_weight, tol)
    if isinstance(model, SVMClassifier | SVMRegressor):
        return audit_wrapper(model, X, y, sample_weight, data, tol)
    return audit_estimator(model, X, y, sample_weight, tol)


def _innermost(model: Any, X: Any) -> tuple[Any, Any]:
    """The model at the end of any pipelines and searches, and X as it sees it."""
    if hasattr(model, "best_estimator_"):
        return _innermost(model.best_estimator_, X)
    if not isinstance(model, Pipeline):
        return model, X
    check_is_fitted(model)
    return _innermost(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
