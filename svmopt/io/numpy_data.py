"""NumPy files: one table, or the arrays X and y."""

from pathlib import Path

import numpy as np

from ..model.arrays import as_floats
from .dataset import Dataset, ReadOptions, choose_columns
from .disk import read_arrays


def read_numpy(path: Path, options: ReadOptions) -> Dataset:
    arrays = {name.lower(): array for name, array in read_arrays(path, "a NumPy file of plain arrays", cost=10).items()}
    pair = next((keys for keys in (("x", "y"), ("data", "target"), ("arr_0", "arr_1")) if {*keys} <= {*arrays}), None)
    if pair is None and len(arrays) != 1:
        raise ValueError(f"it must hold one table, or arrays named X and y, but holds: {', '.join(arrays)}.")
    table = as_floats(arrays[pair[0]] if pair else next(iter(arrays.values())), "the table")
    if table.ndim != 2:
        raise ValueError(f"its table must be 2-D, one row a sample, but has shape {table.shape}.")
    if pair or "x" in arrays:
        if options.label is not None:
            raise ValueError("it keeps X apart from the labels, so no column of X is the label.")
        columns = choose_columns(table.shape[1], None, ReadOptions(labelled=False, ignore=options.ignore))
        y = arrays[pair[1]] if pair and options.labelled else None
    else:
        columns = choose_columns(table.shape[1], None, options)
        y = None if columns.label is None else table[:, columns.label].copy()
    X = table[:, list(columns.features)]
    for row, j in np.argwhere(~np.isfinite(X))[:1]:
        raise ValueError(f"row {row + 1}, column {columns.features[j] + 1} has a missing or infinite value.")
    if y is not None:
        if y.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(f"y must have one value for each of X's {len(X)} rows, but has shape {y.shape}.")
        y = y.reshape(-1).astype(str) if y.dtype.kind == "S" else y.reshape(-1)
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ValueError(f"the label in row {np.isfinite(y).argmin() + 1} is missing or infinite.")
    return Dataset(X, y, columns)
