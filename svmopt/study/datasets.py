"""A study's data sets, and their folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, model_selection

from ..io import read_data
from ..model.arrays import Array, Matrix, as_matrix, dense, is_sparse
from .digests import digest

SCALINGS = ("none", "standard", "minmax", "maxabs")
_BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Matrix
    y: Array | None
    side: dict[str, Any]

    @cached_property
    def hash(self) -> str:
        return digest((self.X, self.y, self.side))

    def rows(self, rows: Array) -> "Dataset":
        """Side data with one entry a row goes with its rows. Other side data stays whole."""
        side = {k: x[rows] if np.shape(x)[:1] == self.X.shape[:1] else x for k, x in self.side.items()}
        return Dataset(self.X[rows], None if self.y is None else self.y[rows], side)


def load(source: Any, folder: Path) -> Dataset:
    """From a path, "sklearn:NAME", a table of read_data's arguments, (X, y) or (X, y, data)."""
    options = dict(source) if isinstance(source, Mapping) else {"path": source}
    source, columns = options.pop("path", None), options.pop("side", {})
    if isinstance(source, str) and source.startswith("sklearn:"):
        if (name := source.removeprefix("sklearn:")) not in _BUNDLED or options:
            raise ValueError(f"scikit-learn's bundled sets are {', '.join(_BUNDLED)}, and take no reading options.")
        source = getattr(datasets, f"load_{name}")(return_X_y=True)
    elif isinstance(source, str | Path):
        source = read_data(folder / Path(source).expanduser(), **options)
    if not isinstance(source, tuple | list) or len(source) not in (2, 3):
        raise ValueError('it must be a path, "sklearn:NAME", a table with a path, (X, y) or (X, y, data).')
    X, y = as_matrix(source[0]), None if source[1] is None else np.asarray(source[1])
    if y is not None and y.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise ValueError(f"y must have one value for each of X's {X.shape[0]} rows, but has shape {y.shape}.")
    given: dict[str, Any] = dict(*source[2:])
    side = {k: x if is_sparse(x) or np.isscalar(x) else np.asarray(x) for k, x in given.items()}
    for name, column in columns.items():
        if not isinstance(column, int) or not 0 <= column < X.shape[1]:
            raise ValueError(f"side.{name} must be a column of X, from 0 to {X.shape[1] - 1}, but is {column!r}.")
        side[name] = dense(X[:, [column]]).ravel()
    return Dataset(X, None if y is None else y.ravel(), side)


def split(data: Dataset, folds: int, fold: int, seed: int, stratified: bool) -> tuple[Array, Array]:
    """The training and test rows: scikit-learn's shuffled folds."""
    if not stratified:
        return list(model_selection.KFold(folds, shuffle=True, random_state=seed).split(data.X))[fold]
    labels, counts = np.unique(np.asarray(data.y), return_counts=True)
    if counts.min() < 2:
        raise ValueError(
            f"Class {labels[counts.argmin()]} has only one row. If y is a quantity, use a regression loss."
        )
    return list(model_selection.StratifiedKFold(folds, shuffle=True, random_state=seed).split(data.X, data.y))[fold]
