"""Accuracy against fairness, and the price of the constraint |cov(sex, f)| <= bound.

The data is UCI Adult (Kohavi and Becker) as a1a, if SVMOPT_DATA holds it. Otherwise it is scikit-learn's diabetes
set (Efron et al.), where the label is an HDL level above the median.
"""

import matplotlib.pyplot as plt
import numpy as np
from command import from_data_folder, run
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import svmopt as so


def people(small):
    """The name, the features without sex, the labels, and sex."""
    for X, y in () if small else from_data_folder("a1a").values():
        return "Adult", np.delete(X, [71, 72], axis=1), y, X[:, 72]
    X = scale(load_diabetes().data)
    return "Diabetes", X[:, [0, 2, 3, 4, 5, 8, 9]], np.where(X[:, 6] > np.median(X[:, 6]), 1, -1), 1.0 * (X[:, 1] > 0)


def main(small):
    name, X, y, z = people(small)
    train, test = slice(0, None, 2), slice(1, None, 2)
    free = so.SVM(C=0.1).solve(X[train], y[train])
    unfair = abs(np.cov(z[train], free.decision_function(X[train]), bias=True)[0, 1])
    bounds = unfair * np.linspace(0.02, 1.1, 5 if small else 19)
    svm = so.SVM(C=0.1, constraints=[so.CovarianceFairness("z", bound=unfair)])
    path = so.path(svm, X[train], y[train], "constraints__0__bound", bounds, data={"z": z[train]})
    chosen = np.array([solution.predict(X[test]) > 0 for solution in path])
    disparity = np.abs(chosen[:, z[test] > 0].mean(axis=1) - chosen[:, z[test] == 0].mean(axis=1))

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    dots = left.scatter(disparity, (chosen == (y[test] > 0)).mean(axis=1), c=bounds)
    figure.colorbar(dots, label="bound")
    left.set(title=f"{name}, held-out half", xlabel="gap between the sexes' positive rates", ylabel="accuracy")
    so.plots.path(path, "constraints__0__bound", "multipliers", right).lines[0].set_label("multiplier")
    slopes = -np.diff([solution.objective for solution in path]) / np.diff(bounds)
    right.stairs(slopes, bounds, baseline=None, color="#d55e00", label="minus the measured slope of $p^*$")
    right.set(title="The constraint's price", xlabel="bound on |cov(sex, f)|", ylabel="price")
    right.legend(frameon=False)
    return figure


if __name__ == "__main__":
    run(main, __doc__)
