"""Stochastic subgradient descent on  |w|^2 / 2 + sum_k cost_k(t_k - x_k.w - b),  such as the hinge.

Step number T draws one of the n terms, with slope beta at its residual, and has length 1 / (T + T0):

    w <- w - (w - n beta x_k) / (T + T0)

The shrinking factors telescope, so w = v / (T + T0) where v sums the n beta x_k, and a step touches only the
row's nonzeros. Each term's average beta is the dual point. An iteration is one pass over the terms.
"""

import numpy as np
from scipy.sparse import csr_array

from ..canonical.box_qp import Point
from ..canonical.compiled import compiled
from ..canonical.instance import Instance
from ..model.arrays import Array
from ..verification.box import examine
from .method import Method
from .start import feasible_start

_DEFAULT_STEPS = 2e7


class SGD(Method):
    polishable = False
    resumable = False

    @staticmethod
    def objection(instance: Instance) -> str | None:
        qp = instance.qp
        if not instance.linear:
            return "it needs the linear kernel"
        if len(qp.hard):
            return "a hard margin has no subgradient, so it needs a finite C"
        if len(qp.curved) or qp.r.any():
            return "it needs a piecewise linear loss with no variable of its own, such as Hinge()"
        return None

    def __call__(self, start: Point) -> Point:
        qp, run, n = self.qp, self.run, len(self.qp.t)
        X, random = csr_array(qp.space.features[qp.point]), np.random.default_rng(0)
        length = float(qp.space.diagonal[qp.point].mean()) or 1.0
        pace = len(qp.r) * length / max(X.nnz / n, 1)  # b moves like the weight of one typical feature
        # T0 lets the first step move a decision value by about the size of the targets.
        clock = 1 + n * float((qp.hi - qp.lo).mean()) * length / (np.abs(qp.t).mean() or 1.0)
        v, b, beta = np.zeros(X.shape[1]), 0.0, np.zeros(n)
        means = [np.zeros(n), np.zeros(len(qp.r)), np.zeros(len(v))]
        passes, check = run.max_iter or int(np.clip(_DEFAULT_STEPS / n, 20, 2000)), 1

        def point() -> Point:
            return Point(feasible_start(qp, means[0]).beta, means[1].copy(), means[2].copy())

        while run.iterations < passes and not self.converged and not run.limit_reached:
            rows = X.indptr, X.indices, X.data
            b = _one_pass(*rows, qp.t, qp.lo, qp.hi, random.permutation(n), clock, pace, v, b, beta)
            clock, run.iterations = clock + n, run.iterations + 1
            for mean, latest in zip(means, (beta, b, v / clock), strict=True):
                mean += 4 / (run.iterations + 3) * (latest - mean)  # later passes count for more
            if run.iterations >= check:
                certificate, check = examine(qp, point(), run.tol).certificate, int(1.3 * check) + 1
                self.converged = certificate.ok
                run.report("sgd", certificate.relative_gap, point)
        return point()


@compiled
def _one_pass(
    starts: Array, columns: Array, entries: Array, t: Array, lo: Array, hi: Array, order: Array,
    clock: float, pace: float, v: Array, b: float, beta: Array,
) -> float:  # fmt: skip
    for k in order:
        residual = t[k] - b
        for i in range(starts[k], starts[k + 1]):
            residual -= entries[i] * v[columns[i]] / clock
        beta[k] = hi[k] if residual > 0 else lo[k]
        clock += 1
        for i in range(starts[k], starts[k + 1]):
            v[columns[i]] += len(t) * beta[k] * entries[i]
        b += pace * len(t) * beta[k] / clock
    return b
