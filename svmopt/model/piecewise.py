"""Exact algebra of piecewise quadratic functions of one variable.

The functions at the end mirror cvxpy's atoms, so one formula can be evaluated with either module.
Coefficients are fractions; only an irrational crossing of two parabolas is rounded.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple


class NotPiecewiseError(Exception):
    """The function is not piecewise quadratic."""


class Quadratic(NamedTuple):
    """a x^2 + b x + c"""

    a: Fraction
    b: Fraction
    c: Fraction

    def at(self, x: Fraction) -> Fraction:
        return (self.a * x + self.b) * x + self.c

    def slope(self, x: Fraction) -> Fraction:
        return 2 * self.a * x + self.b

    def crossings(self, level: Fraction) -> list[Fraction]:
        a, b, c = self.a, self.b, self.c - level
        if a == 0:
            return [-c / b] if b else []
        discriminant = b * b - 4 * a * c
        if discriminant <= 0:
            return []
        top, bottom = discriminant.as_integer_ratio()
        root = Fraction(math.isqrt(top * bottom << 256), bottom << 128)
        return [(-b - root) / (2 * a), (-b + root) / (2 * a)]

    def after(self, inner: "Quadratic") -> "Quadratic":
        if self.a and inner.a:
            raise NotPiecewiseError("the square of a quadratic")
        return Quadratic(
            self.a * inner.b**2 + self.b * inner.a, (2 * self.a * inner.c + self.b) * inner.b, self.at(inner.c)
        )


@dataclass(frozen=True)
class Piecewise:
    """``pieces[i]`` holds between ``knots[i - 1]`` and ``knots[i]``."""

    knots: tuple[Fraction, ...]
    pieces: tuple[Quadratic, ...]

    __array_ufunc__ = None  # so that a NumPy scalar defers to the operators below

    def piece(self, x: Fraction) -> Quadratic:
        return self.pieces[bisect_left(self.knots, x)]

    def at(self, x: Fraction) -> Fraction:
        return self.piece(x).at(x)

    def after(self, inner: "Piecewise") -> "Piecewise":
        """The composition self(inner(x))."""
        cuts = {x for piece in inner.pieces for knot in self.knots for x in piece.crossings(knot)}
        knots = sorted(cuts.union(inner.knots))
        return _joined(knots, [self.piece(inner.at(x)).after(inner.piece(x)) for x in _samples(knots)])

    def __add__(self, other: Any) -> "Piecewise":
        other = lift(other)
        knots = sorted({*self.knots, *other.knots})
        pairs = [zip(self.piece(x), other.piece(x), strict=True) for x in _samples(knots)]
        return _joined(knots, [Quadratic(*(p + q for p, q in pair)) for pair in pairs])

    def __mul__(self, factor: Any) -> "Piecewise":
        factor = _exact(factor)
        return _joined(list(self.knots), [Quadratic(*(factor * x for x in piece)) for piece in self.pieces])

    def __truediv__(self, divisor: Any) -> "Piecewise":
        return self * (1 / _exact(divisor))

    def __neg__(self) -> "Piecewise":
        return self * -1

    def __sub__(self, other: Any) -> "Piecewise":
        return self + -lift(other)

    def __rsub__(self, other: Any) -> "Piecewise":
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


def _exact(number: Any) -> Fraction:
    return number if isinstance(number, Fraction) else Fraction(float(number))


def _quadratic(a: Any, b: Any, c: Any) -> Quadratic:
    return Quadratic(_exact(a), _exact(b), _exact(c))


def _samples(knots: list[Fraction]) -> Iterator[Fraction]:
    """A point inside each interval, off centre so as to miss a parabola's point of touching."""
    edges = [knots[0] - 1, *knots, knots[-1] + 1] if knots else [Fraction(0), Fraction(1)]
    return (left + (right - left) * Fraction(506_251, 1_000_003) for left, right in pairwise(edges))


def _joined(knots: list[Fraction], pieces: list[Quadratic]) -> Piecewise:
    real = [i for i in range(len(knots)) if pieces[i] != pieces[i + 1]]
    return Piecewise(tuple(knots[i] for i in real), (pieces[0], *(pieces[i + 1] for i in real)))


def lift(value: Any) -> Piecewise:
    return value if isinstance(value, Piecewise) else Piecewise((), (_quadratic(0, 0, value),))


IDENTITY = Piecewise((), (_quadratic(0, 1, 0),))


def pos(x: Piecewise) -> Piecewise:
    return Piecewise((Fraction(0),), (_quadratic(0, 0, 0), _quadratic(0, 1, 0))).after(x)


def maximum(*arguments: Any) -> Piecewise:
    return reduce(lambda p, q: p + pos(q - p), map(lift, arguments))


def abs(x: Piecewise) -> Piecewise:
    return maximum(x, -x)


def square(x: Piecewise) -> Piecewise:
    return Piecewise((), (_quadratic(1, 0, 0),)).after(x)


def huber(x: Piecewise, M: Any = 1) -> Piecewise:
    """x^2 within M of zero, and 2 M |x| - M^2 beyond."""
    M = _exact(M)
    pieces = _quadratic(0, -2 * M, -M * M), _quadratic(1, 0, 0), _quadratic(0, 2 * M, -M * M)
    return Piecewise((-M, M), pieces).after(x)
