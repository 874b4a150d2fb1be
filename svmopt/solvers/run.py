"""What a method may spend, and how it reports progress."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..canonical.box_qp import Point
from ..canonical.threads import check_stop


@dataclass
class Run:
    """``work`` counts estimated nanoseconds. Methods plan by it, not by the clock, so runs are repeatable."""

    tol: float
    max_iter: int | None = None
    time_limit: float | None = None
    memory: float = 2e9
    polish: bool = True
    observer: Callable[[str, Point, float], None] | None = None
    progress: Callable[[int, float], None] | None = None
    iterations: int = 0
    work: float = 0.0
    started: float = field(default_factory=time.perf_counter)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit - self.seconds

    def allowance(self, wanted: int) -> int:
        """As many of the ``wanted`` iterations as ``max_iter`` leaves."""
        return wanted if self.max_iter is None else min(wanted, self.max_iter - self.iterations)

    @property
    def limit_reached(self) -> str | None:
        """The user's limit that has been reached, if any."""
        check_stop()
        if self.allowance(1) <= 0:
            return f"max_iter={self.max_iter}"
        return f"time_limit={self.time_limit:g}" if self.seconds_left <= 0 else None

    def report(self, phase: str, estimated_gap: float, point: Callable[[], Point]) -> None:
        if self.progress is not None:
            self.progress(self.iterations, estimated_gap)
        if self.observer is not None:
            with self.paused() as seconds:
                self.observer(phase, point(), seconds)

    @contextmanager
    def paused(self, stopped: bool = True) -> Iterator[float]:
        """Leave the time spent inside off the clock. Gives the clock's reading."""
        seconds = self.seconds
        try:
            yield seconds
        finally:
            if stopped:
                self.started = time.perf_counter() - seconds
