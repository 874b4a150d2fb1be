"""Polishing: an active-set method that ends at the exact optimum, up to rounding.

It works on a patch of the free terms and the worst violators, densely, and then looks for more violators.
With explicit features w is updated apart from beta, whose sum may cancel to nothing.
"""

from typing import Any

import numpy as np

from ..canonical.box_qp import BoxQP, Point
from ..canonical.threads import check_stop
from ..model.arrays import EPS, Array, dense, is_sparse
from ..verification.repair import repair
from .face import Face, Patch, RayError
from .run import Run
from .start import feasible_start

_MOST_FREE = 7000  # a patch's matrices then take about 2 GB
_WIDEST_EXPLICIT = 600


def _factoring_work(qp: BoxQP, free: Any) -> float:
    if not _is_explicit(qp, free):
        return free**3 / 40 + 15 * free**2 + 2e5
    width = qp.space.features.shape[1] + qp.E.shape[1] + (free if len(qp.curved) else 0)
    return free * width * min(free, width) / 3 + max(free - width, 0) * (2e4 + free * width / 4) + 3e5


def polishing_work(qp: BoxQP, free: Any) -> float:
    """Rough nanoseconds to finish from a good point with so many free terms."""
    if free > _MOST_FREE:
        return np.inf
    sweep = qp.space.features.size if qp.space.features is not None else len(qp.t) * free * qp.space.cost
    return 3 * (_factoring_work(qp, free) + sweep)


def _is_explicit(qp: BoxQP, size: int) -> bool:
    features = qp.space.features
    if features is None:
        return False
    return features.shape[1] <= _WIDEST_EXPLICIT or (not is_sparse(features) and features.shape[1] * size**2 < 1e8)


def snap(qp: BoxQP, point: Point) -> Point:
    """Put on its bound each multiplier that is nearer to it than its residual is to zero."""
    beta = np.clip(point.beta, qp.lo, qp.hi)
    s = qp.shortfall(point.vector) - qp.offsets(point.u) - qp.d * beta
    lengths = qp.relative_lengths
    sizes = np.abs(beta * lengths)
    typical = np.minimum(qp.hi - qp.lo, (sizes @ sizes) / (sizes.sum() or 1) / lengths)
    reach = (np.abs(qp.t[: qp.losses]).mean() or np.abs(s).mean() or 1) * lengths
    pushed = beta + typical * s / reach
    snapped = np.where(pushed <= qp.lo, qp.lo, np.where(pushed >= qp.hi, qp.hi, beta))
    repaired = repair(qp, snapped)
    return point if repaired is None else Point(repaired, point.u, point.vector)


def polish(qp: BoxQP, start: Point, run: Run, budget: float, clearance: float = 3) -> Point:
    """Improve feasible multipliers until they are optimal or ``budget`` is spent. May raise RayError.

    ``clearance`` is by how many rounding errors it stays clear of a dear kink.
    """
    beta, u, vector = start.beta.copy(), start.u, start.vector
    free, deadline = qp.inside(beta), run.work + budget
    best, idle, settled = -np.inf, 0, False
    deadline = min(deadline, run.work + (100 + 20 * len(beta)) * _factoring_work(qp, min(len(beta), _MOST_FREE)))
    while run.work < deadline and run.seconds_left > 0 and np.count_nonzero(free) <= _MOST_FREE:
        vector = _synchronised(qp, beta, vector)
        s, noise = qp.shortfall(vector) - qp.d * beta, qp.rounding(vector, u) + EPS * qp.d * np.abs(beta)
        dual = beta @ (qp.t + s) / 2 + qp.constant
        # Where a rounding error on the dear side of a kink would spoil the gap, aim clear of it.
        dear = np.maximum(qp.hi - beta, beta - qp.lo) * noise > 0.01 * run.tol * abs(dual) / len(s)
        s += clearance * noise * qp.safe_side(beta) * dear
        excess = s - qp.offsets(u)
        wish = _wishes(excess, beta, qp.lo, qp.hi) - noise
        idle, best = 0 if dual > best + 1e-13 * abs(dual) else idle + 1, max(best, dual)
        if (settled and wish.max() <= 0) or idle > 3 or not np.isfinite(dual):
            break
        others = np.flatnonzero(~free & (qp.lo < qp.hi))
        if len(others) > (count := 200 + min(int(free.sum()), 1500)):
            ranks = (wish / qp.relative_lengths)[others]
            others = others[np.argpartition(ranks, -count)[-count:]]
        k = np.sort(np.concatenate([np.flatnonzero(free), others]))
        local_beta, local_free, patch = beta[k], free[k], _patch(qp, k)
        run.work += polishing_work(qp, np.count_nonzero(free)) / 6
        try:
            u, change, settled = _solve_patch(qp, patch, local_beta, local_free, s[k], noise[k], u, run, deadline)
        except RayError as found:
            raise RayError(np.bincount(k, found.ray, len(beta))) from None
        if qp.space.features is not None:
            vector = vector + (change if patch.explicit else qp.space.features[qp.point[k]].T @ (local_beta - beta[k]))
        beta[k], free[k] = local_beta, local_free
        if (repaired := repair(qp, beta)) is not None:
            beta = repaired
            free |= qp.inside(beta)
    return _centred(qp, Point(beta, u, qp.vector(beta) if qp.space.features is None else vector))


