"""Plain threads over serial, GIL-free work: unlike OpenMP, they are safe under fork and joblib.

BLAS is held to one thread meanwhile. That avoids oversubscription, and makes results independent of the
number of threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy carries its own BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasHold:
    """BLAS limits are process-wide, so concurrent fits share one hold and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.before = threading.Lock(), 0, list[int]()

    def acquire(self) -> int:
        """Returns the number of threads that the caller had allowed BLAS."""
        with self.lock:
            if not self.holders:
                self.before = [library.get_num_threads() for library in _libraries()]
                self._set([1] * len(self.before))
            self.holders += 1
            return min(self.before, default=os.cpu_count() or 1)

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self._set(self.before)

    def after_fork(self) -> None:
        self.lock = threading.Lock()

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(_libraries(), counts, strict=True):
            library.set_num_threads(count)
            if hasattr(library, "clear_controlling_thread"):  # or only this thread could set limits again
                library.clear_controlling_thread()


_hold = _BlasHold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hold.after_fork)

_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)


@contextmanager
def threads(n_jobs: int | None = None) -> Iterator[None]:
    """Let ``run_all`` use ``n_jobs`` threads: by default as many as BLAS may, and -1 for every core."""
    if n_jobs is not None and (not hasattr(n_jobs, "__index__") or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a nonzero integer, but is {n_jobs!r}.")
    if _team.get() is not None:
        yield
        return
    count = _hold.acquire()
    try:
        if n_jobs is not None:
            count = n_jobs if n_jobs > 0 else max((os.cpu_count() or 1) + 1 + n_jobs, 1)
        with ThreadPoolExecutor(max(count - 1, 1)) as pool, _joined((pool, count)):
            yield
    finally:
        _hold.release()


@contextmanager
def _joined(team: tuple[ThreadPoolExecutor, int]) -> Iterator[None]:
    token = _team.set(team)
    try:
        yield
    finally:
        _team.reset(token)


class _StoppedError(Exception):
    """A sibling task failed, or the caller was interrupted."""


_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


def check_stop() -> None:
    """Long tasks call this often: Ctrl-C reaches only the main thread."""
    if (stop := _stop.get()) is not None and stop.is_set():
        raise _StoppedError


def interruptibly(task: Callable[[], Any], size: int) -> Any:
    """One GIL-free factorisation of this size. If it is long, Ctrl-C leaves it to finish on a thread of its own."""
    if size < 1500:
        return task()
    pool = ThreadPoolExecutor(1)
    result = pool.submit(task)
    pool.shutdown(wait=False)
    while not wait([result], timeout=0.05).done:
        check_stop()
    return result.result()


def run_all(task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """``[task(item) for item in items]`` on the current threads. Work nested in a task runs serially."""
    queue = deque(enumerate(items))
    results: list[Any] = [None] * len(queue)
    team = _team.get()
    if team is None or min(team[1], len(queue)) < 2:
        for position, item in queue:
            check_stop()
            results[position] = task(item)
        return results
    pool, stop = team[0], threading.Event()

    def work() -> None:
        token = _stop.set(stop)
        try:
            with _joined((pool, 1)):
                while not stop.is_set():
                    try:
                        position, item = queue.popleft()
                    except IndexError:
                        return
                    results[position] = task(item)
        except _StoppedError:
            pass
        except BaseException:
            stop.set()
            raise
        finally:
            _stop.reset(token)

    try:
        helpers = [pool.submit(work) for _ in range(min(team[1], len(queue)) - 1)]
        work()
        for helper in helpers:
            helper.result()
    finally:
        stop.set()
    return results
