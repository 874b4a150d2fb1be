"""Declare an SVM once. Get its primal, its dual, a fast solver and a proof that the answer is optimal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .certifying import certify
from .cross_checking import CrossCheck, cross_check
from .errors import (
    InfeasibleError,
    NotCertifiedError,
    NotConvexError,
    NotSeparableError,
    SVMError,
    TooLargeError,
    UnboundedError,
    UnsupportedSolverError,
)
from .formulation import Formulation
from .model.catalogue import (
    EpsilonInsensitive,
    Exponential,
    Hinge,
    Huber,
    HuberHinge,
    LeastSquares,
    Logistic,
    Pinball,
    Quantile,
    SquaredHinge,
)
from .model.constraints import CoefficientSigns, Constraint, Cost, CovarianceFairness, Monotonic
from .model.kernels import RBF, BSpline, Gaussian, Kernel, Laplacian, Linear, Polynomial, Precomputed, Sigmoid, Wavelet
from .model.losses import Loss, MarginLoss, ResidualLoss
from .model.nu import SVDD, NuEpsilonInsensitive, NuHinge, OneClass
from .model.penalties import L1, L2, ElasticNet, Penalty
from .paths import path
from .solution import Solution
from .svm import SVM, hard_margin_primal, kernel_dual, lagrangian_dual, soft_margin_primal
from .verification.certificate import Certificate
from .verification.mercer import mercer_check

if TYPE_CHECKING:
    from .auditing import audit
    from .formulations.conic import dualize
    from .io import load, read_data, save

__version__ = "0.1.0"

# These need cvxpy, scikit-learn, pandas or matplotlib, so they load on first use.
_LAZY = {"dualize": "formulations.conic", "audit": "auditing", "read_data": "io", "save": "io", "load": "io"}
_LAZY_MODULES = ("estimators", "io", "plots", "study")

__all__ = [
    "L1", "L2", "RBF", "SVDD", "SVM", "BSpline", "Certificate", "CoefficientSigns", "Constraint", "Cost",
    "CovarianceFairness", "CrossCheck", "ElasticNet", "EpsilonInsensitive", "Exponential", "Formulation", "Gaussian",
    "Hinge", "Huber", "HuberHinge", "InfeasibleError", "Kernel", "Laplacian", "LeastSquares", "Linear", "Logistic",
    "Loss", "MarginLoss", "Monotonic", "NotCertifiedError", "NotConvexError", "NotSeparableError",
    "NuEpsilonInsensitive", "NuHinge", "OneClass", "Penalty", "Pinball", "Polynomial", "Precomputed", "Quantile",
    "ResidualLoss", "SVMError", "Sigmoid", "Solution", "SquaredHinge", "TooLargeError", "UnboundedError",
    "UnsupportedSolverError", "Wavelet", "audit", "certify", "cross_check", "dualize", "hard_margin_primal",
    "kernel_dual", "lagrangian_dual", "load", "mercer_check", "path", "read_data", "save", "soft_margin_primal",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f".{_LAZY[name]}", __name__), name)
    if name in _LAZY_MODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
