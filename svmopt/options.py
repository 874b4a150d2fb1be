"""The options of a solve."""

import numbers
from dataclasses import dataclass
from typing import Any

from .model.value import check_number
from .solution import Solution


@dataclass(frozen=True)
class Options:
    solver: str = "auto"
    tol: float = 1e-6
    warm_start: Solution | None = None
    max_iter: int | None = None
    time_limit: float | None = None
    polish: bool = True
    strict: bool = True
    trace: bool = False
    n_jobs: int | None = None
    memory: float = 2e9  # bytes, for kernel rows
    progress: Any = None  # called with (iterations, estimated relative gap)
    solver_options: dict[str, Any] | None = None  # for a cvxpy solver, in its own words
    allow_indefinite: bool = False  # seek a stationary point of a problem that is not convex

    def __post_init__(self) -> None:
        if not isinstance(self.solver, str):
            raise ValueError(f'solver must be a name such as "auto" or "osqp", but is {self.solver!r}.')
        object.__setattr__(self, "solver", self.solver.lower())
        check_number("tol", self.tol, 0, 1)
        check_number("memory", self.memory, 0)
        if self.max_iter is not None and not (isinstance(self.max_iter, numbers.Integral) and self.max_iter > 0):
            raise ValueError(f"max_iter must be a positive integer or None, but is {self.max_iter!r}.")
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, 0, closed="(]")
        if self.warm_start is not None and not isinstance(self.warm_start, Solution):
            raise ValueError(f"warm_start must be an earlier Solution, not a {type(self.warm_start).__name__}.")
