"""One solve three ways: the model, its KKT conditions, and the bounds that prove it optimal."""

import matplotlib.pyplot as plt
from command import run
from sklearn.datasets import make_moons

import svmopt as so


def main(small):
    X, y = make_moons(60 if small else 240, noise=0.2, random_state=3)
    solution = so.SVM(kernel=so.RBF(gamma=1.0), C=10).solve(X, y, solver="smo", trace=True)
    proof = solution.certificate

    figure, axes = plt.subplots(1, 3, figsize=(13, 4.2), width_ratios=[1.45, 1, 1], layout="constrained")
    keys = so.plots.boundary(solution, X, y, axes[0], resolution=300).get_legend()
    figure.legend(handles=keys.legend_handles, loc="outside lower center", ncols=5, frameon=False, fontsize="large")
    keys.remove()
    so.plots.alpha_against_margin(solution, y, axes[1]).get_legend().remove()
    so.plots.bounds(solution, axes[2]).set_xlabel("SMO iteration")
    axes[2].annotate(
        f"$p^* = d^* = {proof.primal:.3f}$\nrelative gap {proof.relative_gap:.0e}",
        (solution.iterations, proof.primal), xytext=(0, 42), textcoords="offset points", ha="right",
        arrowprops={"arrowstyle": "->", "relpos": (1, 0)},
    )  # fmt: skip
    for ax, title in zip(axes, ("The model", "Its KKT conditions", "The proof of optimality"), strict=True):
        ax.set_title(title, loc="left", fontweight="bold")
    return figure


if __name__ == "__main__":
    run(main, __doc__)
