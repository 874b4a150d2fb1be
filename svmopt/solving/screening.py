"""The L1 penalty on many features: solved on the few that may matter, and certified on all.

A feature's weight is 0 at the optimum unless the multipliers pull on it as hard as the penalty holds it. So the
certificate of a narrower problem is that of the whole, once no feature outside it is pulled so hard.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..canonical.answer import DUST, Answer
from ..canonical.instance import Instance
from ..model.arrays import Array, is_sparse
from .search import Candidate, Search

_FIRST = 100  # features
_NEAR = 0.8  # of the penalty: a feature that is pulled this hard may soon matter
_FORGETFUL_ROUNDS = 6  # after these no feature leaves, so the rounds end


def solve_by_screening(search: Search, solve_narrow: Callable[[Instance], Search]) -> None:
    """Leaves the search unfinished if a narrower problem fails, or most features turn out to matter."""
    instance, warm = search.instance, search.options.warm_start
    X, weights, y = instance.data.X, instance.data.weights, instance.data.y
    pull = np.abs(instance.base_space.combine(weights * (y - np.average(y, weights=weights) * (np.ptp(y) > 0))))
    chosen = np.argsort(-pull, kind="stable")[:_FIRST]
    if warm is not None and warm.w is not None and len(warm.w) == X.shape[1]:
        chosen = np.union1d(chosen, np.flatnonzero(np.abs(warm.w) > DUST * np.abs(warm.w).max()))
    for done in range(X.shape[1]):
        chosen = np.sort(chosen)
        columns = X[:, chosen] if is_sparse(X) else X.take(chosen, axis=1)
        narrow = solve_narrow(Instance(instance.svm, replace(instance.data, X=columns, feature_names=None)))
        search.run.iterations += narrow.run.iterations
        if narrow.best is None:
            return
        pull = _pull(instance, narrow.best)
        kept = chosen[pull[chosen] > _NEAR] if done < _FORGETFUL_ROUNDS else chosen
        pull[chosen] = 0
        search.offer(_widened(narrow.best, chosen, X.shape[1], bounded=pull.max() <= 1), narrow.best.solver)
        if search.over or not narrow.ok:
            return
        new = np.argsort(-pull, kind="stable")[: max(_FIRST, len(kept))]
        chosen = np.r_[kept, new[pull[new] > _NEAR]]
        if len(chosen) > 0.7 * X.shape[1]:
            return


def _pull(instance: Instance, found: Candidate) -> Array:
    """An upper bound on |sum_i alpha_i y_i x_i| for each feature, over the penalty's weight."""
    assert instance.penalty is not None
    space, coef = instance.base_space, found.answer().alpha * instance.label_signs
    error = space.combination_error(coef)
    if found.point is None:  # a conic solver's multipliers have been cleared of dust
        error += space.magnitudes(np.zeros(len(error)), np.full(len(coef), DUST * np.abs(coef).max()))[1]
    return (np.abs(space.combine(coef)) + error) / instance.penalty[1]


def _widened(found: Candidate, chosen: Array, width: int, bounded: bool) -> Candidate:
    def answer() -> Answer:
        narrow, w = found.answer(), np.zeros(width)
        w[chosen] = narrow.w
        return replace(narrow, w=w)

    certificate = found.certificate if bounded else found.certificate.without_bound()
    return replace(found, certificate=certificate, answer=answer, point=None)
