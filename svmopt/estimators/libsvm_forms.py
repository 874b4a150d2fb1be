"""LIBSVM's five problems and its kernels, as declarations."""

from typing import Any

import numpy as np

from ..model.arrays import Array, Matrix, is_sparse
from ..model.catalogue import EpsilonInsensitive, Hinge
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import RBF, Linear, Polynomial, Precomputed, Sigmoid
from ..model.nu import NuEpsilonInsensitive, NuHinge, OneClass
from ..model.value import check_number
from ..svm import SVM

PARAMETERS = {
    "c_svc": ("C",),
    "nu_svc": ("nu",),
    "one_class": ("nu",),
    "epsilon_svr": ("C", "epsilon"),
    "nu_svr": ("C", "nu"),
}


def declare(svm_type: str, kernel: BaseKernel, total_weight: float, parameters: dict[str, Any]) -> SVM:
    """The declaration whose solution is in LIBSVM's scale; for nu-SVC, once it is divided by rho."""
    C, nu, epsilon = (parameters.get(name, 1.0) for name in ("C", "nu", "epsilon"))
    match svm_type:
        case "c_svc":
            return SVM(Hinge(), C, kernel)
        case "nu_svc":
            return SVM(NuHinge(nu), 1.0, kernel)
        case "one_class":
            return SVM(OneClass(nu), nu * total_weight, kernel)
        case "epsilon_svr":
            return SVM(EpsilonInsensitive(epsilon), C, kernel)
    check_number("C", C, 0)
    return SVM(NuEpsilonInsensitive(nu), C * total_weight, kernel)


def named_kernel(name: Any, degree: int, gamma: float, coef0: float) -> BaseKernel:
    match name:
        case "linear":
            return Linear()
        case "poly" | "polynomial":
            return Polynomial(degree, gamma, coef0)
        case "rbf":
            return RBF(gamma)
        case "sigmoid":
            return Sigmoid(gamma, coef0)
        case "precomputed":
            return Precomputed()
    raise ValueError(f'kernel must be "linear", "poly", "rbf", "sigmoid", "precomputed" or a callable, not {name!r}.')


def resolve_gamma(gamma: Any, X: Matrix, weights: Array) -> float:
    """A number for "auto" or "scale". A row of weight 2 counts in the variance as two rows."""
    if not isinstance(gamma, str):
        check_number("gamma", gamma, 0)
        return gamma
    if gamma not in ("scale", "auto"):
        raise ValueError(f'gamma must be "scale", "auto" or a positive number, but is {gamma!r}.')
    return 1 / (X.shape[1] * (_variance(X, weights) if gamma == "scale" else 1) or 1)


def _variance(X: Matrix, weights: Array) -> float:
    shares = weights / (weights.sum() * X.shape[1])
    if is_sparse(X):
        counts = np.diff(X.indptr)
        stored, zeros = np.repeat(shares, counts), shares @ (X.shape[1] - counts)
        mean = stored @ X.data
        variance = stored @ (X.data - mean) ** 2 + zeros * mean**2
    else:
        mean = shares @ X.sum(axis=1)
        deviations = X - mean
        variance = shares @ np.einsum("ij,ij->i", deviations, deviations)
    return float(variance) if variance > (1e-14 * mean) ** 2 else 0.0  # constant data, up to the mean's rounding
