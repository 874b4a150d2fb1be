"""Choosing C and gamma by cross-validation."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from ..io.dataset import Columns, Dataset
from ..model.losses import CLASSIFICATION, NOVELTY
from ..svm import SVM
from .declaring import takes_cost
from .fitting import bar, fit
from .scoring import scores

_COSTS = [2.0**power for power in range(-3, 10, 2)]
_GAMMA_FACTORS = [2.0**power for power in range(-5, 6, 2)]  # of the default


def candidates(args: Namespace, svm: SVM) -> list[SVM]:
    """From the smoothest model up, so that a tie goes to it."""
    costs = args.C or (_COSTS if args.tune else [svm.C])
    found = [svm.replace(C=C) for C in sorted(set(costs))] if takes_cost(args) else [svm]
    if (gamma := svm.kernel.parameters().get("gamma")) is None:
        return found
    gammas = args.gamma or [gamma * factor for factor in (_GAMMA_FACTORS if args.tune else [1])]
    return [x.replace(kernel__gamma=gamma) for x in found for gamma in sorted(set(gammas))]


def cross_validate(
    args: Namespace, grid: list[SVM], data: Dataset, task: str, weights: Any
) -> tuple[SVM, dict[str, Any]]:
    """The best declaration, and every one's score over the pooled folds. Scaling is fitted inside each fold."""
    if task == NOVELTY or data.y is None:
        raise ValueError("Cross-validation needs labels to score, and a one-class problem has none.")
    count, y = 5 if args.folds is None else args.folds, data.y
    if not 2 <= count <= len(y):
        raise ValueError(f"-v must lie between 2 and the number of rows, {len(y)}, but is {count}.")
    stratified = task == CLASSIFICATION and np.unique(y, return_counts=True)[1].max() >= count
    folds = list((StratifiedKFold if stratified else KFold)(count, shuffle=True, random_state=args.seed).split(y, y))
    rows: list[dict[str, Any]] = []
    with bar(args, total=len(grid) * count, desc="cross-validation", unit="fit") as shown:
        for svm in grid:
            predicted = np.empty(len(y), y.dtype if task == CLASSIFICATION else float)
            for known, unseen in folds:
                X, columns = data.X, data.columns
                if svm.kernel.precomputed:
                    X, columns = X[:, known], Columns(len(known))
                model = fit(args, svm, replace(data, X=X[known], y=y[known], columns=columns), task, weights)
                predicted[unseen] = model.predict(X[unseen])
                shown.update()
            setting = {"C": svm.C if takes_cost(args) else None, "gamma": svm.kernel.parameters().get("gamma")}
            rows.append(setting | scores(task, y, predicted))
    losses = [-row["accuracy"] if task == CLASSIFICATION else row["mean_squared_error"] for row in rows]
    best = int(np.argmin(losses))
    return grid[best], {"folds": count, "best": rows[best], "grid": rows}
