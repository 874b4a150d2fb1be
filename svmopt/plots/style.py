"""What the plots share. matplotlib loads on the first call, so the report works without it."""

from typing import Any

Axes = Any
BLUE, ORANGE, INK, GREY = "#0072b2", "#d55e00", "#222222", "#999999"  # told apart with colour blindness too


def axes_or_new(ax: Axes, panels: int = 1) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError('Plots need matplotlib: install the "plots" extra of svmopt.') from error
    return pyplot.subplots(1, panels, figsize=(2 + 4 * panels, 4.4), layout="constrained")[1]


def literal(name: Any) -> str:
    """A user's name or number as a label: matplotlib would read $...$ as a formula."""
    return (f"{name:.6g}" if isinstance(name, float) else str(name)).replace("$", r"\$")


def finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
