"""Spreading cells over processes or a cluster. Each gives (key, results) as the cells end."""

import warnings
from collections.abc import Generator
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from .datasets import Dataset
from .plan import Cell
from .scoring import failure, run_cell

Results = Generator[tuple[str, dict[str, Any]], None, None]


def on_joblib(cells: list[Cell], data: dict[str, Dataset], n_jobs: int) -> Results:
    waiting = {cell.key: cell for cell in cells}

    def run(batch: list[Cell]) -> Results:
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        finished = parallel(delayed(run_cell)(cell, data[cell.dataset]) for cell in batch)
        try:
            for key, results in finished:
                del waiting[key]
                yield key, results
        finally:
            with warnings.catch_warnings(action="ignore"):  # after Ctrl-C, joblib scolds for the cancelled cells
                finished.close()

    while waiting:
        try:
            yield from run(list(waiting.values()))
        except BrokenProcessPool:
            # A worker died, as when memory runs out. Run the suspects one at a time to learn which cell did it.
            for cell in list(waiting.values())[: 2 * effective_n_jobs(n_jobs)]:
                try:
                    yield from run([cell])
                except BrokenProcessPool as error:
                    yield waiting.pop(cell.key).key, failure(error)


def on_dask(cells: list[Cell], data: dict[str, Dataset], address: str) -> Results:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError('A scheduler address needs Dask: install the "dask" extra of svmopt.') from error
    from dask import delayed as task

    with Client(address, set_as_default=False) as client:
        # As tasks, unlike scattered data, the data sets outlive a worker that dies.
        shared = {name: client.compute(task(data[name], traverse=False)) for name in {cell.dataset for cell in cells}}
        futures = {client.submit(run_cell, cell, shared[cell.dataset], pure=False): cell for cell in cells}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker as error:
                yield futures[future].key, failure(error)
