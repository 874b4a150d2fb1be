"""Running a study, from the start or from where it stopped."""

import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from ..io.disk import naming, read_text
from .datasets import Dataset
from .plan import Cell, plan
from .table import RESULTS, Record, TableFile, as_frame, encoded, opened
from .workers import on_dask, on_joblib


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any], output: str | os.PathLike[str] | None = None,
    n_jobs: int = -1, scheduler: str | None = None, progress: bool = False, retry_failed: bool = False,
) -> pd.DataFrame:  # fmt: skip
    """One row for each cell of a TOML file, or of a dict with the same keys.

    Rows go to the CSV file ``output`` as they come, and those already there are not run again. It defaults to the
    study's own ``output``, then to NAME.results.csv beside NAME.toml; a dict without one writes nothing.
    Cells run on ``n_jobs`` processes, or on the Dask cluster at the address ``scheduler``.
    """
    spec, folder = (study, Path()) if isinstance(study, Mapping) else (_read(Path(study)), Path(study).parent)
    data, cells = plan(spec, folder)
    parameters = dict.fromkeys(name for cell in cells for name in cell.parameters)
    columns = ["dataset", "variant", *parameters, "solver", "fold", "seed", *RESULTS]
    by_key, records = {cell.key: cell for cell in cells}, dict[str, Record]()

    def run_missing(keep: Callable[[Record], None]) -> None:
        if not (missing := [cell for cell in cells if cell.key not in records]):
            return
        results = on_dask(missing, data, scheduler) if scheduler else on_joblib(missing, data, n_jobs)
        failed = sum(record["status"] == "failed" for record in records.values())
        with closing(results), tqdm(total=len(cells), initial=len(records), unit="cell", disable=not progress) as bar:
            for key, row in results:
                records[key] = encoded(by_key[key].labels | row | _provenance(by_key[key], data))
                keep(records[key])
                failed += row["status"] == "failed"
                bar.set_postfix(failed=failed, refresh=False)
                bar.update()

    if output is None and "output" in spec:
        output = folder / Path(spec["output"]).expanduser()
    if output is None and not isinstance(study, Mapping):
        output = Path(study).with_suffix(".results.csv")
    if output is None:
        run_missing(lambda record: None)
    else:
        with opened(Path(output)) as table:
            _resume(table, by_key, data, columns, retry_failed)
            records |= {record["cell"]: record for record in table.records if record["cell"] in by_key}
            run_missing(table.append)
            others = [record for record in table.records if record["cell"] not in by_key]
            table.rewrite([*others, *(records[key] for key in by_key)], table.columns)
    return as_frame(({name: records[key].get(name, "") for name in columns} for key in by_key), columns)


def _read(path: Path) -> dict[str, Any]:
    with naming(path):
        return tomllib.loads(read_text(path))


def _provenance(cell: Cell, data: dict[str, Dataset]) -> dict[str, str]:
    hashes = {"data_hash": data[cell.dataset].hash, "setup_hash": cell.setup_hash, "cell": cell.key}
    return {"svm": repr(cell.svm), **hashes}


def _resume(
    table: TableFile, cells: dict[str, Cell], data: dict[str, Dataset], columns: list[str], retry_failed: bool
) -> None:
    """Make the table ready for more rows. One name must never cover two different things."""
    for record in table.records:
        if (cell := cells.get(record["cell"])) is None or (retry_failed and record["status"] == "failed"):
            continue
        if record["data_hash"] != data[cell.dataset].hash:
            changed = f"the data set {cell.dataset!r}"
        elif record["setup_hash"] != cell.setup_hash:
            changed = f"the variant {cell.variant!r}, or folds, scale or options,"
        else:
            continue
        raise ValueError(f"{table.path} holds rows from before {changed} changed. Choose another output, or move it.")
    kept = [x for x in table.records if not (retry_failed and x["status"] == "failed" and x["cell"] in cells)]
    merged = table.columns or columns
    before = merged.index("solver")
    table.rewrite(kept, [*merged[:before], *(name for name in columns if name not in merged), *merged[before:]])
