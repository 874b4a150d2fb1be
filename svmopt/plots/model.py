"""One solution: its boundary, and its multipliers against its margins."""

from typing import Any

import numpy as np

from ..model.arrays import Array, as_matrix, dense
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from ..solution import Solution
from .style import BLUE, GREY, INK, ORANGE, Axes, axes_or_new, finish, literal

_CASES: dict[str, dict[str, Any]] = {
    "zero": {"label": r"$\alpha = 0$", "marker": "o", "s": 14, "alpha": 0.6, "linewidths": 0},
    "bound": {"label": r"$\alpha$ at its bound", "marker": "X", "s": 46, "edgecolors": "white", "linewidths": 0.5},
    "free": {"label": r"$\alpha$ free", "marker": "o", "s": 58, "edgecolors": INK, "linewidths": 1.4},
}


def boundary(solution: Solution, X: Any, y: Any = None, ax: Axes = None, resolution: int = 200) -> Axes:
    """The boundary and margins over two features, or a regression over one, with the training rows by KKT case."""
    task, points = _task(solution), dense(as_matrix(X))
    shape = (len(solution.alpha), 1 if task == REGRESSION else 2)
    if solution.predictor.kernel.precomputed:
        raise ValueError("A precomputed kernel has no values between the rows. Use Kernel(function).")
    if solution.predictor.n_features != shape[1]:
        raise ValueError(
            f"boundary draws a {task} model of {shape[1]} feature(s), and this one has "
            f"{solution.predictor.n_features}. alpha_against_margin works with any number."
        )
    if points.shape != shape:
        raise ValueError(f"X must be the training rows, of shape {shape}, but has shape {points.shape}.")
    if task != NOVELTY and np.size(y) * (y is not None) != len(points):
        raise ValueError(f"y must hold the targets of the {len(points)} training rows.")
    ax = axes_or_new(ax)
    names = [literal(name) for name in solution.predictor.feature_names or ()] or ["$x_1$", "$x_2$"]
    if task == REGRESSION:
        _draw_regression(ax, solution, _span(points[:, 0], resolution))
        _draw_rows(ax, solution, points[:, 0], np.ravel(y), y)
        return finish(ax, names[0], "$y$")
    _draw_levels(ax, solution, *np.meshgrid(_span(points[:, 0], resolution), _span(points[:, 1], resolution)))
    _draw_rows(ax, solution, points[:, 0], points[:, 1], y)
    return finish(ax, *names)


def alpha_against_margin(solution: Solution, y: Any = None, ax: Axes = None) -> Axes:
    """Complementary slackness: at an optimum the rows lie on the graph of -C times the loss's slope.

    ``y`` colours the classes. A regression needs it, and is drawn against the residual.
    """
    task, values = _task(solution), np.asarray(solution.margin, float)
    if (y is not None or task == REGRESSION) and np.size(y) * (y is not None) != len(values):
        raise ValueError(f"y must hold the targets of the {len(values)} training rows.")
    ax = axes_or_new(ax)
    for level in {CLASSIFICATION: [_margin_level(solution)], NOVELTY: [0.0], REGRESSION: []}[task]:
        ax.axvline(level, color=GREY, linestyle="--", linewidth=1)
    values = np.ravel(y) - values if task == REGRESSION else values
    _draw_rows(ax, solution, values, np.asarray(solution.alpha, float), y)
    name = {CLASSIFICATION: r"margin $y\,f(x)$", NOVELTY: "$f(x)$", REGRESSION: "residual $y - f(x)$"}[task]
    return finish(ax, name, r"multiplier $\alpha$")


def _task(solution: Solution) -> str:
    if not isinstance(solution, Solution):
        raise ValueError(
            f"This plot takes a Solution, not a {type(solution).__name__}. Use svm.solve(X, y), or one of the "
            "solutions_ of a fitted SVMClassifier or SVMRegressor."
        )
    return solution.predictor.task


def _span(values: Array, resolution: int) -> Array:
    room = 0.12 * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - room, values.max() + room, resolution)


def _margin_level(solution: Solution) -> float:
    return float(solution.variables.get("rho", 1.0))


def _draw_levels(ax: Axes, solution: Solution, first: Array, second: Array) -> None:
    f = np.asarray(solution.decision_function(np.c_[first.ravel(), second.ravel()]), float).reshape(first.shape)
    level = max(_margin_level(solution), 0.0) if solution.predictor.task == CLASSIFICATION else 0.0
    far = 2 * max(np.abs(f).max(), level) + 1
    shades = {-far: ORANGE + "22", -level: ORANGE + "0c", 0.0: BLUE + "0c", level: BLUE + "22"}
    ax.contourf(first, second, f, [*shades, far], colors=list(shades.values()))
    for height in {-level, 0.0, level}:
        if f.min() < height < f.max():
            style = {"linestyles": "--", "linewidths": 0.9} if height else {"linewidths": 1.8}
            ax.contour(first, second, f, [height], colors=INK, **style)


def _draw_regression(ax: Axes, solution: Solution, x: Array) -> None:
    f = np.asarray(solution.decision_function(x[:, None]), float)
    declared = getattr(getattr(solution.svm, "loss", None), "epsilon", 0.0)
    if epsilon := float(solution.variables.get("epsilon", declared)):
        ax.fill_between(x, f - epsilon, f + epsilon, color=BLUE, alpha=0.13, linewidth=0)
    ax.plot(x, f, color=INK)


def _draw_rows(ax: Axes, solution: Solution, across: Array, up: Array, y: Any) -> None:
    """A row's marker shows its KKT case, and its colour its class."""
    from matplotlib.lines import Line2D

    colours, cases, keys = np.full(len(across), BLUE), solution.kkt_cases(), []
    if y is not None and solution.classes is not None:
        if not np.isin(solution.classes, y).all():
            raise ValueError(f"y must hold the labels that the model was fitted on, {solution.classes.tolist()}.")
        colours[np.ravel(y) == solution.classes[0]] = ORANGE
        for label, colour in zip(solution.classes, (ORANGE, BLUE), strict=True):
            keys.append(Line2D([], [], color=colour, marker="s", linestyle="", label=f"class {literal(label)}"))
    for case, style in _CASES.items():
        if len(rows := cases[case]):
            ax.scatter(across[rows], up[rows], c=colours[rows], zorder=3, **style)
            key = {"marker": style["marker"], "markersize": style["s"] ** 0.5, "mec": style.get("edgecolors", GREY)}
            keys.append(Line2D([], [], color=GREY, linestyle="", label=f"{style['label']} ({len(rows):,})", **key))
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.5, "ncols": 3}  # hides no row
    ax.legend(handles=keys, fontsize="small", frameon=False, handletextpad=0.1, columnspacing=0.8, **place)
