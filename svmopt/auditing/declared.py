"""Auditing models that carry their declaration: solutions, SVMClassifier and SVMRegressor."""

from typing import Any

import numpy as np

from ..canonical.data import validate
from ..certifying import certify
from ..estimators.problems import joint_certificate, unlabelled, whole
from ..estimators.wrappers import side_data
from ..model.arrays import as_matrix
from ..solution import Solution
from ..verification.certificate import Certificate
from .training import NOT_TRAINING_DATA, are_rows, drops_classes, with_labels, with_targets

_FROM_MULTIPLIERS = "the model is the one that its multipliers imply, as it rests on points outside X"


def audit_solution(solution: Solution, X: Any, y: Any, sample_weight: Any, side: Any, tol: float) -> Certificate:
    if solution.svm is None:
        raise ValueError("This loaded model lost its declaration, which held a user's function. Use svmopt.certify.")
    X, support, coef = as_matrix(X), solution.support, None
    if X.shape[0] != len(solution.alpha):
        raise ValueError(f"X has {X.shape[0]} rows, but the model had {len(solution.alpha)}. {NOT_TRAINING_DATA}")
    if not solution.svm.kernel.precomputed and not are_rows(solution.basis[: len(support)], X, support):
        raise ValueError(f"The model's support vectors are not at their rows of X. {NOT_TRAINING_DATA}")
    if validate(solution.svm, X, y, sample_weight).task != solution.predictor.task:
        raise ValueError(f"The model is for {solution.predictor.task}, but {solution.svm.loss!r} does not read y so.")
    if solution.w is None and len(solution.coef) == len(support):
        coef = np.bincount(support, solution.coef, X.shape[0])
    certificate = certify(
        solution.svm, X, y, solution.alpha, solution.b, solution.w, coef, solution.multipliers, solution.variables,
        sample_weight, side, tol,
    )  # fmt: skip
    return certificate.assuming(_FROM_MULTIPLIERS) if solution.w is None and coef is None else certificate


def audit_wrapper(model: Any, X: Any, y: Any, sample_weight: Any, side: Any, tol: float) -> Certificate:
    precomputed = model.kernel_.precomputed
    data = unlabelled(X, sample_weight, side_data(side, {}), precomputed)
    if hasattr(model, "classes_"):
        data, codes = with_labels(data, y, model.classes_, model.class_weight_, drops_classes(model.class_weight))
        problems = model._problems(codes)
    else:
        data, problems = with_targets(data, y), whole(data)
    parts = zip(model.solutions_, (problem.select(data, precomputed) for problem in problems), strict=True)
    return joint_certificate(problems, (audit_solution(s, x.X, x.y, x.weights, x.side, tol) for s, x in parts))
