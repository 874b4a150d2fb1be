"""From rows of text cells to numbers and labels. Every cell is used or reported."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..canonical.limits import require_memory
from ..model.arrays import Array
from .dataset import Columns, Dataset

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d+)?\.?|\.\d+)([eE][-+]?\d+)?")
# float() would take 1_000, and must not take 1.234 where the decimal mark is a comma.
_SPELLING = {".": str.maketrans("\u2212_", "-?"), ",": str.maketrans("\u2212_.,", "-??.")}
_SHOWN, _COUNTED = 3, 100_000


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without the empty ones at the end


def make_row(line: int, cells: list[str]) -> Row:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)


def convert(rows: Iterable[Row], columns: Columns, decimal: str = ".", may_lack_labels: bool = False) -> Dataset:
    """With ``may_lack_labels``, a label column that is missing throughout means that there are no labels."""
    width, spelling = columns.width or 0, _SPELLING[decimal]
    values, lines, labels = array("d"), array("q"), []
    faults: list[tuple[int, int, str]] = []
    for line, cells in rows:
        if len(cells) > width:
            raise ValueError(f"row {line} has {len(cells)} values, but the table has {width} columns.")
        cells = cells + [""] * (width - len(cells))
        numbers = _numbers([cells[j] for j in columns.features], spelling)
        if not math.isfinite(sum(numbers)):
            faults += [
                (line, j, cells[j]) for j, x in zip(columns.features, numbers, strict=True) if not math.isfinite(x)
            ]
            if len(faults) > _COUNTED:
                break
        values.extend(numbers)
        lines.append(line)
        if columns.label is not None:
            labels.append(cells[columns.label])
    if faults:
        where = sorted({j + 1 for _, j, _ in faults})
        hint = " If it holds the classes, name it as the label." * (len(where) == 1 and len(faults) == len(lines))
        raise ValueError(
            f"{'; '.join(_fault(*fault, columns, decimal) for fault in faults[:_SHOWN])}. "
            f"Cells without a number: {len(faults):,}{' or more' * (len(faults) > _COUNTED)}, in column "
            f"{', '.join(map(str, where[:30]))}{' and more' * (len(where) > 30)}. "
            f"Fill in missing values and encode text as numbers, or ignore those columns.{hint}"
        )
    X = np.frombuffer(values).reshape(-1, columns.count)
    unlabelled = columns.label is None or (may_lack_labels and all(cell.lower() in MISSING for cell in labels))
    return Dataset(X, None if unlabelled else _labels(labels, lines, columns, decimal), columns)


def _numbers(cells: list[str], spelling: dict[int, int]) -> list[float]:
    if not any(map("".join(cells).__contains__, map(chr, spelling))):  # respelling would take most of the time
        with suppress(ValueError):
            return list(map(float, cells))
    return [_number(cell, spelling) for cell in cells]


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


def _labels(cells: list[str], lines: Sequence[int], columns: Columns, decimal: str) -> Array:
    """Numbers if all are, and otherwise text. A stray word among numbers is a fault, not a class."""
    numbers = np.array([_number(cell, _SPELLING[decimal]) for cell in cells])
    words = np.flatnonzero(~np.isfinite(numbers)).tolist()
    stray = len(words) <= max(1, len(cells) / 100) and len(cells) > 2
    for i in words:
        if "\n" in cells[i]:
            raise ValueError(f"the label in row {lines[i]} runs on: {cells[i][:40]!r}. Is a closing quote missing?")
        if stray or cells[i].lower() in MISSING:
            hint = " If that row names the columns, say that the file has a header." * (i == 0 and not columns.names)
            raise ValueError(f"the label in {_fault(lines[i], columns.label or 0, cells[i], columns, decimal)}.{hint}")
    if len(words):  # every label takes the room of the longest
        require_memory(4.0 * len(cells) * max(map(len, cells)), "The column of labels", "Shorten or number them.")
    return np.array(cells) if len(words) else numbers
