"""Seven variants from the literature, each a short declaration, each certified."""

import cvxpy as cp
import numpy as np
import pandas as pd
from command import cancer, run
from scipy.sparse.csgraph import laplacian
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import kneighbors_graph

import svmopt as so

KERNEL = so.RBF(gamma=0.02)


def svm_plus(X, y, gamma=1.0):
    """Vapnik and Vashist: slack is a function of privileged features, which only training sees."""

    def slack(v):
        return v.function("slack", so.RBF(gamma=0.1), v.data["privileged"])

    svm = so.SVM(
        loss=so.Loss(slack),
        kernel=KERNEL,
        constraints=[lambda v: cp.multiply(v.y, v.f) >= 1 - slack(v), lambda v: slack(v) >= 0],
        extra_cost=lambda v: gamma / 2 * cp.sum_squares(slack(v).w),
    )
    return svm.solve(X[:, :10], y, data={"privileged": X[:, 20:]})


def robust(X, y, radius=0.1):
    """Xu, Caramanis and Mannor: the worst hinge over a ball round each point in feature space."""
    worst = so.Loss(lambda v, radius: cp.pos(1 - cp.multiply(v.y, v.f) + radius * v.norm), radius=radius)
    return so.SVM(loss=worst, kernel=KERNEL).solve(X, y)


def universum(X, y, price=0.5, epsilon=0.1):
    """Weston et al.: points of neither class, here averages of one from each, should lie near the boundary."""
    pairs = min((y > 0).sum(), (y < 0).sum())
    neither = (X[y > 0][:pairs] + X[y < 0][:pairs]) / 2
    svm = so.SVM(kernel=KERNEL, extra_cost=lambda v: price * cp.sum(cp.pos(cp.abs(v.at(v.data["U"])) - epsilon)))
    return svm.solve(X, y, data={"U": neither})


def group_lasso(X, y):
    """Yuan and Lin's penalty: a measurement's mean, error and worst value enter or leave together."""
    groups = so.Penalty(lambda w: sum(cp.norm(w[j::10]) for j in range(10)))
    return so.SVM(penalty=groups, C=0.1).solve(X, y)


def dwd(X, y, C=10.0):
    """Marron, Todd and Ahn: minimise sum 1 / (m + xi) + C xi over |w| <= 1, where xi >= 0."""

    def reciprocal(v):
        xi = v.variable("xi", len(v.y), nonneg=True)
        return cp.inv_pos(cp.multiply(v.y, v.f) + xi) + C * xi

    svm = so.SVM(loss=so.Loss(reciprocal), penalty=None, constraints=[lambda v: v.norm <= 1])
    return svm.solve(X, y)


def laplacian_svm(X, y, smoothness=0.01):
    """Belkin, Niyogi and Sindhwani: a fifth of the rows have labels, and f is smooth along a graph of all."""
    graph = kneighbors_graph(X, n_neighbors=5)
    L = laplacian(graph.maximum(graph.T))
    svm = so.SVM(
        kernel=KERNEL, extra_cost=lambda v: smoothness * cp.quad_form(v.at(v.data["all"]), cp.psd_wrap(v.data["L"]))
    )
    return svm.solve(X[::5], y[::5], data={"all": X, "L": L})


def ranking(X, y):
    """Herbrich, Graepel and Obermayer: a hinge on f(better) - f(worse) for every pair. It learns an order only."""
    better, worse = (rows.ravel() for rows in np.meshgrid(np.flatnonzero(y > 0), np.flatnonzero(y < 0)))
    svm = so.SVM(loss=None, extra_cost=lambda v: 0.01 * cp.sum(cp.pos(1 - v.f[better] + v.f[worse])), intercept=False)
    return svm.solve(X, y)


VARIANTS = (svm_plus, robust, universum, group_lasso, dwd, laplacian_svm, ranking)


def main(small):
    X, y = cancer()
    n, rows = 40 if small else 150, []
    for variant in VARIANTS:
        solution = variant(X[:n], y[:n])
        proof, f = solution.certificate, solution.decision_function(X[n:, : solution.basis.shape[1]])
        rows.append((variant.__name__, proof.primal, proof.dual, proof.relative_gap, proof.ok, roc_auc_score(y[n:], f)))
    return pd.DataFrame(rows, columns=["variant", "primal", "dual", "relative gap", "certified", "test AUC"])


if __name__ == "__main__":
    run(main, __doc__)
