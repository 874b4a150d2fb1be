"""A one-class SVM looks for ten malignant tumours hidden among benign ones. It sees no labels.

nu bounds the share of rows left outside from above, and the share of support vectors from below.
"""

import numpy as np
import pandas as pd
from command import cancer, run
from sklearn.metrics import roc_auc_score

import svmopt as so


def main(small):
    X, y = cancer(150 if small else None)
    X = np.r_[X[y < 0][:10], X[y > 0]]
    hidden, rows = np.arange(len(X)) < 10, []
    svm, values = so.SVM(so.OneClass(nu=0.1), kernel=so.RBF(gamma=0.005)), [0.05, 0.1, 0.2]
    for nu, solution in zip(values, so.path(svm, X, None, "loss__nu", values), strict=True):
        outside = (solution.margin < 0) & ~solution.free  # a free row lies on the boundary
        shares = outside.mean(), len(solution.support) / len(X)
        rows.append((nu, *shares, outside[hidden].sum(), roc_auc_score(hidden, -solution.margin)))
    return pd.DataFrame(rows, columns=["nu", "outside", "support vectors", "found of 10", "AUC"])


if __name__ == "__main__":
    run(main, __doc__)
