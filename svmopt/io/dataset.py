"""What the readers take and give, and which column is what."""

import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..canonical.limits import require_memory
from ..model.arrays import Array, Matrix, is_sparse


@dataclass(frozen=True)
class Columns:
    """Where a file keeps its features and its label. A test file is read by its training file's."""

    count: int  # of features
    width: int | None = None  # of the table, with its label and ignored columns; None in a LIBSVM file
    features: tuple[int, ...] = ()
    label: int | None = None
    names: tuple[str, ...] | None = None
    zero_based: bool | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Matrix
    y: Array | None
    columns: Columns


@dataclass(frozen=True)
class ReadOptions:
    label: str | int | None = None
    labelled: bool = True
    ignore: Sequence[str | int] = ()
    header: bool | None = None
    decimal: str | None = None
    zero_based: bool | None = None
    encoding: str = "utf-8-sig"
    like: Columns | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', but is {self.decimal!r}.")
        for name in ("header", "zero_based"):
            if getattr(self, name) not in (None, True, False):
                raise ValueError(f"{name} must be True, False or None, but is {getattr(self, name)!r}.")
        if isinstance(self.ignore, str | int):
            object.__setattr__(self, "ignore", (self.ignore,))


def choose_columns(width: int, names: tuple[str, ...] | None, options: ReadOptions, numbered: bool = False) -> Columns:
    """``numbered`` says that the first column only numbers the rows."""
    like = options.like
    if like and like.width and options.label is None and not options.ignore and options.labelled:
        features, label = _as_in_training(width, names, like, numbered)
    else:
        ignored = {_position(column, width, names) for column in options.ignore} | ({0} if numbered else set())
        features = [j for j in range(width) if j not in ignored]
        label = None
        if options.label is not None:
            label = _position(options.label, width, names)
        elif options.labelled and features and not (like and len(features) == like.count):
            label = features[-1]
        features = [j for j in features if j != label]
        if like and like.names and names:
            features = _by_name(like, names)
            if options.label is None and options.labelled:
                others = set(range(width)) - ignored - set(features)
                label = others.pop() if len(others) == 1 else None
    if not features:
        raise ValueError("it has no feature columns. Are they separated by commas, semicolons, tabs or spaces?")
    return Columns(len(features), width, tuple(features), label, names)


def _as_in_training(
    width: int, names: tuple[str, ...] | None, like: Columns, numbered: bool
) -> tuple[list[int], int | None]:
    if names and like.names and names != like.names:
        labelled = like.label is not None and _matches(like.names[like.label], names)
        return _by_name(like, names), _position(like.names[like.label or 0], width, names) if labelled else None
    skipped = int(numbered and not like.names)
    spare, label = width - skipped - (like.width or 0), like.label
    if spare == 0:
        return [j + skipped for j in like.features], None if label is None else label + skipped
    if spare == -1 and label is not None:
        return [j + skipped - (j > label) for j in like.features], None
    if spare == 1 and label is None:
        return [j + skipped for j in like.features], width - 1
    raise ValueError(f"it has {width - skipped} columns, but the training file had {like.width}.")


def _by_name(like: Columns, names: tuple[str, ...]) -> list[int]:
    counts = Counter(names)
    unique = {name: j for j, name in enumerate(names) if counts[name] == 1}
    wanted = ((like.names or ())[j] for j in like.features)
    return [unique[name] if name in unique else _position(name, len(names), names) for name in wanted]


def _matches(name: str, names: tuple[str, ...]) -> list[int]:
    exact = [j for j, other in enumerate(names) if other == name]
    return exact or [j for j, other in enumerate(names) if other.casefold() == name.strip().casefold()]


def _position(column: str | int, width: int, names: tuple[str, ...] | None) -> int:
    if isinstance(column, numbers.Integral) and not isinstance(column, bool):
        if not -width <= int(column) < width:
            raise ValueError(f"it has {width} columns, and the column asked for lies beyond them.")
        return int(column) % width
    if names is None:
        raise ValueError(f"it has no header, so no column is named {column!r}. Give the column's position.")
    found = _matches(str(column), names)
    if len(found) != 1:
        raise ValueError(f"it has {len(found) or 'no'} columns named {column!r}. Its columns: {', '.join(names[:50])}.")
    return found[0]


def padded(X: Matrix, width: int) -> Matrix:
    """X with columns of zeros added on the right."""
    if X.shape[1] == width:
        return X
    if is_sparse(X):
        X = sparse.csr_array(X)
        return sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    require_memory(8.0 * X.shape[0] * width, f"A dense table of {width:,} features", "Use LIBSVM files throughout.")
    return np.pad(X, ((0, 0), (0, width - X.shape[1])))


def lined_up(data: Dataset, like: Columns) -> Dataset:
    """A test set with at least the training file's features. Features that training never saw stay, at the end."""
    count = data.X.shape[1]
    if data.columns.width and (count < like.count or (like.width and count > like.count)):
        raise ValueError(f"it has {count} features, but the training file had {like.count}.")
    return replace(data, X=padded(data.X, max(count, like.count)))
