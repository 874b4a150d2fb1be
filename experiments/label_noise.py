"""Four losses under label noise. C is cross-validated on the noisy labels; accuracy is on clean held-out rows."""

from itertools import product

import numpy as np
import pandas as pd
from command import cancer, run
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler

import svmopt as so
from svmopt.estimators import SVMClassifier

LOSSES = so.Hinge(), so.SquaredHinge(), so.Pinball(tau=0.5), so.HuberHinge(width=0.5)


def main(small):
    X, y = cancer(100 if small else None, scaled=False)
    folds = StratifiedKFold(2 if small else 5, shuffle=True, random_state=0)
    grid, rows = {"svm__C": [0.1, 1] if small else [0.01, 0.1, 1, 10]}, []
    for noise, (train, test) in product([0, 0.3] if small else [0, 0.1, 0.2, 0.3], folds.split(X, y)):
        noisy = np.where(np.random.default_rng(0).random(len(y)) < noise, -y, y)
        Z = StandardScaler().fit(X[train]).transform(X)
        for loss in LOSSES:
            search = GridSearchCV(SVMClassifier(so.SVM(loss)), grid, cv=3, error_score="raise")
            rows.append((repr(loss), noise, search.fit(Z[train], noisy[train]).score(Z[test], y[test])))
    scores = pd.DataFrame(rows, columns=["loss", "noise", "accuracy"]).groupby(["loss", "noise"], sort=False).accuracy
    table = scores.agg(lambda x: f"{x.mean():.3f} +- {x.std():.3f}").unstack()
    return table.rename(columns="{:.0%} flipped".format).reset_index()


if __name__ == "__main__":
    run(main, __doc__)
