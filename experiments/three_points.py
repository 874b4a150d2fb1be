"""The three-point problem by hand: every KKT case, and the feasible regions of the primal and the dual."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
from command import run

import svmopt as so

X, y = np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]]), np.array([1.0, 1.0, -1.0])
Q = np.outer(y, y) * (X @ X.T)


def kkt_case(active):
    """Put the active rows on the margin and give the others alpha = 0. Then check what was not imposed."""
    rows, alpha = list(active), np.zeros(3)
    if len(set(y[rows])) < 2:
        return None, "y'alpha = 0 forces w = 0, which separates nothing"
    system = np.block([[Q[np.ix_(rows, rows)], y[rows, None]], [y[rows], np.zeros(1)]])
    *alpha[rows], b = np.linalg.solve(system, np.r_[np.ones(len(rows)), 0])
    margins = Q @ alpha + y * b
    if alpha.min() < -1e-12:
        return alpha, f"alpha_{alpha.argmin() + 1} < 0"
    if margins.min() < 1 - 1e-12:
        return alpha, f"row {margins.argmin() + 1} has margin {margins.min():.4g} < 1"
    return alpha, f"OPTIMAL, with w = {(alpha * y) @ X} and b = {b:g}"


def draw_primal(ax, w):
    """Some b fits exactly when w.(x+ - x-) >= 2 for every pair of opposite labels."""
    w1, w2 = np.meshgrid(*[np.linspace(-0.5, 1.5, 300)] * 2)
    room = np.min([d[0] * w1 + d[1] * w2 - 2 for d in X[:2] - X[2]], axis=0)
    ax.contourf(w1, w2, room, [0, np.inf], colors="#009e7333")
    levels = ax.contour(w1, w2, (w1**2 + w2**2) / 2, [0.05, 0.25, 0.5, 1], colors="grey", linewidths=0.8)
    ax.clabel(levels, manual=[(0, radius) for radius in (0.32, 0.71, 1, 1.41)])
    ax.locator_params(nbins=5)
    ax.plot(*w, "k*", markersize=13)
    ax.set(title="Primal: least $|w|^2/2$ in the feasible region", xlabel="$w_1$", ylabel="$w_2$", aspect=1)


def draw_dual(ax, alpha):
    """y'alpha = 0 gives alpha_3 = alpha_1 + alpha_2, which leaves the positive quadrant."""
    a1, a2 = np.meshgrid(*[np.linspace(-0.15, 0.5, 300)] * 2)
    a = np.stack([a1, a2, a1 + a2], axis=-1)
    ax.fill_between([0, 0.5], 0, 0.5, color="#009e7333", linewidth=0)
    value = a.sum(axis=-1) - (a @ Q * a).sum(axis=-1) / 2
    levels = ax.contour(a1, a2, value, [-1, 0, 0.15, 0.25], colors="grey", linewidths=0.8, linestyles="-")
    ax.clabel(levels, manual=[(0.3, 0.33), (0.2, 0.19), (0.2, 0.12), (0.4, -0.04)])
    ax.plot(*alpha[:2], "k*", markersize=13)
    ax.set(title="Dual: greatest value in the feasible region", xlabel=r"$\alpha_1$", ylabel=r"$\alpha_2$", aspect=1)


def main(small):
    print("1. minimise |w|^2/2 subject to y_i (w.x_i + b) >= 1, for (3,3) and (4,3) against (1,1)")
    print(f"2. Its dual: maximise sum(alpha) - alpha'Q alpha/2 with y'alpha = 0, alpha >= 0, and Q =\n{Q}")
    print("3. The KKT cases, by the rows on the margin:")
    for active in (rows for size in range(4) for rows in combinations(range(3), size)):
        alpha, verdict = kkt_case(active)
        print(f"   {[i + 1 for i in active]!s:<10}", "" if alpha is None else f"alpha = {alpha.round(4)}:", verdict)
    primal, dual = so.hard_margin_primal(X, y).solve(), so.lagrangian_dual(X, y, C=np.inf).solve("clarabel")
    print(f"4. svmopt: p* = {primal.objective:.6g}, d* = {dual.certificate.dual:.6g}, alpha = {dual.alpha.round(6)}")
    figure, axes = plt.subplots(1, 3, figsize=(13, 4.6), layout="constrained")
    axes[0].set(title="The widest band", aspect=1)
    so.plots.boundary(primal, X, y, axes[0])
    draw_primal(axes[1], primal.w)
    draw_dual(axes[2], dual.alpha)
    return figure


if __name__ == "__main__":
    run(main, __doc__)
