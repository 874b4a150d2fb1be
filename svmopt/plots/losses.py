"""A loss beside its conjugate."""

import numpy as np

from ..canonical.curve import Curve
from ..model import trees
from ..model.losses import CLASSIFICATION, ScalarLoss
from .style import BLUE, GREY, ORANGE, Axes, axes_or_new, finish, literal

_POINTS = 401


def loss_and_conjugate(loss: ScalarLoss, ax: Axes = None, span: tuple[float, float] = (-3.0, 3.0)) -> Axes:
    """A margin or residual loss over ``span``, and its conjugate over the slopes met there.

    ``ax`` is a pair of axes. Shading marks where the conjugate is infinite, which is what bounds alpha.
    """
    import cvxpy as cp

    if not isinstance(loss, ScalarLoss) or trees.domain(loss.of(cp.Variable(2))):
        raise ValueError(f"{loss!r} is not a finite function of the margin or residual alone, so it has no such plot.")
    if ax is not None and np.size(ax) != 2:
        raise ValueError("ax must be a pair of axes, as from pyplot.subplots(1, 2).")
    left, right = ax = axes_or_new(ax, panels=2)
    x = np.linspace(*span, _POINTS)
    curve = Curve(loss.values, direction=-np.ones(_POINTS), weight=np.ones(_POINTS))
    slopes = curve.derivatives(x)[0]
    lowest, highest = (ends[0] for ends in curve.slope_range())
    u = np.linspace(max(slopes.min(), lowest), min(slopes.max(), highest), _POINTS)
    left.plot(x, loss.values(x), color=ORANGE, linewidth=2)
    right.plot(u, curve.conjugate(u, np.interp(u, slopes, x)), color=BLUE, linewidth=2)
    room = 0.3 * (np.ptp(u) or 1.0)
    for edge, end in ((lowest, u[0] - room), (highest, u[-1] + room)):
        if u[0] - room < edge < u[-1] + room:
            right.axvspan(edge, end, color=GREY, alpha=0.2, linewidth=0)
            right.text((edge + end) / 2, 0.5, r"$+\infty$", transform=right.get_xaxis_transform(), ha="center")
    right.set_xlim(u[0] - room, u[-1] + room)
    left.set_title(literal(repr(loss)))
    right.set_title("its conjugate")
    name, symbol = ("margin", "m") if loss.task == CLASSIFICATION else ("residual", "r")
    finish(left, f"{name} ${symbol}$", rf"$\ell({symbol})$")
    finish(right, rf"slope $u = {'-' * (symbol == 'm')}\alpha / C$", r"$\ell^*(u)$")
    return ax
