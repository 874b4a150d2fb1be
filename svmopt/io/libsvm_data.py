"""LIBSVM's text format: a label, then index:value pairs."""

import io
import re
from bisect import bisect_left

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..canonical.limits import require_memory
from ..errors import TooLargeError
from ..model.arrays import Array, Matrix
from .dataset import Columns, Dataset, ReadOptions, padded

_LARGEST_INDEX = 2**31 - 2
_RENUMBER = "Renumber the features that occur."


def read_libsvm(text: str, options: ReadOptions) -> Dataset:
    if options.label is not None or options.ignore:
        raise ValueError("a LIBSVM file has its label first and no other columns to name or ignore.")
    X, y = parse_rows(text)
    has_zero, like, zero_based = bool((X.indices == 0).any()), options.like, options.zero_based
    if zero_based is False and has_zero:
        raise ValueError("it has a feature with index 0, so its indices do not count from 1.")
    if zero_based is None:
        zero_based = has_zero if like is None or like.zero_based is None else like.zero_based
    if not zero_based:
        first, X = X[:, :1], without_index_zero(X)
        if has_zero and like:  # to a model that counts from 1, this is one more feature that it never saw
            X = sparse.hstack([padded(X, max(X.shape[1], like.count)), first], format="csr")
    return Dataset(X, y if options.labelled else None, Columns(X.shape[1], zero_based=zero_based))


def without_index_zero(X: Matrix) -> Matrix:
    return X[:, 1:] if X.shape[1] > 1 else sparse.csr_array(X.shape)


def parse_rows(text: str, first_line: int = 1) -> tuple[Matrix, Array]:
    """(X, y), with index j in column j."""
    try:
        X, y = _parsed(text)
    except (ValueError, OverflowError):
        raise _located(text.split("\n"), first_line) from None
    _require_width(X.shape[1] - 1)
    kind = np.int32 if X.nnz < 2**31 else np.int64  # scikit-learn's own SVMs take no other
    return sparse.csr_array((X.data, X.indices.astype(kind), X.indptr.astype(kind)), shape=X.shape), y


def _parsed(text: str) -> tuple[Matrix, Array]:
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    if not np.isfinite(y).all():
        raise ValueError("the label is missing or infinite")
    if not (finite := np.isfinite(X.data)).all():
        raise ValueError(f"column {X.indices[finite.argmin()]} is missing or infinite")
    return X, y


def _complaint(lines: list[str]) -> str:
    try:
        _parsed("\n".join(lines))
    except (ValueError, OverflowError) as error:
        return str(error)
    return ""


def _located(lines: list[str], first_line: int) -> ValueError:
    """The parser names no line, so it is run on blocks of lines, and then on ever fewer."""
    start = next(i for i in range(0, len(lines), 1000) if _complaint(lines[i : i + 1000]))
    row = bisect_left(range(len(lines)), True, start, min(start + 1000, len(lines)),
                      key=lambda i: bool(_complaint(lines[start : i + 1])))  # fmt: skip
    line = lines[row].partition("#")[0]
    _require_width(max(map(int, re.findall(r"\s(\d{1,99}):", line)), default=0))
    return ValueError(
        f"row {row + first_line} is not 'label index:value ...' with finite numbers and rising indices: "
        f"{_complaint([line])[:120].rstrip('.')}. It starts {line[:50]!r}."
    )


def _require_width(index: int) -> None:
    require_memory(64.0 * index, f"A model with the feature index {index:,}", _RENUMBER)
    if index > _LARGEST_INDEX:
        raise TooLargeError(f"The feature index {index:,} is above the limit of {_LARGEST_INDEX:,}. {_RENUMBER}")
