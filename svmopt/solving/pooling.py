"""A tall conic problem, solved on the rows near a kink with the rest pooled, and certified on all rows."""

import math

import numpy as np

from ..formulations.forms import Forms
from ..formulations.pooled import NotPoolableError, PooledPrimal
from ..model.arrays import Array
from ..solvers.backends import solve_program
from .modelled import judge_conic
from .search import Search

_ROUNDS = 7


def solve_by_pooling(search: Search) -> None:
    """Leaves the search as it is where pooling does not apply, or does not pay."""
    instance, n = search.instance, search.instance.n
    few = max(n // 16, 8 * instance.data.X.shape[1], 300)
    if not instance.linear or 6 * few > n or math.isinf(instance.svm.C):
        return
    forms = Forms(instance)
    try:
        pooled = PooledPrimal(forms.primal)
    except NotPoolableError:
        return
    if pooled.pattern.max() > few / 10:
        return
    own, weights, centre = np.arange(n), instance.data.weights, None
    pool, sample = own, np.random.default_rng(0).random(n) < few / n
    for done in range(_ROUNDS):
        forms.program = pooled.program(pool, weights if done else weights * sample * n / few)
        result = solve_program(forms.program, 1, search.run, {})
        search.run.iterations += result.iterations
        if "Solved" not in result.status:
            return
        forms.program.unpack(result.x, result.z)
        pooled.share_multipliers()
        if done:  # the sample's problem is no relaxation, so it bounds nothing
            search.offer(judge_conic(search, forms, forms.primal.answer(), result.x, result.z), search.solver)
        if search.over:
            return
        centre = pooled.move_from(centre)
        near, slopes = _near_a_kink(pooled, pooled.primal.view.f.value, (1.5 + done / 2) * few / n)
        pool = np.where(near, own, n + np.unique(pooled.pattern + 1j * slopes, return_inverse=True)[1])
        if len(np.unique(pool)) > n / 2:
            return


def _near_a_kink(pooled: PooledPrimal, f: Array, share: float) -> tuple[Array, Array]:
    """About ``share`` of the rows: those where the loss bends nearby. Also every row's slope, rounded."""
    here, reach = pooled.losses(f), f.std() or 1.0
    for _ in range(30):
        left, right = (here - pooled.losses(f - reach)) / reach, (pooled.losses(f + reach) - here) / reach
        unit = np.abs(right[np.isfinite(right)]).max(initial=0) or 1.0
        near = ~(np.abs(right - left) <= 1e-8 * unit)
        if near.mean() <= share or reach < 1e-4 * f.std():
            break
        reach *= max(share / near.mean(), 0.3) * 0.95
    return near, np.where(near, np.inf, np.round(right, 6 - int(np.log10(unit)))).clip(-1e300, 1e300)
