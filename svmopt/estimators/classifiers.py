"""SVC and NuSVC."""

from typing import Any

import numpy as np

from ..model.arrays import Array
from ..options import Options
from ..solution import Solution
from .drop_in import DropIn
from .voting import Classifier


class _DropInClassifier(Classifier, DropIn):
    probability: Any
    decision_function_shape: str
    break_ties: bool

    def _options(self) -> Options:
        if self.probability not in (False, "deprecated"):
            raise ValueError(
                "probability=True is not supported. For probabilities, fit "
                f"sklearn.calibration.CalibratedClassifierCV({type(self).__name__}(), ensemble=False)."
            )
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError(f'decision_function_shape must be "ovr" or "ovo", not {self.decision_function_shape!r}.')
        return super()._options()

    def decision_function(self, X: Any) -> Array:
        """One value a row for two classes. With more, one for each class ("ovr") or pair ("ovo")."""
        by_pair = self.decision_function_shape == "ovo" and len(self._fitted().classes_) > 2
        return self._evaluate(X, np.transpose if by_pair else self._scores)

    def predict(self, X: Any) -> Array:
        """The class with the most votes. A tie goes to the first, or with ``break_ties`` to the most confident."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties or len(self._fitted().classes_) == 2:
            return self._fitted().classes_[self._evaluate(X, self._best)]
        return self.classes_[self._evaluate(X, lambda values: self._votes(values).argmax(axis=0))]


class SVC(_DropInClassifier):
    """C-support vector classification, with the parameters of ``sklearn.svm.SVC`` and a ``certificate_``."""

    _impl = "c_svc"

    def __init__(
        self, *, C: float = 1.0, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale", coef0: float = 0.0,
        shrinking: bool = True, probability: Any = "deprecated", tol: float = 1e-6, cache_size: float = 2000,
        class_weight: Any = None, verbose: bool = False, max_iter: int = -1, decision_function_shape: str = "ovr",
        break_ties: bool = False, random_state: Any = None, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter, self.n_jobs = class_weight, verbose, max_iter, n_jobs
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state = random_state


class NuSVC(_DropInClassifier):
    """nu-support vector classification, with the parameters of ``sklearn.svm.NuSVC`` and a ``certificate_``."""

    _impl = "nu_svc"

    def __init__(
        self, *, nu: float = 0.5, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale", coef0: float = 0.0,
        shrinking: bool = True, probability: Any = "deprecated", tol: float = 1e-6, cache_size: float = 2000,
        class_weight: Any = None, verbose: bool = False, max_iter: int = -1, decision_function_shape: str = "ovr",
        break_ties: bool = False, random_state: Any = None, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.nu, self.kernel, self.degree, self.gamma, self.coef0 = nu, kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter, self.n_jobs = class_weight, verbose, max_iter, n_jobs
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state = random_state

    def _scales(self, solutions: list[Solution]) -> Array:
        """LIBSVM divides by rho, which puts the margin at 1."""
        if any(x.certificate.ok and min(x.variables["rho"], -x.objective) <= 0 for x in solutions):
            raise ValueError(f"nu={self.nu:g} is too small for these overlapping classes: the margin is 0. Raise nu.")
        return super()._scales(solutions) / [x.variables["rho"] or 1.0 for x in solutions]
