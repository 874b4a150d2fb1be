"""The true gaps at which other solvers stop under their default settings: hinge loss, linear kernel, C = 1.

LIBLINEAR penalises the intercept, so it is judged against its own objective.
"""

import warnings
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pandas as pd
from command import cancer, from_data_folder, run
from sklearn.svm import SVC, LinearSVC

import svmopt as so


def libsvm(X, y):
    model = SVC(kernel="linear").fit(X, y)
    return so.audit(model, X, y), "finished"


def intelex(X, y):
    from sklearnex.svm import SVC

    model, alpha = SVC(kernel="linear").fit(X, y), np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return so.certify(so.SVM(), X, y, alpha=alpha, b=model.intercept_[0]), "finished"


def liblinear(X, y):
    model = LinearSVC(loss="hinge", random_state=0).fit(X, y)
    return so.audit(model, X, y), "iteration limit" if model.n_iter_ >= model.max_iter else "converged"


def osqp(X, y):
    """The textbook dual, handed to cvxpy. The equality's multiplier is b."""
    alpha, signs = cp.Variable(len(y)), np.where(y == y.max(), 1.0, -1.0)
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(np.outer(signs, signs) * (X @ X.T))) / 2
    problem = cp.Problem(cp.Maximize(objective), [balance := signs @ alpha == 0, alpha >= 0, alpha <= 1])
    problem.solve(solver="OSQP")
    return so.certify(so.SVM(), X, y, alpha=alpha.value, b=balance.dual_value), problem.status


def svmopt(X, y):
    return so.SVM().solve(X, y).certificate, "certified"


def main(small):
    peers = {"scikit-learn SVC": libsvm, "intelex SVC": intelex, "LIBLINEAR": liblinear, "OSQP": osqp, "svmopt": svmopt}
    if not find_spec("sklearnex"):
        print('Skipping intelex, which is not installed: it is in the "bench" extra.')
        del peers["intelex SVC"]
    size = 60 if small else None
    data = {"cancer, standardised": cancer(size), "cancer, raw": cancer(size, scaled=False)}
    data |= {} if small else from_data_folder("heart_scale", "sonar", "diabetes")
    rows = []
    for name, (X, y) in data.items():
        for peer, fit in peers.items():
            with warnings.catch_warnings(action="ignore"):  # the table has each solver's own verdict
                proof, claim = fit(X, y)
            rows.append((name, peer, claim, proof.primal, proof.dual, proof.relative_gap))
    return pd.DataFrame(rows, columns=["data", "solver", "it says", "primal", "dual", "true gap"])


if __name__ == "__main__":
    run(main, __doc__)
