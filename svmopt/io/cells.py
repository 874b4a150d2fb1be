"""From rows of text cells to numbers and labels. Every cell is used or reported."""

import math
import re
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..model.arrays import Array
from .dataset import Columns, Dataset

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d+)?\.?|\.\d+)([eE][-+]?\d+)?")
# float() would take 1_000, and must not take 1.234 where the decimal mark is a comma.
_SPELLING = {".": str.maketrans("\u2212_", "-?"), ",": str.maketrans("\u2212_.,", "-??.")}
_SHOWN = 3


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without the empty ones at the end


def make_row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)


def convert(rows: Iterable[Row], columns: Columns, decimal: str = ".") -> Dataset:
    width, spelling = columns.width or 0, _SPELLING[decimal]
    values, lines, labels = array("d"), [], []
    faults: list[str] = []
    for line, cells in rows:
        if len(cells) > width:
            raise ValueError(f"row {line} has {len(cells)} values, but the table has {width} columns.")
        cells = cells + [""] * (width - len(cells))
        numbers = [_number(cells[j], spelling) for j in columns.features]
        if len(faults) < _SHOWN and not math.isfinite(sum(numbers)):
            bad = (j for j, x in zip(columns.features, numbers, strict=True) if not math.isfinite(x))
            faults += [_fault(line, j, cells[j], columns, decimal) for j in bad]
        values.extend(numbers)
        lines.append(line)
        if columns.label is not None:
            labels.append(cells[columns.label])
    X = np.frombuffer(values).reshape(-1, columns.count)
    if faults:
        unusable = ~np.isfinite(X)
        where = [str(columns.features[j] + 1) for j in np.flatnonzero(unusable.any(axis=0))]
        raise ValueError(
            f"{'; '.join(faults[:_SHOWN])}. Cells without a number: {unusable.sum():,}, in column "
            f"{', '.join(where[:30])}{' and more' * (len(where) > 30)}. "
            "Fill in missing values and encode text as numbers, or ignore those columns."
        )
    return Dataset(X, None if columns.label is None else _labels(labels, lines, columns, decimal), columns)


def _number(cell: str, spelling: dict[int, int]) -> float:
    try:
        return float(cell.translate(spelling))
    except ValueError:
        return math.nan


def _fault(line: int, j: int, cell: str, columns: Columns, decimal: str) -> str:
    place = f"row {line}, column {j + 1}" + (f" ({columns.names[j]})" if columns.names else "")
    if cell.lower() in MISSING:
        return f"{place} has a missing value ({repr(cell) if cell else 'empty'})"
    if NUMBER.fullmatch(cell) and ({".", ","} - {decimal}) & set(cell):
        return f"{place} has {cell!r}, but the file's decimal mark is {decimal!r}"
    return f"{place} has the text {cell[:40]!r}, not a finite number"


def _labels(cells: list[str], lines: list[int], columns: Columns, decimal: str) -> Array:
    """Numbers if all are, and otherwise text. A stray word among numbers is a fault, not a class."""
    numbers = np.array([_number(cell, _SPELLING[decimal]) for cell in cells])
    words = np.flatnonzero(~np.isfinite(numbers))
    stray = len(words) <= max(1, len(cells) / 100) and len(cells) > 2
    for i in words:
        if stray or cells[i].lower() in MISSING:
            hint = " If that row names the columns, say that the file has a header." * (i == 0 and not columns.names)
            raise ValueError(f"the label in {_fault(lines[i], columns.label or 0, cells[i], columns, decimal)}.{hint}")
    if len(words) and (longest := max(map(len, cells))) > 1000:
        raise ValueError(f"a label is {longest:,} characters long. Is a closing quote missing?")
    return np.array(cells) if len(words) else numbers
