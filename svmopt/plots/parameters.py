"""Results along one parameter, and over a grid of two."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..solution import Solution
from .style import Axes, axes_or_new, finish, literal

_QUANTITIES: dict[str, Callable[[Solution], Any]] = {
    "w": lambda solution: solution.w,
    "alpha": lambda solution: solution.alpha,
    "objective": lambda solution: solution.objective,
    "support_vectors": lambda solution: len(solution.support),
    "multipliers": lambda solution: np.hstack([[], *map(np.ravel, solution.multipliers)]),
}
_MOST_NAMED = 10  # the colours repeat after this


def path(
    solutions: Sequence[Solution], parameter: str = "C", show: str | Callable[[Solution], Any] | None = None,
    ax: Axes = None,
) -> Axes:  # fmt: skip
    """A quantity along ``svmopt.path``: by default w, or alpha if the kernel is not linear.

    ``show`` is "w", "alpha", "objective", "support_vectors", "multipliers", or a function of a solution.
    """
    if not solutions:
        raise ValueError("There are no solutions to draw.")
    values = [solution.svm.nested_parameters().get(parameter) for solution in solutions]
    if any(value is None for value in values):
        known = ", ".join(solutions[0].svm.nested_parameters())
        raise ValueError(f"The solutions have no parameter {parameter!r}. Their parameters: {known}.")
    show = show or ("alpha" if solutions[0].w is None else "w")
    if not callable(show) and show not in _QUANTITIES:
        raise ValueError(f"show must be a function or one of {', '.join(_QUANTITIES)}, but is {show!r}.")
    rows = [(show if callable(show) else _QUANTITIES[show])(solution) for solution in solutions]
    if any(row is None or not np.size(row) for row in rows):
        raise ValueError(f"These solutions have no {show}.")
    heights, ax = np.array([np.ravel(row) for row in rows], float), axes_or_new(ax)
    style = {"marker": "."} if heights.shape[1] <= _MOST_NAMED else {"linewidth": 0.8, "alpha": 0.7}
    if all(isinstance(value, numbers.Real) for value in values) and np.isfinite(values).all():
        order = np.argsort(values)
        lines = ax.plot(np.take(values, order), heights[order], **style)
        ax.set_xscale("log" if max(values) >= 100 * min(values) > 0 else "linear")
    else:
        lines = ax.plot(heights, **style)
        ax.set_xticks(range(len(values)), [_tick(value) for value in values])
    if show == "w" and len(lines) <= _MOST_NAMED:
        names = [literal(name) for name in solutions[0].predictor.feature_names or ()]
        ax.legend(lines, names or [f"w[{j}]" for j in range(len(lines))], frameon=False, fontsize="small")
    return finish(ax, literal(parameter), (show if isinstance(show, str) else show.__name__).replace("<lambda>", ""))


def cv_grid(results: Any, x: str | None = None, y: str | None = None, ax: Axes = None) -> Axes:
    """The mean cross-validated score over two parameters, with the best cell outlined.

    ``results`` is a fitted GridSearchCV, its ``cv_results_``, or a study's table. A cell with a failed fold is blank.
    """
    table, varying = _scores(results)
    names = [name for name in varying if name not in (x, y)]
    x = x or (names.pop(0) if names else None)
    y = y or (names.pop(0) if names else None)
    if x not in table or y not in table or x == y or names:
        raise ValueError(
            f"The grid needs x and y to be the only two settings that vary, but these vary: "
            f"{', '.join(varying) or 'none'}. Select the rows of one grid first."
        )
    grid = table.groupby([y, x])["score"].agg(lambda scores: scores.mean(skipna=False)).unstack()
    scores = grid.to_numpy(float)
    if np.isnan(scores).all():
        raise ValueError("Every cell of the grid has a failed fold.")
    ax = axes_or_new(ax)
    image = ax.imshow(scores, origin="lower", aspect="auto", cmap="viridis")
    ax.figure.colorbar(image, ax=ax, label="mean score")
    ax.set_xticks(range(grid.shape[1]), [_tick(value) for value in grid.columns])
    ax.set_yticks(range(grid.shape[0]), [_tick(value) for value in grid.index])
    for row, column in np.argwhere(np.isfinite(scores)) if max(scores.shape) <= 9 else ():
        colour = "black" if image.norm(scores[row, column]) > 0.6 else "white"
        ax.text(column, row, f"{scores[row, column]:.3f}", ha="center", va="center", color=colour, fontsize="small")
    best = np.unravel_index(np.nanargmax(scores), scores.shape)
    ax.bar(best[1], 1, 1, best[0] - 0.5, fill=False, edgecolor="red", linewidth=2, clip_on=False, zorder=3)
    return finish(ax, literal(x), literal(y))


def _scores(results: Any) -> tuple[Any, list[str]]:
    """A table with a ``score`` column, and the names of the settings that vary in it."""
    import pandas as pd

    table = pd.DataFrame(getattr(results, "cv_results_", results))
    if "mean_test_score" in table:
        table = pd.DataFrame(list(table["params"])).assign(score=table["mean_test_score"].to_numpy())
    if "score" not in table:
        raise ValueError("results must be a fitted GridSearchCV with one metric, its cv_results_, or a study's table.")
    # In a study's table the settings come before the fold.
    settings = table.columns[: table.columns.get_loc("fold" if "fold" in table else "score")]
    unordered = [name for name in settings if table[name].dtype == object]
    table = table.assign(**{name: table[name].map(_tick) for name in unordered})
    return table, [name for name in settings if table[name].nunique() > 1]


def _tick(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else literal(value)
