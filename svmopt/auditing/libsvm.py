"""Auditing models in LIBSVM's layout: its files, scikit-learn's five kernel estimators, and their counterparts."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..canonical.data import Data
from ..certifying import certify
from ..estimators.drop_in import DropIn, as_samples, gram
from ..estimators.libsvm_forms import PARAMETERS, declare, named_kernel
from ..estimators.problems import joint_certificate, one_vs_one, unlabelled, whole
from ..estimators.voting import named_class_weights
from ..io.libsvm_model import CLASSIFIERS, read_libsvm_model
from ..model.arrays import Array, Matrix, as_matrix, dense, is_sparse
from ..model.kernel_algebra import BaseKernel
from ..verification.certificate import Certificate
from .training import NOT_TRAINING_DATA, are_rows, drops_classes, find_rows, with_labels, with_targets

_ROUNDED = "the support vectors are the rows of X that they match; the file holds them to 8 digits"


@dataclass(frozen=True, eq=False)
class _Model:
    """In scikit-learn's signs: with two classes positive means the second, and with more a pair's first."""

    svm_type: str
    kernel: BaseKernel
    parameters: dict[str, Any]
    classes: Array
    counts: Array  # support vectors of each class
    coef: Array
    intercepts: Array
    w: Array | None = None  # if the model predicts with it, and not with its support vectors

    @property
    def vector_codes(self) -> Array:
        codes = np.repeat(np.arange(len(self.counts)), self.counts)
        if len(self.counts) == 2:  # scikit-learn-intelex does not always group two classes' vectors
            return np.where(self.coef[0] == 0, codes, self.coef[0] > 0)
        return codes

    def labelled(self, data: Data, y: Any, class_weights: Array, drops: bool = False) -> tuple[Data, Array]:
        if self.svm_type in CLASSIFIERS:
            return with_labels(data, y, self.classes, class_weights, drops)
        return data if self.svm_type == "one_class" else with_targets(data, y), np.zeros(len(data.y), int)

    def certificate(self, data: Data, codes: Array, support: Array, tol: float) -> Certificate:
        if support.max(initial=0) >= len(codes) or (codes[support] != self.vector_codes).any():
            raise ValueError(f"The model's support vectors do not have their labels in y. {NOT_TRAINING_DATA}")
        svm = declare(self.svm_type, self.kernel, float(data.weights.sum()), self.parameters)
        problems = one_vs_one(codes, self.classes) if self.svm_type in CLASSIFIERS else whole(data)
        pairs, vector_codes = combinations(range(max(len(self.classes), 2)), 2), self.vector_codes
        certificates = []
        for m, (problem, (i, j)) in enumerate(zip(problems, pairs, strict=True)):
            part, coef = problem.select(data, self.kernel.precomputed), np.zeros(len(codes))
            coef[support] = np.where(vector_codes == i, self.coef[j - 1], self.coef[i])
            coef, signs = coef[problem.rows], 1.0 if problem.signs is None else problem.signs
            scale, variables = -1.0 if len(problems) > 1 else 1.0, {}
            if self.svm_type == "nu_svc":  # undo the division by rho: the multipliers add up to nu
                variables["rho"] = self.parameters["nu"] / (scale * coef @ signs)
                scale *= variables["rho"]
            w = None if self.w is None else scale * self.w[m]
            certificates.append(certify(
                svm, part.X, part.y, scale * coef * signs + 0.0, scale * self.intercepts[m], w, scale * coef,
                variables=variables, sample_weight=part.weights, tol=tol,
            ))  # fmt: skip
        return joint_certificate(problems, certificates)


def audit_estimator(estimator: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> Certificate:
    own, name, svm_type = isinstance(estimator, DropIn), estimator.kernel, estimator._impl
    if estimator._calls_function() if own else callable(name):
        X, name = gram(name, as_samples(X), as_samples(X)), "precomputed"
    kernel = estimator.kernel_ if own else named_kernel(name, estimator.degree, estimator._gamma, estimator.coef0)
    count = len(estimator.support_)
    model = _Model(
        svm_type, kernel, {name: getattr(estimator, name) for name in PARAMETERS[svm_type]},
        getattr(estimator, "classes_", np.zeros(0)), estimator.n_support_ if svm_type in CLASSIFIERS else np.r_[count],
        dense(estimator.dual_coef_).reshape(-1 if count else 1, count), estimator.intercept_,
        dense(estimator.coef_) if own and kernel.linear else None,
    )  # fmt: skip
    class_weights = getattr(estimator, "class_weight_", np.zeros(0))
    if svm_type == "nu_svc" and not own:  # scikit-learn takes NuSVC's class_weight and never uses it
        class_weights = np.ones(len(model.classes))
    data = unlabelled(X, sample_weight, None, kernel.precomputed)
    counted = np.flatnonzero(data.weights)
    drops = own and drops_classes(getattr(estimator, "class_weight", None))
    data, codes = model.labelled(data, y, class_weights, drops)
    support = estimator.support_
    if not own and support.max(initial=0) < len(counted):  # scikit-learn numbers only the rows that have a weight
        support = counted[support]
    vectors = estimator.support_vectors_
    if is_sparse(vectors):  # scikit-learn-intelex drops their empty last columns
        vectors = _widened(vectors, data.X.shape[1])
    if not kernel.precomputed and not are_rows(vectors, data.X, support):
        support = find_rows(vectors, model.vector_codes, model.coef[0], data, codes)
    return model.certificate(data, codes, support, tol)


def audit_file(path: Any, X: Any, y: Any, sample_weight: Any, tol: float, given: dict[str, Any]) -> Certificate:
    file = read_libsvm_model(path)
    if missing := [name for name in PARAMETERS[file.svm_type] if name not in given]:
        raise ValueError(
            f"A LIBSVM model file omits {' and '.join(missing)}, which the objective of {file.svm_type} needs. "
            f"Give what it was trained with: {', '.join(f'{name}=...' for name in missing)}."
        )
    kernel = named_kernel(file.kernel_type, file.degree, file.gamma, file.coef0)
    sign = -1.0 if len(file.labels) == 2 else 1.0
    counts = file.counts if len(file.counts) else np.r_[file.coef.shape[1]]
    model = _Model(file.svm_type, kernel, given, file.labels, counts, sign * file.coef, -sign * file.rho)
    # LIBSVM's class weights act on C, which only c_svc's classes have.
    named = given.get("class_weight", {}) if file.svm_type == "c_svc" else {}
    data = unlabelled(X, sample_weight, None, kernel.precomputed)
    data, codes = model.labelled(data, y, named_class_weights(named, file.labels))
    if kernel.precomputed:
        return model.certificate(data, codes, file.support_vectors, tol)
    vectors = _widened(file.support_vectors, data.X.shape[1])
    support = find_rows(vectors, model.vector_codes, model.coef[0], data, codes)
    certificate = model.certificate(data, codes, support, tol)
    return certificate if are_rows(vectors, data.X, support) else certificate.assuming(_ROUNDED)


def _widened(vectors: Matrix, width: int) -> Matrix:
    if vectors.shape[1] > width:
        raise ValueError(f"The model has {vectors.shape[1]} features, but X has {width}. {NOT_TRAINING_DATA}")
    vectors = as_matrix(vectors).copy()
    vectors.resize(vectors.shape[0], width)
    return vectors
