"""Costs as sums of terms, the form from which the box QP is read off.

    cost_k = max over lo_k <= beta <= hi_k of  beta (t_k - <g_k, w> - E_k u) - d_k beta^2 / 2

``u`` holds the free primal variables: the intercept, and the rho or epsilon of a nu form.
"""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, like
from .piecewise import Piecewise


class Term(NamedTuple):
    t: Any
    lo: Any
    hi: Any
    d: Any


@dataclass(frozen=True)
class Terms:
    """A table of terms. Term k acts on the point ``point[k]``, and ``sign[k] * beta_k`` is its alpha."""

    point: Array
    t: Array
    lo: Array
    hi: Array
    d: Array
    sign: Array
    columns: dict[str, Array]  # the columns of E, by the name of their variable
    prices: dict[str, float] = field(default_factory=dict)  # r: the objective holds r'u
    constant: float = 0.0


def join(tables: list[Terms]) -> Terms:
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    arrays = [np.concatenate([getattr(x, key) for x in tables]) for key in ("point", *Term._fields, "sign")]
    return Terms(
        *arrays,  # type: ignore[arg-type]
        columns={  # type: ignore[misc]
            name: np.concatenate([x.columns.get(name, np.zeros(len(x.t))) for x in tables]) for name in names
        },
        prices={name: sum(x.prices.get(name, 0) for x in tables) for name in names},
        constant=sum(x.constant for x in tables),
    )


@lru_cache(maxsize=256)
def decompose(loss: Piecewise) -> tuple[tuple[Term, ...], Fraction]:
    """A convex function of x as a constant plus terms  max beta (t - x) - d beta^2 / 2.

    beta = -slope falls as x grows. Each kink and each curved piece covers one stretch of beta and becomes
    one term, counted from the stretch's end nearest to zero. Terms nearer to zero come first.
    """
    stretches = []  # on each, x = t - d beta
    for i, piece in enumerate(loss.pieces):
        left, right = loss.knots[i - 1] if i else None, loss.knots[i] if i < len(loss.knots) else None
        if piece.a:
            lo = -math.inf if right is None else -piece.slope(right)
            hi = math.inf if left is None else -piece.slope(left)
            stretches.append(Term(-piece.b / (2 * piece.a), lo, hi, 1 / (2 * piece.a)))
        if right is not None and (after := loss.pieces[i + 1].slope(right)) > piece.slope(right):
            stretches.append(Term(right, -after, -piece.slope(right), 0))
    if not stretches:
        stretches = [Term(0, -loss.pieces[0].b, -loss.pieces[0].b, 0)]
    stretches.sort(key=lambda s: max(s.lo, -s.hi))
    terms = [stretches[0]]  # it holds zero, or else the part of beta that no x removes
    for t, lo, hi, d in stretches[1:]:
        start = lo if lo >= stretches[0].hi else hi
        terms.append(Term(t - d * start, lo - start, hi - start, d))
    return tuple(terms), loss.at(Fraction(0)) - sum(_cost_at_zero(term) for term in terms)


def _cost_at_zero(term: Term) -> Fraction:
    t, lo, hi, d = term
    beta = min(max(t / d, lo), hi) if d else (hi if t > 0 else lo)
    return Fraction(beta * t - d * beta * beta / Fraction(2))


def tabulate(loss: Piecewise, rows: Array, direction: Array, origin: Array, cost: Array) -> Terms:
    """The terms of  sum_i cost_i loss(direction_i (f_i - origin_i)),  where each direction is 1 or -1.

    They are exact if ``cost`` holds fractions.
    """
    direction, origin = like(cost, direction), like(cost, origin)
    terms, constant = decompose(loss)
    hard = bool((cost == math.inf).any())
    if hard and (constant != 0 or not terms[0].lo <= 0 <= terms[0].hi):
        raise ValueError("C=inf needs a loss whose least value is 0. Use a finite C.")
    tables = []
    for t, lo, hi, d in terms:
        low, high = (like(cost, x) * cost if x else np.zeros(len(rows)) for x in (lo, hi))
        table = Terms(
            point=rows,
            t=origin + direction * like(cost, t),
            lo=np.where(direction > 0, low, -high),
            hi=np.where(direction > 0, high, -low),
            d=like(cost, d) / cost,
            sign=direction if hi > 0 else -direction,
            columns={"b": np.ones(len(rows))},
        )
        tables.append(table)
    return replace(join(tables), constant=0.0 if hard else like(cost, constant) * cost.sum())
