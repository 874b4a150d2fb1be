"""Models near a conic solver's, which may satisfy the constraints that it breaks slightly."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..canonical.answer import Answer
from ..canonical.instance import Instance
from ..model.arrays import is_sparse


def all_hold(constraints: list[Any]) -> bool:
    return not any(np.any(constraint.violation()) for constraint in constraints)


def mendings(instance: Instance, answer: Answer, tol: float) -> Iterator[tuple[Answer, Answer]]:
    """Nearby models, each with one that goes further the same way."""
    # Shrinking mends a bound on a norm or a spread, and stretching mends a hard margin.
    for step in np.outer(tol * 10.0 ** np.arange(-7, 0), [-1, 1]).ravel():
        yield scaled(instance, answer, 1 + step), scaled(instance, answer, 1 + 2 * step)
    # No factor mends a sign, but the solver's dust on the wrong side of 0 can be swept away.
    swept = replace(answer, variables={name: _swept(x, tol) for name, x in answer.variables.items()})
    if answer.w is not None:
        w = _swept(answer.w, tol)
        swept = replace(swept, w=w, values=instance.base_space.values(w) + answer.b + instance.shift)
    yield swept, swept


def _swept(x: Any, tol: float) -> Any:
    return x if x is None or is_sparse(x) else np.where(np.abs(x) > tol / 10 * np.abs(x).max(), x, 0.0)


def scaled(instance: Instance, answer: Answer, factor: float) -> Answer:
    def times(x: Any) -> Any:
        return None if x is None else factor * x

    assert answer.values is not None
    return replace(
        answer, b=factor * answer.b, w=times(answer.w), coef=times(answer.coef),
        values=factor * (answer.values - instance.shift) + instance.shift,
        variables={name: times(x) for name, x in answer.variables.items()},
    )  # fmt: skip
