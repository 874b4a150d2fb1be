"""Formulas in two notations at once. They are written as plain text, and LaTeX is derived from that."""

import math
import re
from typing import Any, NamedTuple

from ..model.piecewise import Piecewise, Quadratic

_GREEK = "alpha|beta|phi|rho|epsilon|nu|lambda"
_TO_LATEX = [
    (r"\|(w(?: - phi_i)?|sum[^|]*)\|", r"\\lVert \1\\rVert"),
    (r"<([^<>=]+, [^<>=]+)>", r"\\langle \1\\rangle"),
    (rf"(?<![A-Za-z])({_GREEK}|sum|max|min|log|exp)(?![A-Za-z])", r"\\\1"),
    (r"(?<![A-Za-z\\])(loss|cost|weight|penalty|subgradient|for|if|at|each|and|is|a|of|in|free)(?![A-Za-z])",
     r"\\text{ \1 }"),
    (r"_([a-z0-9]{2,})", r"_{\1}"),
    (r"(\d)e([+-]\d+)", r"\1\\cdot 10^{\2}"),
    (r"\binf\b", r"\\infty"), ("<=", r"\\le"), (">=", r"\\ge"), (r"\*", "^*"), ("  +", r"\\quad "),
]  # fmt: skip
_ESCAPES = {"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "<": r"\lt", ">": r"\gt", "`": "'"}
_ESCAPES |= {character: "\\" + character for character in "_{}$&#%"}


class Line(NamedTuple):
    """A label, then a formula, then words. Users' names belong in the words, which stay text."""

    label: str = ""
    formula: str = ""
    words: str = ""

    def text(self) -> str:
        return f"  {self.label:<20}{'  '.join(part for part in self[1:] if part)}".rstrip()

    def latex(self) -> str:
        formula = self.formula
        for pattern, replacement in _TO_LATEX:
            formula = re.sub(pattern, replacement, formula)
        body = r" \quad ".join(part for part in (formula, latex_text(self.words)) if part)
        return f"{latex_text(self.label)} & {body}"


def latex_text(words: str) -> str:
    """Words in math mode. Special characters stand outside \\text, where every renderer escapes them alike."""
    pieces = re.split(f"([{re.escape(''.join(_ESCAPES))}])", words)
    return "".join(f"{{{_ESCAPES[x]}}}" if x in _ESCAPES else rf"\text{{{x}}}" for x in pieces if x)


def number(x: Any) -> str:
    return f"{float(x):.6g}"


def combination(*parts: tuple[Any, str]) -> str:
    """A sum of (coefficient, symbol) pairs, without zeros, unit coefficients or "+ -"."""
    text = ""
    for coefficient, symbol in parts:
        if coefficient:
            size = "" if abs(coefficient) == 1 and symbol else number(abs(coefficient))
            sign = (" - " if coefficient < 0 else " + ") if text else "-" * (coefficient < 0)
            text += sign + f"{size} {symbol}".strip()
    return text or "0"


def interval(low: Any, symbol: str, high: Any, unit: str = "") -> str:
    """low unit <= symbol <= high unit, less its infinite ends."""
    lower, upper = (combination((end, unit)) if math.isfinite(end) else None for end in (low, high))
    if lower and upper:
        return f"{symbol} = {lower}" if low == high else f"{lower} <= {symbol} <= {upper}"
    return f"{symbol} >= {lower}" if lower else f"{symbol} <= {upper}" if upper else f"{symbol} free"


def cases(function: Piecewise, x: str) -> list[str]:
    """One "value  if range" for each piece."""
    ends = [-math.inf, *function.knots, math.inf]
    return [
        _polynomial(piece, x) + f"  if {interval(ends[i], x, ends[i + 1])}" * bool(function.knots)
        for i, piece in enumerate(function.pieces)
    ]


def _polynomial(piece: Quadratic, x: str) -> str:
    return combination((piece.c, ""), (piece.b, x), (piece.a, f"{x}^2"))
