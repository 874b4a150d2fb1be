"""The table on disk. It is also the study's memory: a row is appended as each cell ends."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from ..io.disk import replacing

RESULTS = (
    "status", "metric", "score", "train_score", "auc", "rmse", "certified", "primal", "dual", "relative_gap", "kkt",
    "assumptions", "support_vectors", "iterations", "seconds", "solved_by", "train_rows", "test_rows", "error", "svm",
    "versions", "data_hash", "setup_hash", "cell",
)  # fmt: skip
_TEXT = ("dataset", "variant", "solver", "status", "metric", "assumptions", "solved_by", "error")
# What a spreadsheet would take for a formula, a number, a truth value or a date.
_MISREAD = re.compile(
    r"[\W\d_]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d[\d, /-]*$", re.IGNORECASE
)
Record = dict[str, str]


def encoded(row: dict[str, Any]) -> Record:
    """A row as the file holds it: on one line, with an apostrophe before text that would be misread."""

    def text(value: Any) -> str:
        if not isinstance(value, str):
            return "" if value is None else str(value)
        line = " ".join(value.splitlines())[:4000]
        return "'" * bool(_MISREAD.match(line)) + line

    return {name: text(value) for name, value in row.items()}


def as_frame(records: Iterable[Record], columns: list[str]) -> pd.DataFrame:
    return read_table(io.BytesIO(_lines(records, columns, header=True)))


def read_table(path: Any) -> pd.DataFrame:
    """A study's table, with its text as it was before it was guarded for spreadsheets."""
    frame = pd.read_csv(path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""])
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(lambda x: x.removeprefix("'") if isinstance(x, str) else x)
    return frame


class TableFile:
    def __init__(self, path: Path) -> None:
        self.path, self.columns, self.records = path, list[str](), list[Record]()
        content = path.read_bytes() if path.exists() else b""
        # A kill can leave half a row, which then has no line end. Its cell runs again.
        reader = csv.DictReader(io.StringIO(content[: content.rfind(b"\n") + 1].decode("utf-8-sig"), newline=""))
        if content:
            self.columns, self.records = list(reader.fieldnames or ()), list(reader)
            if not set(RESULTS) <= set(self.columns) or any(None in record for record in self.records):
                raise ValueError(f"{path} exists and is not a study's table. Choose another output, or move it.")

    def rewrite(self, records: list[Record], columns: list[str]) -> None:
        """Replace the file in one step, so that a kill leaves the old table or the new."""
        self.records, self.columns = records, columns
        with replacing(self.path) as file:
            file.write(_lines(records, columns, header=True))

    def append(self, record: Record) -> None:
        with self.path.open("ab") as file:
            file.write(_lines([record], self.columns, header=False))
            file.flush()
            os.fsync(file.fileno())
        self.records.append(record)


@contextmanager
def opened(path: Path) -> Iterator[TableFile]:
    """The table, for one run at a time. The system frees the lock of a run that is killed."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another run is writing {path}. Wait for it, or choose another output.") from None
    with lock:
        yield TableFile(path)


def _lines(records: Iterable[Record], columns: list[str], header: bool) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode(errors="replace")
