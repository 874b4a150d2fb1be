"""Weak duality at a point stopped early, and strong duality at the optimum, by form, solver, C and kernel."""

from itertools import product

import pandas as pd
from command import cancer, run

import svmopt as so

KERNELS = {"linear": so.Linear(), "quadratic": so.Polynomial(2, gamma=0.1), "rbf": so.RBF(gamma=0.1)}


def main(small):
    X, y = cancer(40 if small else 200, features=10)
    rows = []
    for (name, kernel), C in product(KERNELS.items(), [1.0] if small else [0.01, 1.0, 100.0]):
        svm = so.SVM(C=C, kernel=kernel)
        for row in so.cross_check(svm, X, y).rows:
            if row.solution is None:
                print(f"{name}, C={C:g}, {row.form} by {row.solver}: {row.error}")
                continue
            form = svm.primal(X, y) if row.form == "primal" else svm.dual(X, y)
            early, last = form.solve(row.solver, max_iter=4, strict=False, polish=False), row.solution.certificate
            bounds = early.certificate.dual, last.dual, last.primal, early.certificate.primal
            rows.append((name, C, row.form, row.solver, *bounds, last.relative_gap, last.ok))
    columns = ["kernel", "C", "form", "solver", "d early", "d*", "p*", "p early", "relative gap", "certified"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    run(main, __doc__)
