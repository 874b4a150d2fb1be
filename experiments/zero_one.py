"""The 0/1 penalty on slack and the ramp loss, against the hinge, with some labels flipped. C = 1.

Only the hinge's optimum is certified. Each concave-convex step is a certified convex problem, but the last is
only a critical point of the ramp objective. The 0/1 bound is SCIP's own claim, which svmopt does not check.
"""

from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pandas as pd
from command import cancer, run

import svmopt as so


def ramp(X, y, hinge):
    """ramp(m) = pos(1 - m) - pos(-m). Replace the concave part by its tangent, solve, and repeat."""
    tangent = so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f)) + cp.multiply(v.data["wrong"] * v.y, v.f))
    solution, seen = hinge, []
    while (wrong := (solution.margin < 0).tolist()) not in seen:
        seen.append(wrong)
        solution = so.SVM(tangent).solve(X, y, data={"wrong": np.array(wrong, float)})
    return solution.w, solution.b, f"each of {len(seen)} convex steps, but no global optimum"


def zero_one(X, y, ceiling, seconds):
    """Pay 1 for each row with a margin below 1. ``ceiling`` is any model's objective, which bounds the big M."""
    w, b, excused = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), boolean=True)
    reach = np.sqrt(2 * ceiling) * np.linalg.norm(X, axis=1).max()  # |w.x| <= reach, so |b| <= 1 + reach will do
    constraints = [cp.multiply(y, X @ w + b) >= 1 - 2 * (1 + reach) * excused, cp.abs(b) <= 1 + reach]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(excused)), constraints)
    problem.solve(solver="SCIP", scip_params={"limits/time": seconds})
    scip = problem.solver_stats.extra_stats["model"]
    return w.value, b.value, f"nothing; SCIP says {scip.getStatus()}, with the bound {scip.getDualbound():.6g}"


def objectives(w, b, X, y):
    """The hinge, ramp and 0/1 objectives. Slack within the solvers' tolerance counts as none."""
    slack = np.maximum(1 - y * (X @ w + b), 0)
    return [w @ w / 2 + cost.sum() for cost in (slack, np.minimum(slack, 1), slack > 1e-4)]


def main(small):
    (features, labels), n = cancer(features=3), 24 if small else 60
    X, y = features[:n], np.where(np.arange(n) % 8 == 0, -labels[:n], labels[:n])
    hinge = so.SVM().solve(X, y, tol=1e-9)
    models = {"hinge": (hinge.w, hinge.b, "the global optimum"), "ramp": ramp(X, y, hinge)}
    if find_spec("pyscipopt"):
        models["0/1"] = zero_one(X, y, ceiling=min((y > 0).sum(), (y < 0).sum()), seconds=120)
    else:
        print('Skipping the 0/1 penalty: pyscipopt is not installed. It is the "mip" extra.')
    rows = [
        (name, *objectives(w, b, X, y), np.mean(labels[n:] * (features[n:] @ w + b) > 0), proof)
        for name, (w, b, proof) in models.items()
    ]
    return pd.DataFrame(rows, columns=["fitted for", "hinge", "ramp", "0/1", "test accuracy", "certified"])


if __name__ == "__main__":
    run(main, __doc__)
