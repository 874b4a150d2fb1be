"""Auditing LinearSVC against its own objective, in which the intercept is a penalised weight."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_class_weight

from ..certifying import certify
from ..estimators.problems import joint_certificate, one_vs_rest, unlabelled
from ..model.arrays import dense, is_sparse
from ..model.catalogue import Hinge, SquaredHinge
from ..model.penalties import L1, L2
from ..svm import SVM
from ..verification.certificate import Certificate
from .training import with_labels


def audit_linear_svc(model: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> Certificate:
    if model.multi_class != "ovr":
        raise ValueError('audit cannot read multi_class="crammer_singer", which is not a set of binary problems.')
    data, codes = with_labels(
        unlabelled(X, sample_weight, None, False), y, model.classes_, np.ones(len(model.classes_))
    )
    class_weights = compute_class_weight(
        model.class_weight, classes=model.classes_, y=model.classes_[codes], sample_weight=data.weights
    )
    X, w = data.X, dense(model.coef_)
    if model.fit_intercept:
        constant = np.full((len(codes), 1), float(model.intercept_scaling))
        X = sparse.hstack([X, constant], format="csr") if is_sparse(X) else np.hstack([X, constant])
        w = np.column_stack([w, model.intercept_ / model.intercept_scaling])
    loss, penalty = Hinge() if model.loss == "hinge" else SquaredHinge(), L1() if model.penalty == "l1" else L2()
    svm, problems = SVM(loss, model.C, penalty=penalty, intercept=False), one_vs_rest(codes, model.classes_)
    certificates = []
    for problem, row in zip(problems, w, strict=True):
        # With more than two classes, LIBLINEAR weights the one class and leaves the rest at 1.
        weights = data.weights * np.where((problem.signs == 1) | (len(problems) == 1), class_weights[codes], 1)
        certificates.append(certify(svm, X, problem.signs, w=row, sample_weight=weights, tol=tol))
    return joint_certificate(problems, certificates)
