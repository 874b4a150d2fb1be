"""Traces: the bounds closing in, and the gap against time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..model.arrays import EPS
from ..solution import Solution, Trace
from .style import BLUE, GREY, ORANGE, Axes, axes_or_new, finish, literal


def bounds(solution: Solution | Trace, ax: Axes = None, x: str = "iteration") -> Axes:
    """The primal bound falling and the dual bound rising to p*, against "iteration" or "seconds"."""
    frame = _frame(solution, x)
    ax = axes_or_new(ax)
    primal, dual = (frame[name].astype(float).replace([np.inf, -np.inf], np.nan) for name in ("primal", "dual"))
    ax.fill_between(frame[x], dual, primal, color=GREY, alpha=0.15, linewidth=0, label="duality gap")
    ax.plot(frame[x], primal, ".-", color=ORANGE, label=r"primal $p \geq p^*$")
    ax.plot(frame[x], dual, ".-", color=BLUE, label=r"dual $d \leq p^*$")
    # The first bounds can be far enough out to flatten all the rest.
    size, (low, high) = abs(primal.min()), ax.get_ylim()
    if size > 0:
        ax.set_ylim(max(low, min(primal.min() - 2 * size, dual.max() - size)), min(high, primal.min() + 4 * size))
    if frame[x].max() > 100 * frame[x].min() > 0:
        ax.set_xscale("log")
    ax.legend(frameon=False)
    return finish(ax, x, "objective")


def gap_against_time(
    solutions: Solution | Iterable[Solution] | Mapping[str, Solution], ax: Axes = None, x: str = "seconds"
) -> Axes:
    """Each traced solve's relative gap, named by its key or its solver. A gap below rounding is drawn at 2e-16."""
    if isinstance(solutions, Mapping):
        named = list(solutions.items())
    else:
        named = [(one.solver, one) for one in ([solutions] if isinstance(solutions, Solution) else solutions)]
    if not named:
        raise ValueError("There are no solutions to draw.")
    frames = [_frame(solution, x) for _, solution in named]
    ax = axes_or_new(ax)
    for (name, _), frame in zip(named, frames, strict=True):
        gap = np.maximum(frame.relative_gap.astype(float).abs(), EPS)
        ax.plot(frame[x], gap, ".-", markevery=1 + len(frame) // 40, label=literal(name))
    ax.set(xscale="log", yscale="log")
    ax.grid(alpha=0.25)
    # Named outright, since matplotlib leaves out a label that starts with an underscore.
    ax.legend(ax.lines[-len(named) :], [literal(name) for name, _ in named], frameon=False)
    return finish(ax, x, "relative duality gap")


def _frame(source: Solution | Trace, x: str) -> Any:
    trace = source.trace if isinstance(source, Solution) else source
    if not isinstance(trace, Trace) or not trace:
        raise ValueError("This plot needs a trace. Solve with trace=True.")
    if x not in ("iteration", "seconds"):
        raise ValueError(f'x must be "iteration" or "seconds", but is {x!r}.')
    return trace.to_frame()
