"""The caller's samples, validated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..model.arrays import Array, Matrix, as_floats, as_matrix, is_sparse, take_rows
from ..model.declaration import Declaration
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from .limits import require_memory


@dataclass(frozen=True, eq=False)
class Data:
    X: Matrix
    y: Array  # +1 or -1 in classification, targets in regression, all +1 without labels
    weights: Array
    task: str
    classes: Array | None = None
    side: Mapping[str, Any] = field(default_factory=dict)
    feature_names: tuple[str, ...] | None = None


def validate(svm: Declaration, X: Any, y: Any, sample_weight: Any = None, side: Any = None) -> Data:
    names = feature_names(X)
    X = as_matrix(X)
    n, features = X.shape
    if not n or not features:
        raise ValueError(f"X is empty: it has {n} rows and {features} features.")
    require_memory(64.0 * features, f"A model with {features:,} features", "Renumber the features that occur.")
    if svm.kernel.precomputed and n != features:
        raise ValueError(f"With Precomputed(), X must be the square Gram matrix, but has shape {X.shape}.")
    if side is not None and not hasattr(side, "keys"):
        raise ValueError(f"data must map names to arrays, as in data={{'z': z}}, not be a {type(side).__name__}.")
    weights = _weights(sample_weight, n)
    task, targets, classes = _targets(svm, y, weights)
    return Data(X, targets, weights, task, classes, _side_data(side), names)


def feature_names(X: Any) -> tuple[str, ...] | None:
    columns = tuple(getattr(X, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None


def _side_data(side: Any) -> dict[str, Any]:
    # A pandas object would take over "z @ v.f" and fail on the expression.
    items = {} if side is None else dict(side)
    return {k: np.asarray(x) if isinstance(x, list) or hasattr(x, "to_numpy") else x for k, x in items.items()}


def _one_per_row(values: Array, name: str, n: int) -> Array:
    if values.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} must have one value for each of X's {n} rows, but has shape {values.shape}.")
    values = values.reshape(n)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity at row {np.argmin(np.isfinite(values))}.")
    return values


def row_numbers(values: Any, name: str, n: int) -> Array:
    """One finite number for each of n rows."""
    return _one_per_row(as_floats(values, name), name, n)


def _weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return np.ones(n)
    weights = row_numbers(sample_weight, "sample_weight", n).copy()
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}: {weights.min():g}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return weights


def task_of(svm: Declaration, y: Array | None) -> str:
    """The loss's own task, or else the one that the labels suggest."""
    if svm.loss.task is not None or y is None:
        return svm.loss.task or NOVELTY
    return REGRESSION if y.dtype.kind in "fiu" and len(np.unique(y)) != 2 else CLASSIFICATION


def _targets(svm: Declaration, y: Any, weights: Array) -> tuple[str, Array, Array | None]:
    n, task = len(weights), svm.loss.task
    if task == NOVELTY or (task is None and y is None):
        return NOVELTY, np.ones(n), None
    if y is None:
        raise ValueError(f"{svm.loss!r} needs y. OneClass and SVDD are the losses for unlabelled data.")
    if task == REGRESSION:
        return REGRESSION, row_numbers(y, "y", n).copy(), None
    labels = _one_per_row(np.asarray(y), "y", n)
    if labels.dtype == object:
        import pandas as pd

        if pd.isna(labels).any():
            raise ValueError(f"y contains a missing value (NaN or None) at row {pd.isna(labels).argmax()}.")
    try:
        classes = np.unique(labels if weights.all() else labels[weights > 0])
    except TypeError:
        raise ValueError("y mixes labels that cannot be ordered, such as numbers and text.") from None
    if task_of(svm, classes) == REGRESSION:
        return REGRESSION, row_numbers(y, "y", n).copy(), None
    if len(classes) == 1:
        among = "" if weights.all() else " among the rows with a positive weight"
        raise ValueError(f"y has one class{among}, {classes.tolist()[0]!r}, and a classifier needs two classes.")
    if len(classes) > 2:
        raise ValueError(
            f"y has {len(classes)} classes, and {svm.loss!r} separates two classes. Use "
            "svmopt.estimators.SVMClassifier for more, or a regression loss such as EpsilonInsensitive."
        )
    return CLASSIFICATION, np.where(labels == classes[1], 1.0, -1.0), classes


def merge_duplicates(data: Data) -> tuple[Data, Array] | None:
    """The data with equal samples as one of their summed weight, and each old row's new row; or None."""
    X, n = data.X, len(data.y)
    keys = X @ np.random.default_rng(0).uniform(1, 2, X.shape[1]) + 0.318309886 * data.y
    order = np.argsort(keys)
    repeats = keys[order[1:]] == keys[order[:-1]]
    if repeats.sum() < n / 20:
        return None
    first, second = order[:-1][repeats], order[1:][repeats]
    step = len(first) if is_sparse(X) else 1 + 50_000 // X.shape[1]
    spans = (slice(start, start + step) for start in range(0, len(first), step))
    differing = np.concatenate([(X[first[span]] != X[second[span]]).sum(axis=1) for span in spans])
    repeats[repeats] = (differing == 0) & (data.y[first] == data.y[second])  # equal keys prove nothing
    starts = np.flatnonzero(np.r_[True, ~repeats])
    leaders = np.minimum.reduceat(order, starts)
    kept = np.sort(leaders)
    new_row = np.empty(n, np.intp)
    new_row[order] = np.repeat(np.searchsorted(kept, leaders), np.diff(np.r_[starts, n]))
    return replace(data, X=take_rows(X, kept), y=data.y[kept], weights=np.bincount(new_row, data.weights)), new_row
