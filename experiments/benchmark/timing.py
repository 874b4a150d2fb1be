"""One measurement, in a forked process so that it can be stopped and its memory read. Linux only."""

import ctypes
import multiprocessing
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Run:
    """``prepare`` loads libraries and compiled code, and returns the call to time."""

    prepare: Callable
    gap: Callable = lambda result: None


@dataclass(frozen=True)
class Result:
    seconds: float
    finished: bool = False
    megabytes: float = 0.0
    gap: float | None = None
    error: str = ""

    def __str__(self):
        if not self.finished:
            return self.error or f"> {self.seconds:.3g}"
        return f"{self.seconds:.3g}, {self.megabytes:.0f}" + ("" if self.gap is None else f", {self.gap:.0e}")


def _child(run, pipe):
    try:
        call = run.prepare()
        ctypes.CDLL(None).malloc_trim(0)  # or freed pages would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, times = psutil.Process().memory_info().rss, []
        pipe.send(None)
        while sum(times) < 1.5:
            started = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - started)
            if len(times) == 1:
                peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
                pipe.send(None)
        pipe.send(Result(min(times), True, max(peak - before, 0) / 1e6, run.gap(result)))
    except Exception as error:
        pipe.send(Result(float("inf"), error=f"failed ({type(error).__name__})"))


def measure(run, limit):
    """The least time of the repeats that fit in 1.5 s, and the peak memory that the first one added."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_child, args=(run, theirs))
    process.start()
    theirs.close()
    try:
        message = ours.recv()
        if message is None and not ours.poll(limit + 0.2):
            return Result(limit)
        while message is None:
            message = ours.recv()
        return message
    except EOFError:
        return Result(float("inf"), error="crashed")
    finally:
        process.kill()
        process.join()
