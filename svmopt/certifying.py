"""The certificate of someone else's answer."""

import time
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from .assembly import has_constant_diagonal
from .canonical.answer import Answer, to_point
from .canonical.box_qp import Point
from .canonical.data import row_numbers, validate
from .canonical.instance import Instance
from .canonical.threads import threads
from .model.arrays import Array, as_floats
from .options import Options
from .solving.driver import search_for_optimum
from .solving.search import Search
from .svm import SVM
from .verification.box import examine
from .verification.certificate import Certificate, ratio
from .verification.mercer import require_psd

_OWN_DUAL = "the dual bound comes from svmopt's own solve, not from the given multipliers"


def certify(
    svm: SVM, X: Any, y: Any = None, alpha: Any = None, b: float | None = None, w: Any = None, coef: Any = None,
    multipliers: Any = None, variables: dict[str, Any] | None = None, sample_weight: Any = None,
    data: Any = None, tol: float = 1e-6,
) -> Certificate:  # fmt: skip
    """True bounds and KKT residuals of a point, as it stands.

    The model is ``w``, or ``coef`` with one entry a row of X, or else the one that ``alpha`` implies. A
    missing ``b``, rho or epsilon takes its best value. Without ``alpha``, svmopt solves for the dual bound.
    """
    options, instance = (Options(tol=tol, strict=False), Instance(svm, validate(svm, X, y, sample_weight, data)))
    if alpha is None and w is None and coef is None:
        raise ValueError("certify needs a point: give alpha, w or coef.")
    with threads():
        assumptions = require_psd(instance)
        answer, known = _given(instance, alpha, b, w, coef, multipliers, variables or {})
        if instance.obstacle is not None:
            return _against_conic_dual(instance, answer, "b" in known, options).assuming(_OWN_DUAL, *assumptions)
        point = _completed(instance, answer, known)
        if alpha is None:
            best = search_for_optimum(instance, options, time.perf_counter()).best
            assert best is not None and best.point is not None
            point, assumptions = replace(point, beta=best.point.beta), (_OWN_DUAL, *assumptions)
        certificate = examine(instance.qp, point, tol, keep_model=True).certificate
        return _with_weightless_rows(certificate, instance, answer.alpha).assuming(*assumptions)


def _with_weightless_rows(certificate: Certificate, instance: Instance, alpha: Array) -> Certificate:
    """A row of weight 0 is no part of the problem, so all of its alpha is outside the box."""
    stray = ratio(np.abs(alpha[instance.data.weights == 0]).sum(), np.abs(alpha).max())
    if stray <= certificate.kkt.dual_feasibility:
        return certificate
    kkt = replace(certificate.kkt, dual_feasibility=stray)
    return replace(certificate, ok=certificate.ok and stray <= certificate.tol, kkt=kkt)


def _given(
    instance: Instance, alpha: Any, b: Any, w: Any, coef: Any, multipliers: Any, variables: dict[str, Any]
) -> tuple[Answer, set[str]]:
    """The caller's point with its b as given, and the names of the free variables that it sets."""
    svm, n = instance.svm, instance.n
    alpha = np.zeros(n) if alpha is None else row_numbers(alpha, "alpha", n)
    if w is not None:
        coef = None
    elif coef is not None:
        coef = as_floats(coef, "coef").ravel()
        if len(coef) != n and len(coef) == np.count_nonzero(alpha):  # one a support vector, as in a Solution
            coef = np.bincount(np.flatnonzero(alpha), coef, n)
        coef = row_numbers(coef, "coef", n) / (2 if svm.loss.measures_distance else 1)
    if w is not None:
        if not instance.linear:
            raise ValueError(f"w needs the linear kernel. With {svm.kernel!r}, give coef or alpha.")
        w = as_floats(w, "w").ravel()
        if w.shape != instance.data.X.shape[1:] or not np.isfinite(w).all():
            raise ValueError(f"w must hold {instance.data.X.shape[1]} finite numbers, one a feature.")
    elif instance.linear and coef is not None:
        w = coef @ instance.data.X
    elif instance.w_is_free or (instance.obstacle is not None and coef is None):
        raise ValueError("Here alpha does not determine the model. Give w or coef too.")
    if b is not None and not np.isfinite(b := float(np.ravel(b)[0])):
        raise ValueError(f"b must be finite, but is {b}.")
    if b and not svm.has_intercept:
        raise ValueError(f"b is {b:g}, but the declaration has intercept=False.")
    if b is not None and svm.loss.measures_distance:
        diagonal = instance.base_space.diagonal
        b = (b + has_constant_diagonal(svm.kernel, diagonal) * diagonal[0]) / 2
    named = dict.fromkeys(instance.free_names if instance.obstacle is None else (), 0.0) | variables
    named.pop("b", None)
    coef = None if coef is None or instance.linear else np.r_[coef, np.zeros(instance.base_space.size - n)]
    answer = Answer(alpha, b or 0.0, w, coef, None, _prices(instance, multipliers), named)
    return answer, {*variables, *(["b"] if b is not None else [])}