def find_ray(qp: BoxQP, run: Run, budget: float) -> Array | None:
    """A direction that may prove the hard terms contradictory: seek the shortest w that satisfies them."""
    hard = qp.constraints_only()
    try:
        polish(hard, feasible_start(hard), run, budget)
    except RayError as found:
        return np.bincount(qp.hard, found.ray, len(qp.t))
    return None


def _synchronised(qp: BoxQP, beta: Array, vector: Array) -> Array:
    """beta's vector, but with the given entries wherever they agree with it to its rounding."""
    coef = qp.coefficients(beta)
    if qp.space.features is None:
        return coef
    combined = qp.space.combine(coef)
    return np.where(np.abs(combined - vector) <= qp.space.combination_error(coef), vector, combined)  # type: ignore[attr-defined]


def _wishes(excess: Array, beta: Array, lo: Array, hi: Array) -> Array:
    """The dual's slope as each term moves into its box; negative if it presses against a bound."""
    return np.maximum(np.where(beta < hi, excess, -np.inf), np.where(beta > lo, -excess, -np.inf))


def _patch(qp: BoxQP, k: Array) -> Patch:
    points, explicit = qp.point[k], _is_explicit(qp, len(k))
    rows = dense(qp.space.features[points]) if explicit else qp.space.block(points, points)
    return Patch(rows, explicit, qp.E[k], qp.d[k], qp.lo[k], qp.hi[k])


def _solve_patch(
    qp: BoxQP, patch: Patch, beta: Array, free: Array, s: Array, noise: Array, u: Array, run: Run, deadline: float
) -> tuple[Array, Array, bool]:
    """Optimise ``beta`` and ``free`` in place. Returns u, the change in w, and whether it finished."""
    change, seen, batch = np.zeros(patch.rows.shape[1]), set(), len(beta)
    sizes = np.abs(patch.rows)
    for _ in range(5 * len(beta) + 30):
        if run.work > deadline or run.seconds_left <= 0:
            break
        before, count = beta.copy(), np.count_nonzero(free)
        face = Face(patch, np.flatnonzero(free))
        run.work += _factoring_work(qp, count)
        check_stop()
        if face.slide(beta, free, s, noise):
            face = Face(patch, np.flatnonzero(free))
        count = np.count_nonzero(free)
        step = face.climb(beta, free, s)
        run.work += (count - np.count_nonzero(free)) * (4e4 + len(face.R) ** 2)
        if step is None:
            step = beta - before
        change += step
        s -= patch.rows @ step + patch.d * (beta - before)
        noise = noise + EPS * (sizes @ np.abs(step))
        if not free[face.reference].all():
            continue
        if len(face.reference):
            E = patch.E[face.reference]
            unit = np.maximum(np.abs(patch.E).max(axis=0), 1e-300)
            u = u + np.linalg.lstsq(E / unit, s[face.reference] - E @ u)[0] / unit
        wish = _wishes(s - patch.E @ u, beta, patch.lo, patch.hi) - noise - noise[face.reference].sum() / 2
        entering = np.flatnonzero((wish > 0) & ~free)
        if not len(entering) and count == np.count_nonzero(free):
            return u, change, True
        if (state := (free.tobytes(), (beta == patch.hi).tobytes(), batch)) in seen:
            if batch == 1:
                return u, change, True
            batch = 1  # a cycle: one term at a time is slow and safe
        seen.add(state)
        free[entering[np.argsort(-wish[entering])[: min(batch, 8 + len(face.basic) // 12)]]] = True
    return u, change, False


def _centred(qp: BoxQP, point: Point) -> Point:
    """Where no term is free the intercept is an interval: take its middle, whichever solver came first."""
    label, rows = qp.groups
    beta = point.beta
    if not len(rows) or len(rows) != len(point.u) or qp.E[label < 0].any():
        return point
    slack = 4 * EPS * len(beta) ** 0.5 * np.abs(beta).max()
    slack = np.minimum(slack, 1e-9 * (qp.hi - qp.lo))
    rises, falls, levels, s = beta < qp.hi - slack, beta > qp.lo + slack, rows @ point.u, None
    for group in range(len(rows)):
        members = label == group
        if not (members & rises & falls).any() and (members & rises).any() and (members & falls).any():
            s = qp.shortfall(point.vector) - qp.d * beta if s is None else s
            top, bottom = s[members & rises].max(), s[members & falls].min()
            levels[group] = (top + bottom) / 2 if top < bottom else levels[group]
    return point if s is None else Point(beta, qp.group_inverse @ levels, point.vector)
