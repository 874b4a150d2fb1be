"""A cone program and its dual, written as cvxpy problems."""

import math
from typing import Any

import cvxpy as cp
import numpy as np

from ..canonical.cone_program import ConeProgram, Cones, triangle_to_matrix
from ..model.arrays import Array, Expression, Matrix


def dualize(problem: cp.Problem) -> cp.Problem:
    """The conic dual of a continuous DCP problem. Under strong duality it has the same optimal value.

    Parameters enter with their present values.
    """
    return ConicDual(ConeProgram(problem)).problem


class ConicDual:
    """maximise  -v'Pv / 2 - b'z + offset  subject to  Pv + c + A'z = 0,  z in the dual cone."""

    def __init__(self, program: ConeProgram) -> None:
        self.program, rows = program, len(program.b)
        z = cp.Variable(max(rows, 1), name="z")
        self.variables = {"z": z}
        value, pull = program.offset - program.b @ z[:rows], program.c + program.A.T @ z[:rows]
        if not rows:
            value, pull = program.offset + 0 * z[0], program.c + 0 * z
        if len(curved := np.flatnonzero(program.P.diagonal())):
            v = self.variables["v"] = cp.Variable(len(curved), name="v")
            value -= _half_square(program.P[curved][:, curved], v)
            pull += program.P[:, curved] @ v
        self.constraints = {"stationarity": pull == 0}
        for number, cones in enumerate(program.cones):
            for part, constraint in enumerate(_membership(cones, z, dual=True)):
                self.constraints[f"{cones.kind}_{number}" + f"_{part}" * bool(part)] = constraint
        unused = np.setdiff1d(np.arange(z.size), np.concatenate([c.rows.ravel() for c in program.cones]))
        if len(unused):
            self.constraints["unbounded_rows"] = z[unused] == 0
        objective = cp.Maximize(value) if program.sense > 0 else cp.Minimize(-value)
        self.problem = cp.Problem(objective, list(self.constraints.values()))

    def pair(self) -> tuple[Array, Array]:
        """(x, z) after a solve: the primal point is the multiplier of the dual's equality."""
        return -np.ravel(self.constraints["stationarity"].dual_value), self.variables["z"].value[: len(self.program.b)]


class ConicPrimal:
    """The program itself, so that any solver's multipliers come back in the program's own row order."""

    def __init__(self, program: ConeProgram) -> None:
        self.program, self.x = program, cp.Variable(len(program.c))
        self.ties, members = list[tuple[Array, Any]](), []
        for cones in (cones for cones in program.cones if cones.rows.size):
            rows = cones.rows.ravel()
            excess = program.A[rows] @ self.x - program.b[rows]
            if cones.kind in ("zero", "nonneg"):
                self.ties.append((rows, excess == 0 if cones.kind == "zero" else excess <= 0))
            else:
                slack, local = cp.Variable(len(rows)), np.arange(len(rows)).reshape(cones.rows.shape)
                self.ties.append((rows, excess + slack == 0))
                members += _membership(Cones(cones.kind, local, cones.exponents), slack, dual=False)
        value = program.c @ self.x
        if len(curved := np.flatnonzero(program.P.diagonal())):
            value += _half_square(program.P[curved][:, curved], self.x[curved])
        self.problem = cp.Problem(cp.Minimize(value), [tie for _, tie in self.ties] + members)

    def pair(self) -> tuple[Array, Array]:
        z = np.zeros(len(self.program.b))
        for rows, tie in self.ties:
            z[rows] = tie.dual_value
        return self.x.value, z


def _half_square(P: Matrix, v: Expression) -> Expression:
    if P.count_nonzero() == v.size:
        return cp.sum_squares(cp.multiply(np.sqrt(P.diagonal()), v)) / 2
    return cp.quad_form(v, cp.psd_wrap(P)) / 2


def _membership(cones: Cones, z: Expression, dual: bool) -> list[Any]:
    """Constraints that put z's rows in the cones, or in their duals."""
    if not cones.rows.size or cones.kind == "zero":
        return []
    first, last = z[cones.rows[:, 0]], z[cones.rows[:, -1]]
    if cones.rows.shape[1] == 1:
        return [first >= 0]
    if cones.kind == "soc":
        return [cp.SOC(first, z[cones.rows[:, 1:]], axis=1)]
    if cones.kind == "psd":
        spread = triangle_to_matrix(cones.rows.shape[1])
        n = math.isqrt(spread.shape[0])
        return [cp.reshape(spread @ z[rows], (n, n), order="F") >> 0 for rows in cones.rows]
    middle = z[cones.rows[:, 1]]
    if cones.kind == "exp":
        return [cp.ExpCone(-middle, -first, math.e * last) if dual else cp.ExpCone(first, middle, last)]
    a = cones.exponents
    bases = cp.multiply(1 / a, z[cones.rows[:, :-1]]) if dual else z[cones.rows[:, :-1]]
    if a.shape[1] == 2:
        return [cp.PowCone3D(bases[:, 0], bases[:, 1], last, a[:, 0])]
    return [cp.PowConeND(bases[i], last[i], a[i]) for i in range(len(a))]
