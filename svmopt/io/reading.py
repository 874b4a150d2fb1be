"""One door to every data format."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..model.arrays import Matrix
from .arff import read_arff
from .dataset import Dataset, ReadOptions, lined_up, padded
from .disk import COMPRESSIONS, PathLike, naming, read_text
from .libsvm_data import read_libsvm
from .numpy_data import read_numpy
from .tables import read_table

_ARFF = re.compile(r"^[ \t]*@relation\b", re.IGNORECASE | re.MULTILINE)
_LIBSVM = re.compile(r"^[ \t]*([-+]?[\w.,+-]+[ \t]+)?(qid|\d+):[^\s,;:]+(\s|$)", re.MULTILINE)


def read_data(
    path: PathLike, label: str | int | None = None, *, labelled: bool = True, ignore: Sequence[str | int] = (),
    header: bool | None = None, decimal: str | None = None, zero_based: bool | None = None,
    n_features: int | None = None, encoding: str = "utf-8-sig",
) -> tuple[Matrix, Any]:  # fmt: skip
    """(X, y) from a LIBSVM, CSV, TSV, ARFF or NumPy file. Text may be compressed as .gz, .bz2 or .xz.

    X is sparse from a LIBSVM file and dense otherwise. ``label`` and ``ignore`` take columns by name, or by
    position from 0; the label is the last column by default, and y is None with ``labelled=False``.
    ``header``, ``decimal`` and ``zero_based`` overrule what the content suggests. ``n_features`` pads a
    LIBSVM file whose last features are all zero.
    """
    data = read_dataset(path, ReadOptions(label, labelled, ignore, header, decimal, zero_based, encoding))
    count = data.X.shape[1]
    if n_features is not None and (count > n_features or (count < n_features and data.columns.width)):
        raise ValueError(
            f"{path} has {count} features, not {n_features}. Dropping some would change a kernel's distances: "
            "svmopt.io.read_together(train, test) gives both files the same width."
        )
    return padded(data.X, n_features or count), data.y


def read_together(train: PathLike, *tests: PathLike, **options: Any) -> list[tuple[Matrix, Any]]:
    """(X, y) of each file, with the same features in the same columns. ``options`` are ``read_data``'s."""
    given = ReadOptions(**options)
    first = read_dataset(train, given)
    like = replace(given, label=None, ignore=(), like=first.columns)
    sets = [first, *(read_dataset(test, like) for test in tests)]
    width = max(data.X.shape[1] for data in sets)
    return [(padded(data.X, width), data.y) for data in sets]


def read_dataset(path: PathLike, options: ReadOptions) -> Dataset:
    with naming(path) as file:
        data = _by_format(file, options)
        if not data.X.shape[0]:
            raise ValueError("it has no data rows.")
        return lined_up(data, options.like) if options.like else data


def _by_format(path: Path, options: ReadOptions) -> Dataset:
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    if suffix in (".npy", ".npz"):
        return read_numpy(path, options)
    if suffix in (".zip", ".xls", ".xlsx", ".parquet", ".mat"):
        raise ValueError(f"{suffix} files are not read. Unpack it, or save the table as CSV.")
    # Labels that look the same are one class, however their accents and spaces are stored.
    text = unicodedata.normalize("NFC", read_text(path, options.encoding)).replace("\xa0", " ")
    if suffix in (".csv", ".tsv"):
        return read_table(text, options)
    # LIBSVM files seldom have a suffix, and .txt and .data say nothing.
    if suffix == ".arff" or _ARFF.search(text, 0, 1_000_000):
        return read_arff(text, options)
    if suffix in (".svm", ".libsvm", ".svmlight") or _LIBSVM.search(text, 0, 1_000_000):
        return read_libsvm(text, options)
    return read_table(text, options)
