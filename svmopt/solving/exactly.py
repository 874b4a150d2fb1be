"""Running the exact solver, and certifying its point in the same arithmetic."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ..canonical.answer import Answer, to_point
from ..canonical.rational_qp import RationalQP
from ..errors import NotCertifiedError, UnboundedError
from ..model.arrays import Array, rational
from ..solution import TracePoint
from ..solvers.exact import EndlessError, Pivoting
from ..verification.certificate import KKT, Certificate, ratio, scale
from ..verification.witness import infeasibility_error, is_ray
from .search import Candidate, Search

ROUNDED = "the kernel is its float64 Gram matrix, taken as exact and as positive semidefinite"


def solve_exactly(search: Search) -> None:
    instance, run = search.instance, search.run
    qp = RationalQP(instance)
    method = Pivoting(qp.Q, qp.t, qp.lo, qp.hi, qp.E, _feasible(qp))
    try:
        for _ in method.pivots():
            if run.limit_reached:
                break
            if search.options.trace:
                _trace(search, _certificate(search, qp, method))
            run.iterations += 1
        else:
            _centre_intercept(qp, method)
    except EndlessError as found:
        ray = found.ray.astype(float)
        if qp.rounded and not is_ray(instance, ray):
            raise NotCertifiedError(
                "The Gram matrix, rounded to float64, is singular or indefinite, so exact arithmetic finds no "
                'optimum on it. Use a finite C, or solver="auto".'
            ) from None
        raise infeasibility_error(instance, ray) from None
    certificate = _certificate(search, qp, method)
    if search.options.trace:
        _trace(search, certificate)
    answer, fractions = _answer(qp, method.beta, method.u)
    point = to_point(instance, answer)
    search.best = Candidate(certificate, lambda: answer, point, search.solver, search.form, fractions=fractions)


def _feasible(qp: RationalQP) -> Array:
    """Phase one: the same pivots, on the least of |E'beta - r|^2 over the box."""
    beta = np.clip(rational(np.zeros(len(qp.t))), qp.lo, qp.hi)
    if (beta @ qp.E != qp.r).any():
        method = Pivoting(qp.E @ qp.E.T, qp.E @ qp.r, qp.lo, qp.hi, qp.E[:, :0], beta)
        list(method.pivots())
        beta = method.beta
    if (beta @ qp.E != qp.r).any():
        raise UnboundedError("In exact arithmetic the objective is unbounded below. If nu is at its limit, lower it.")
    return beta


def _centre_intercept(qp: RationalQP, method: Pivoting) -> None:
    """With no free term b is an interval, and pivoting stops at one end. Other solvers give the middle."""
    if qp.instance.free_names == ["b"]:
        floors, ceilings = method.s[method.beta < qp.hi], method.s[method.beta > qp.lo]
        if len(floors) and len(ceilings):
            method.u += (floors.max() + ceilings.min()) / 2 / method.scale


def _certificate(search: Search, qp: RationalQP, method: Pivoting) -> Certificate:
    with search.run.paused(search.options.trace):
        primal, dual, violation = qp.bounds(method.beta, method.u)
    gap, tol = primal - dual, search.options.tol
    relative = ratio(gap, scale(primal, dual))
    # w is beta's own and beta is feasible, so the whole gap is complementarity.
    kkt = KKT(0.0, float(violation), 0.0, relative)
    return Certificate(kkt.worst <= tol, primal, dual, gap, relative, kkt, tol, (ROUNDED,) * qp.rounded)


def _trace(search: Search, certificate: Certificate) -> None:
    primal, dual = (
        math.nextafter(x, way) for x, way in ((certificate.primal, math.inf), (certificate.dual, -math.inf))
    )
    search.trace.append(
        TracePoint(search.run.iterations, search.run.seconds, primal, dual, certificate.relative_gap, "exact")
    )


def _answer(qp: RationalQP, beta: Array, u: Array) -> tuple[Answer, dict[str, Any]]:
    """The point rounded to floats, which predict, and the fields that stay fractions."""
    instance, loss = qp.instance, qp.instance.svm.loss
    coef = rational(np.zeros(instance.n))
    np.add.at(coef, qp.point, beta)
    free = dict(zip(instance.free_names, u, strict=True))
    b = free.pop("b", Fraction(0))
    w = coef[instance.rows] @ qp.features if instance.linear else None
    centred = b - rational(instance.shift) + (0 if instance.centre is None else rational(instance.centre) @ w)
    vector = (coef if w is None else w).astype(float)
    alpha = coef * rational(instance.label_signs)
    answer = Answer(
        alpha.astype(float), float(centred), None if w is None else vector, vector if w is None else None,
        instance.base_space.values(vector) + float(centred) + instance.shift, [],
        {name: float(x) for name, x in free.items()},
        np.bincount(qp.point, (beta > qp.lo) & (beta < qp.hi), instance.n) > 0,
    )  # fmt: skip
    fractions = {"alpha": alpha, "w": w}
    if not loss.measures_distance:  # whose radius is a square root
        fractions |= {"b": b, "variables": loss.named_variables(free | {"b": b}, math.nan)}
    return answer, fractions