def _prices(instance: Instance, multipliers: Any) -> list[list[Array]] | None:
    if multipliers is None or not (instance.svm.constraints or np.size(multipliers)):
        return None
    groups = instance.survey.constraints
    given = list(multipliers) if np.iterable(multipliers) else [multipliers]
    if len(given) != len(groups):
        raise ValueError(f"multipliers has {len(given)} entries, but there are {len(groups)} constraints.")
    pairs = (zip(group, [x] if len(group) == 1 else x, strict=True) for group, x in zip(groups, given, strict=True))
    return [[np.broadcast_to(as_floats(x, "multipliers"), c.shape) for c, x in pair] for pair in pairs]


def _completed(instance: Instance, answer: Answer, known: set[str]) -> Point:
    """The answer as a point of the centred problem, with the best value for each free variable not given."""
    qp, point = instance.qp, to_point(instance, replace(answer, b=answer.b - instance.shift))
    u = point.u.copy()
    if instance.centre is not None or instance.shift:
        u[0] = _centred_intercept(instance, answer.b, answer.w if instance.w_is_free else point.vector)
        point = to_point(instance, replace(answer, b=u[0]))
    unknown = [j for j, name in enumerate(instance.free_names) if name not in known]
    if unknown:
        s, (label, rows) = qp.shortfall(point.vector), qp.groups
        if len(unknown) == 1:
            u[unknown] = 0
            u[unknown] = _best_level(qp, s - qp.offsets(u), qp.E[:, unknown[0]], qp.r[unknown[0]])
        else:
            prices = qp.r @ qp.group_inverse
            u = qp.group_inverse @ [_best_level(qp, s, 1.0 * (label == g), prices[g]) for g in range(len(rows))]
    return replace(point, u=u)


def _centred_intercept(instance: Instance, b: float, w: Any) -> float:
    """b + centre'w - shift. It cancels nearly every digit, so it is summed exactly."""
    pairs = () if instance.centre is None else ((c, x) for c, x in zip(instance.centre, w, strict=True) if c)
    return float(Fraction(b) - Fraction(instance.shift) + sum(Fraction(c) * Fraction(x) for c, x in pairs))


def _best_level(qp: Any, s: Array, column: Array, price: float) -> float:
    """The x that minimises price x + sum cost(s - x column), by golden sections; violations cost dearly."""
    k = column != 0
    ends, dear = s[k] / column[k], 1e3 * (np.abs(np.nan_to_num([qp.lo, qp.hi], posinf=0, neginf=0)).sum() + 1)
    low, high = ends.min() - 50 * (qp.curve is not None), ends.max() + 50 * (qp.curve is not None)

    def objective(x: float) -> float:
        return float(price * x + qp.cost(s - x * column).sum() + dear * qp.violation(s - x * column).max(initial=0))

    for _ in range(100):
        left, right = low + 0.382 * (high - low), high - 0.382 * (high - low)
        low, high = (low, right) if objective(left) <= objective(right) else (left, high)
    return float(low + high) / 2


def _against_conic_dual(instance: Instance, answer: Answer, has_b: bool, options: Options) -> Certificate:
    from .solving.modelled import best_conic_pair
    from .verification.conic_model import examine_model

    forms, x, z = best_conic_pair(Search(instance, replace(options, strict=True), time.perf_counter()))
    b = _centred_intercept(instance, answer.b, answer.w) if has_b else forms.primal.answer().b
    return examine_model(forms.primal, forms.program, replace(answer, b=b), x, z, options.tol, keep_model=True)[0]
