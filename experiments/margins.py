"""The perceptron, logistic regression and the SVM all separate two irises. Their margins differ."""

import matplotlib.pyplot as plt
import numpy as np
from command import run
from sklearn.datasets import load_iris
from sklearn.linear_model import Perceptron

import svmopt as so


def main(small):
    X, species = load_iris(return_X_y=True)  # Fisher's data: setosa against versicolor, by petal size
    X, y = X[:100, 2:] - X[:100, 2:].mean(axis=0), np.where(species[:100] == 1, 1, -1)
    perceptron = Perceptron(tol=None, random_state=0).fit(X, y)
    logistic, svm = so.SVM(so.Logistic(), C=1).solve(X, y), so.SVM(C=np.inf).solve(X, y)
    planes = {
        "Perceptron": (perceptron.coef_[0], perceptron.intercept_[0]),
        "Logistic regression": (logistic.w, logistic.b),
        "Hard-margin SVM": (svm.w, svm.b),
    }
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.3), layout="constrained", sharey=True)
    grid = np.stack(np.meshgrid(np.linspace(-2.2, 2.5, 50), np.linspace(-1.4, 1.6, 50)), axis=-1)
    for ax, (name, (w, b)) in zip(axes, planes.items(), strict=True):
        margin = np.min(y * (X @ w + b)) / np.linalg.norm(w)
        print(title := f"{name}: margin {margin:.4f} cm")
        distance = (grid @ w + b) / np.linalg.norm(w)
        ax.contourf(*grid.T, distance.T, [-margin, margin], colors="#99999944")
        ax.contour(*grid.T, distance.T, [0], colors="black")
        ax.scatter(*X.T, c=np.where(y > 0, "#0072b2", "#d55e00"), s=16)
        ax.set(title=title, xlabel="petal length, centred", aspect=1)
    axes[0].set_ylabel("petal width, centred")
    return figure


if __name__ == "__main__":
    run(main, __doc__)
