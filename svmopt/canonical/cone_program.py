"""Any continuous DCP problem as arrays:  minimise x'Px / 2 + c'x + offset  subject to  b - Ax in K."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..errors import NotConvexError
from ..model.arrays import Array, Matrix
from .cached import cached_property


@dataclass(frozen=True, eq=False)
class Cones:
    """Cones of one kind and size. ``rows[i]`` are the rows of A that make up the i-th."""

    kind: str  # zero, nonneg, soc, psd, exp or power
    rows: Array
    exponents: Array = field(default_factory=lambda: np.zeros(0))  # of a power cone, one row each


class ConeProgram:
    """A Maximize problem is held as the minimisation of its negative, with ``sense`` -1.

    ``size`` is that of a typical entry of x. Far from 1, it misleads a solver's test for infeasibility.
    """

    def __init__(self, problem: cp.Problem, size: float = 1.0) -> None:
        if not isinstance(problem, cp.Problem):
            raise ValueError(f"Expected a cvxpy.Problem, not a {type(problem).__name__}.")
        if problem.is_mixed_integer():
            raise NotConvexError("The problem has integer variables, so it has no tight dual. Relax them.")
        if not problem.is_dcp():
            raise NotConvexError("The problem is not convex by cvxpy's DCP rules, so it has no conic dual.")
        self.size = size
        self.problem, self.sense = problem, -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0
        # Without solver_opts, cvxpy cannot unpack a result later.
        self.data, self.chain, self._inverse = problem.get_problem_data(cp.CLARABEL, solver_opts={})
        self.c, self.b = self.data["c"], self.data["b"]
        self.A: Matrix = sparse.csr_array(self.data["A"])
        self.P: Matrix = sparse.csr_array(self.data.get("P", (len(self.c),) * 2))
        self.offset = float(np.ravel(self._inverse[-1][cp.settings.OFFSET])[0])
        self.cones = list(_cones(self.data["dims"], np.isfinite(self.b)))
        self.b = np.where(np.isfinite(self.b), self.b, 0)

    def value(self, x: Array) -> float:
        """The objective without its offset."""
        return float(x @ (self.P @ x) / 2 + self.c @ x)

    @cached_property
    def falls_freely(self) -> bool:
        """Whether one variable alone can lower the objective for ever, however gently."""
        downhill = self.A * -np.sign(self.c)  # how each row's Ax grows as each variable moves that way
        rigid = np.zeros(len(self.b))
        for cones in self.cones:
            rigid[cones.rows] = cones.kind != "nonneg"
        blocked = (downhill > 0).sum(axis=0) + rigid @ abs(downhill) + self.P.diagonal()
        return bool(((self.c != 0) & (blocked == 0)).any())

    def unpack(self, x: Array, z: Array) -> None:
        """Write a primal-dual pair into the problem's variables and constraints."""
        result = SimpleNamespace(x=x, z=z, s=self.b - self.A @ x, status="Solved", obj_val=self.value(x))
        vars(result).update(solve_time=0.0, iterations=0)
        self.problem.unpack_results(result, self.chain, self._inverse)


def _cones(dims: Any, finite: Array) -> Iterator[Cones]:
    """In Clarabel's row order. A row with an infinite bound belongs to no cone, and has multiplier 0."""
    start = dims.zero + dims.nonneg
    yield Cones("zero", np.arange(dims.zero)[:, None])
    yield Cones("nonneg", dims.zero + np.flatnonzero(finite[dims.zero : start])[:, None])
    powers = [[a, 1 - a] for a in dims.p3d] + [list(a) for a in getattr(dims, "pnd", ())]
    for kind, listed in (
        ("soc", dims.soc),
        ("psd", [n * (n + 1) // 2 for n in dims.psd]),
        ("exp", [3] * dims.exp),
        ("power", [len(a) + 1 for a in powers]),
    ):
        sizes = np.array(listed, dtype=int)
        firsts, start = start + np.cumsum(sizes) - sizes, start + sizes.sum()
        for size in np.unique(sizes):
            which = np.flatnonzero(sizes == size)
            exponents = np.array([powers[i] for i in which] if kind == "power" else [])
            yield Cones(kind, firsts[which, None] + np.arange(size), exponents)


def triangle_to_matrix(size: int) -> Matrix:
    """The isometry from a PSD cone's rows (its scaled triangle) to the flattened symmetric matrix."""
    n = int((8 * size + 1) ** 0.5) // 2
    i, j = np.tril_indices(n)
    weights, entries = np.where(i == j, 0.5, 0.5**0.5), np.tile(np.arange(size), 2)
    return sparse.csr_array((np.tile(weights, 2), (np.r_[i * n + j, j * n + i], entries)), shape=(n * n, size))
