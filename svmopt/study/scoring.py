"""Running one cell."""

import platform
import warnings
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning

from ..canonical.data import task_of
from ..errors import NotCertifiedError, SVMError
from ..estimators import SVMClassifier
from ..io.file_model import Scaling
from ..model.kernels import RBF, Linear
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from ..solution import Solution
from ..svm import SVM
from .datasets import Dataset, split
from .plan import Cell

_PACKAGES = ("svmopt", "numpy", "scipy", "scikit-learn", "numba", "cvxpy", "osqp", "clarabel")


def run_cell(cell: Cell, data: Dataset) -> tuple[str, dict[str, Any]]:
    """The cell's key and its results. A failure is a result too."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the row says so
            results = _fit_and_score(cell, data)
    except NotCertifiedError as error:
        results = failure(error) | (_proof([error.solution]) if error.solution else {})
    except Exception as error:  # a user's function may raise anything
        results = failure(error)
    return cell.key, results | {"versions": _versions()}


def failure(error: BaseException) -> dict[str, Any]:
    return {"status": "failed", "certified": False, "error": f"{type(error).__name__}: {error}"}


def _fit_and_score(cell: Cell, data: Dataset) -> dict[str, Any]:
    svm, protocol, task = cell.svm, cell.protocol, task_of(cell.svm, data.y)
    fitted, held_out = split(data, protocol.folds, cell.fold, cell.seed, stratified=task == CLASSIFICATION)
    train, test = data.rows(fitted), data.rows(held_out)
    if svm.kernel.precomputed:
        if protocol.scale != "none":
            raise ValueError('A precomputed kernel cannot be scaled. Use scale = "none".')
        X, Z = train.X[:, fitted], test.X[:, fitted]
    else:
        scaling = None if protocol.scale == "none" else Scaling.fit(protocol.scale, train.X)
        X, Z = (scaling.apply(x) if scaling else x for x in (train.X, test.X))
    _warm_up(cell.solver, svm.kernel.linear)
    options: dict[str, Any] = protocol.options | {"solver": cell.solver, "n_jobs": 1}
    if task == CLASSIFICATION and len(np.unique(np.asarray(train.y))) > 2:
        model: Any = SVMClassifier(svm, n_jobs=1)
        model._fit_with(options | {"allow_indefinite": False}, X, train.y, data=train.side)
        proof = _proof(model.solutions_)
        if not proof["certified"] and options.get("strict", True):
            return proof | failure(NotCertifiedError("a pair of classes reached max_iter or time_limit first."))
    else:
        model = svm.solve(X, train.y, data=train.side, **options)
        proof = _proof([model])
    sizes = {"train_rows": len(fitted), "test_rows": len(held_out)}
    scores = _scores(task, model, Z, test.y) | {"train_score": _scores(task, model, X, train.y)["score"]}
    return proof | sizes | scores | {"status": "ok" if proof["certified"] else "uncertified"}


def _scores(task: str, model: Any, Z: Any, y: Any) -> dict[str, Any]:
    predicted = model.predict(Z)
    if task == NOVELTY:
        return {"metric": "inlier_share", "score": float(np.mean(predicted > 0))}
    if task == REGRESSION:
        error = metrics.root_mean_squared_error(y, predicted)
        return {"metric": "r2", "score": metrics.r2_score(y, predicted), "rmse": error}
    scores = {"metric": "accuracy", "score": float(np.mean(predicted == y))}
    if isinstance(model, Solution) and len(labels := np.unique(y)) == 2:
        scores["auc"] = metrics.roc_auc_score(y == labels[1], np.asarray(model.decision_function(Z), float))
    return scores


def _proof(solutions: list[Solution]) -> dict[str, Any]:
    """Over the binary problems of a fit: the sums of bounds and costs, and the worst residuals."""
    certificates = [solution.certificate for solution in solutions]
    return {
        "certified": all(c.ok for c in certificates),
        "primal": float(sum(c.primal for c in certificates)),
        "dual": float(sum(c.dual for c in certificates)),
        "relative_gap": float(max((c.relative_gap for c in certificates), key=abs)),
        "kkt": float(max(c.kkt.worst for c in certificates)),
        "assumptions": "; ".join(dict.fromkeys(text for c in certificates for text in c.assumptions)),
        "support_vectors": sum(len(solution.support) for solution in solutions),
        "iterations": sum(solution.iterations for solution in solutions),
        "seconds": sum(solution.seconds for solution in solutions),
        "solved_by": " ".join(dict.fromkeys(solution.solver for solution in solutions)),
    }


@cache
def _warm_up(solver: str, linear: bool) -> None:
    """Keep imports and the loading of compiled code out of a worker's first timing."""
    with suppress(SVMError):
        X = np.random.default_rng(0).normal(size=(12, 2))
        SVM(kernel=Linear() if linear else RBF()).solve(X, np.arange(12) % 2, solver, strict=False, max_iter=100)


@cache
def _versions() -> str:
    return " ".join([f"python={platform.python_version()}", *(f"{name}={version(name)}" for name in _PACKAGES)])
