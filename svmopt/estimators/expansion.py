"""Many decision functions over one shared set of support vectors.

A *block* is (machines, coef): the next ``len(coef)`` rows of the basis enter those decision functions only.
In one-vs-one, each class is a block of k - 1 machines, so a kernel value is computed once and no zero is added.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..canonical.centring import subtract_row
from ..canonical.fused_tiles import make_tiles
from ..model.arrays import Array, Matrix, stack
from ..model.kernel_algebra import BaseKernel
from ..solution import Solution
from .problems import Problem

Block = tuple[Array, Array]
Evaluator = Callable[[slice], Array]  # rows of Z to their values, one row a machine


def gather(
    problems: list[Problem], solutions: list[Solution], scales: Array, groups: Array, by_pair: bool
) -> tuple[Array, list[Block]]:
    """The rows that support any solution, ordered by ``groups``, and their blocks."""
    rows = np.concatenate([problem.rows[x.support] for problem, x in zip(problems, solutions, strict=True)])
    values = np.concatenate([x.coef[: len(x.support)] for x in solutions])
    machines = np.repeat(np.arange(len(solutions)), [len(x.support) for x in solutions])
    support = np.flatnonzero(np.bincount(rows, minlength=len(groups)))
    support = support[np.argsort(groups[support], kind="stable")]
    position = np.zeros(len(groups), np.intp)
    position[support] = np.arange(len(support))
    if not by_pair:
        coef = np.zeros((len(support), len(solutions)))
        coef[position[rows], machines] = values * scales[machines]
        return support, [(np.arange(len(solutions)), coef)]
    count = groups.max() + 1
    first, second = np.triu_indices(count, 1)
    coef = np.zeros((len(support), count - 1))
    column = np.where(groups[rows] == first[machines], second[machines] - 1, first[machines])
    coef[position[rows], column] = values * scales[machines]
    parts = np.split(coef, np.searchsorted(groups[support], np.arange(1, count)))
    return support, [(np.flatnonzero((first == c) | (second == c)), part) for c, part in enumerate(parts)]


def with_other_points(
    basis: Matrix, blocks: list[Block], solutions: list[Solution], scales: Array
) -> tuple[Matrix, list[Block]]:
    """Add the points besides training rows that kernel solutions rest on: those of ``v.at(Z)``."""
    extra = [(m, x, len(x.support)) for m, x in enumerate(solutions) if x.w is None and len(x.coef) > len(x.support)]
    if not extra:
        return basis, blocks
    more = [(np.array([m]), scales[m] * x.coef[start:, None]) for m, x, start in extra]
    return stack([basis, *(x.basis[start:] for _, x, start in extra)]), blocks + more


def hyperplanes(solutions: list[Solution], scales: Array) -> tuple[Array, Array | None, Array]:
    """(w, centre, levels) of linear solutions, with f = (Z - centre) @ w + levels for one shared centre."""
    predictors = [solution.predictor for solution in solutions]
    w, centre = np.column_stack([x.w for x in predictors]), predictors[0].centre  # type: ignore[misc]
    levels = np.array([x.b + x.shift for x in predictors])
    for m, x in enumerate(predictors):
        if x.centre is not centre:
            levels[m] += ((0 if centre is None else centre) - (0 if x.centre is None else x.centre)) @ w[:, m]
    w *= scales
    return w, centre, levels * scales


def linear_values(Z: Matrix, w: Array, centre: Array | None, levels: Array) -> Evaluator:
    return lambda rows: (subtract_row(Z[rows], centre) @ w + levels).T


def kernel_values(Z: Matrix, kernel: BaseKernel, basis: Matrix, blocks: list[Block], levels: Array) -> Evaluator:
    tiles, everything = make_tiles(kernel, Z, basis), np.arange(Z.shape[0])

    def evaluate(span: slice) -> Array:
        rows = everything[span]
        values = np.repeat(levels[:, None], len(rows), axis=1)
        for machines, columns, coef in _located(blocks):
            values[machines] += tiles.product(rows, columns, coef).T
        return values

    return evaluate


def _located(blocks: list[Block]) -> Iterator[tuple[Array, Array, Any]]:
    start = 0
    for machines, coef in blocks:
        yield machines, np.arange(start, start + len(coef)), coef
        start += len(coef)
