"""The box QP in fractions, from the data as given: nothing is centred, scaled or rounded."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import TooLargeError
from ..model.arrays import Array, dense, rational
from ..model.losses import Rows
from .instance import Instance

MOST_TERMS = 400
MOST_PRODUCTS = 2e7  # rows^2 features
MOST_WORK = 2e14  # terms rank^4 bits^2: the pivots, times their products, times the cost of one


class RationalQP:
    """The terms come in the order of ``instance.qp``. The penalty is L2, and there are no constraints."""

    def __init__(self, instance: Instance) -> None:
        svm, data, rows = instance.svm, instance.data, instance.rows
        self.instance = instance
        _require("terms (a row has one, or two in regression)", len(instance.qp.t), MOST_TERMS)
        K = svm.kernel.exact_gram(self._dots)
        self.rounded = K is None
        if K is None:
            K = rational(instance.base_space.block(rows, rows))
            K = (K + K.T) / 2
        C = rational(1 if svm.loss.measures_distance else svm.C)
        y, weights = rational(data.y[rows]), rational(data.weights[rows])
        terms = svm.loss.terms(Rows(rows, y, weights, C, 0.0, svm.has_intercept, K.diagonal), lambda: instance.survey)
        assert terms is not None
        self.t, self.lo, self.hi, self.d = (rational(x) for x in (terms.t, terms.lo, terms.hi, terms.d))
        self.point, self.constant = terms.point, rational(terms.constant)
        self.E = instance.qp.E.astype(int).astype(object)
        self.r = rational(np.array([terms.prices.get(name, 0) for name in instance.free_names], object))
        self.factor = 2 * rational(svm.C) if svm.loss.measures_distance else 1
        place = np.searchsorted(rows, self.point)
        self.G = K[np.ix_(place, place)]
        self.Q = self.G + np.diag(self.d)
        rank = min(len(rows), data.X.shape[1] + 1) if instance.linear and not self.d.any() else len(rows)
        bits = int(np.abs(self.Q).max() * math.lcm(*{x.denominator for x in self.Q.flat})).bit_length()
        what = f"units of work (terms rank^4 bits^2, here with rank {rank} and {bits} bits an entry)"
        _require(what, len(self.t) * rank**4 * bits**2, MOST_WORK)

    @cached_property
    def features(self) -> Array:
        """The rows with a positive weight."""
        X, rows = self.instance.data.X, self.instance.rows
        _require("products (rows^2 features)", max(len(rows), 20) ** 2 * X.shape[1], MOST_PRODUCTS)
        return rational(dense(X[rows]))

    def _dots(self) -> Array:
        whole, scale = over_one_denominator(self.features)
        return whole @ whole.T * Fraction(1, scale**2)

    def bounds(self, beta: Array, u: Array) -> tuple[Any, Any, Fraction]:
        """The primal at the model of (beta, u), the dual at beta, and the worst violation of a hard term.

        Both objectives are evaluated from their definitions. beta must satisfy the dual's constraints.
        """
        assert (beta @ self.E == self.r).all() and (self.lo <= beta).all() and (beta <= self.hi).all()
        values = self.G[:, beta != 0] @ beta[beta != 0]
        half_norm, violation = beta @ values / 2, Fraction(0)
        primal = half_norm + self.r @ u + self.constant
        for s, lo, hi, d in zip(self.t - values - self.E @ u, self.lo, self.hi, self.d, strict=True):
            best = min(max(s / d, lo), hi) if d else hi if s > 0 else lo
            if abs(best) == math.inf:
                violation = max(violation, abs(s))
            else:
                primal += best * s - d * best * best / 2
        dual = self.t @ beta - self.d @ (beta * beta) / 2 - half_norm + self.constant
        return math.inf if violation else self.factor * primal, self.factor * dual, violation


def over_one_denominator(fractions: Array) -> tuple[Array, int]:
    """(whole numbers, their common denominator)"""
    scale = math.lcm(*{x.denominator for x in fractions.flat})
    return np.frompyfunc(lambda x: x.numerator * (scale // x.denominator), 1, 1)(fractions), scale


def _require(what: str, size: float, most: float) -> None:
    if size > most:
        raise TooLargeError(
            f'The problem is too large for solver="exact": it has {size:.3g} {what}, and the limit is {most:g}. '
            'Use fewer rows, or solver="auto".'
        )
