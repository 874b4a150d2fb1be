"""Delimited text as people save it: finding the separator, the header and the decimal mark."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from statistics import multimode

import numpy as np

from .cells import MISSING, NUMBER, Row, convert, make_row
from .dataset import Columns, Dataset, ReadOptions, choose_columns

_SAMPLE = 200  # rows that decide the layout
_COMMENT = re.compile(r"^(#( .*)?|```\w*|sep=.)$", re.MULTILINE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_table(text: str, options: ReadOptions) -> Dataset:
    text = _COMMENT.sub("", text)
    separator = _separator(text[:500_000])
    sample = list(islice(split_rows(text, separator), _SAMPLE))
    if not sample:
        raise ValueError("it has no data rows.")
    width = max(multimode(len(row.cells) for row in sample[len(sample) // 2 :]))
    known = options.like and options.like.names and tuple(sample[0].cells) == options.like.names
    header = True if known and options.header is None else options.header
    names, start = _heading(sample, width, header)
    numbered = bool(names and not names[0] and _numbers_the_rows(sample[start:]))
    columns = choose_columns(len(names) if names else width, names, options, numbered)
    commas_in_cells = "," in text if separator != "," else '"' in text
    rows = islice(split_rows(text, separator), start, None if commas_in_cells else start)
    decimal = options.decimal or _decimal_mark(rows, columns, separator)
    rows = islice(split_rows(text, separator), start, None)
    data = convert(rows, columns, decimal, may_lack_labels=options.like is not None)
    if not (names or options.like) and header is None and _starts_with_stranger(data):
        raise ValueError(
            f"row {sample[start].line} may be a header with numbers as names: no other row has its label "
            f"{sample[start].cells[columns.label or 0]!r}. Say whether the file has a header."
        )
    return data


def split_rows(text: str, separator: str, first_line: int = 1, strict: bool = True, quote: str = '"') -> Iterator[Row]:
    """The rows that hold anything. The separator " " stands for any run of spaces and tabs."""
    lines = (match[0].rstrip(" \n") + "\n" for match in re.finditer(r".*\n|.+", text))
    if separator == " ":
        lines = (line.replace("\t", " ").lstrip(" ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if strict and cells and cells[-1].endswith("\n") and cells[-1].count("\n") > 1:
                raise csv.Error("a closing quote is missing")
            if (row := make_row(line, cells)).cells:
                yield row
            line = first_line + reader.line_num
    except csv.Error as error:
        if strict:
            raise ValueError(f"row {line} cannot be split into columns: {error}.") from None


def _separator(text: str) -> str:
    """The one that sets most numbers apart. Spaces come last, since they also occur inside labels."""

    def numbers_a_row(separator: str) -> float:
        rows = [row.cells for row in islice(split_rows(text, separator, strict=False), _SAMPLE)]
        return sum(sum(map(_is_value, cells)) for cells in rows if len(cells) > 1) / max(len(rows), 1)

    scores = {separator: numbers_a_row(separator) for separator in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 0.3 and numbers_a_row(" ") > max(scores[best], 0.3):
        return " "
    return best if scores[best] else max(",;\t|", key=text[:10_000].count)


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or (cell and cell.lower() in MISSING))


def _heading(rows: list[Row], width: int, header: bool | None) -> tuple[tuple[str, ...] | None, int]:
    """The column names, and how many rows lie above the data. Only titles and notes are passed over."""
    for i, (_, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        full = len(cells) >= width and len(filled) >= max(width - 1, min(width, 2))
        if full and header is not False and (header or not any(map(_is_value, cells)) or _counts_columns(rows[i:])):
            return tuple(cells), i + 1
        if header is not False and _lacks_name_of_index(rows[i:], width):
            return ("", *cells), i + 1
        if full or _is_value(filled[0]):
            break
    if header:
        raise ValueError(f"no row at its top names all {width} columns.")
    titles = (bool(cells[0]) and len(cells) < width and not any(map(_is_value, cells)) for _, cells in rows)
    return None, next((i for i, title in enumerate(titles) if not title), 0)


def _lacks_name_of_index(rows: list[Row], width: int) -> bool:
    """Whether the first row is the header of R's write.table, which has no cell above the row numbers."""
    (line, cells), below = rows[0], rows[1:]
    if not (1 < len(cells) == width - 1 and all(cells) and below and _numbers_the_rows(below)):
        return False
    if any(map(_is_value, cells)) or not any(map(_is_value, below[0].cells)):
        return False
    first = [row.cells[0] for row in below]
    if any(map(str.isdigit, first)) and first != [str(i + 1) for i in range(len(first))]:
        raise ValueError(
            f"row {line} names {width - 1} of the {width} columns. If the first one numbers the rows, start the "
            "header with a separator; otherwise name every column."
        )
    return True


def _starts_with_stranger(data: Dataset) -> bool:
    """Whether the first row has a text label of its own, and numbers that run in order or lie far from the rest."""
    if data.y is None or data.y.dtype.kind != "U" or len(data.y) < 3 or data.y[0] in data.y[1:]:
        return False
    first, low, high = data.X[0], data.X[1:].min(axis=0), data.X[1:].max(axis=0)
    far = (np.abs(first - (low + high) / 2) > 10 * (high - low)).all() and (low < high).any()
    in_order = len(first) > 1 and abs(np.sign(np.diff(first)).sum()) == len(first) - 1
    return bool(far or (in_order and len(data.y) >= 4 * len(np.unique(data.y))))


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row is 0, 1, 2, ..., which pandas writes for columns without names."""
    line, cells = rows[0]
    cells = cells if cells[0] else cells[1:]
    if len(cells) < 3 or cells[:-1] != [str(j) for j in range(len(cells) - 1)]:
        return False
    if _is_value(cells[-1]) and cells[-1] != str(len(cells) - 1):
        return False
    if len(rows) > 1 and all(not row.cells[:-1][-1].lstrip("-").isdigit() for row in rows[1:] if row.cells[1:]):
        return True  # no other row has a whole number in that column
    if len(cells) > 4:
        raise ValueError(f"row {line} counts 0, 1, 2, ... Say whether the file has a header.")
    return False


def _numbers_the_rows(rows: list[Row]) -> bool:
    """Whether the first column is the index that pandas and R write under an empty name."""
    first = [row.cells[0] for row in rows]
    return len(set(first)) == len(first) and all(cell.isdigit() or not _is_value(cell) for cell in first)


def _decimal_mark(rows: Iterator[Row], columns: Columns, separator: str) -> str:
    used, doubtful = {*columns.features, columns.label}, None
    for line, cells in rows:
        for j, cell in enumerate(cells if "," in "".join(cells) else ()):
            if j in used and "," in cell and NUMBER.fullmatch(cell):
                if separator == ";" or not _GROUPED.fullmatch(cell):
                    return ","
                doubtful = doubtful or f"row {line}, column {j + 1} has {cell!r}"
    if doubtful:
        raise ValueError(
            f"{doubtful}, whose comma may mark decimals or thousands. "
            "Name ',' as the decimal mark, or save the file without thousands separators."
        )
    return "."
