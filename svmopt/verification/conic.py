"""The certificate of a problem with no box QP, from its conic dual."""

import math

import numpy as np

from ..canonical.cone_program import ConeProgram, Cones, triangle_to_matrix
from ..model.arrays import EPS, Array, dense
from .box import CHARGED
from .breach import Breach
from .certificate import KKT, Certificate, ratio, scale
from .feasibility import charge_for

RAY_DIGITS = 10
_NEAR = 1e-4  # a residual that costs more of the objective than this says that the optimum may be anywhere
RESIDUAL = "the conic dual's equalities hold to the stated residual, charged as if the optimum were near this point"


def examine_conic(
    program: ConeProgram, x: Array, z: Array, value: float, breach: Breach, unit: float, tol: float,
    rounding: tuple[float, float],
) -> Certificate:  # fmt: skip
    """``value`` is the user's own objective at the model, and ``breach`` is that of the user's own constraints.

    ``unit`` is the user's objective over the program's. ``rounding`` widens the primal and the dual bound.
    """
    feasible = _dual_feasible(program, z)
    pull, curvature = program.c + program.A.T @ feasible, program.P.diagonal()
    v = x
    if program.P.count_nonzero() == np.count_nonzero(curvature):  # a diagonal P absorbs its residuals exactly
        v = np.divide(-pull, curvature, out=x.copy(), where=curvature > 0)
    residual, noise = np.abs(program.P @ v + pull), 4 * EPS * (abs(program.A).T @ np.abs(feasible))
    # The optimum may lie as far away as this point is large. A residual that is more than rounding may also
    # draw it as far as moves a constraint by the largest term in any of them, and by at least one unit.
    widest = dense(abs(program.A).max(axis=0)).ravel() if len(z) else np.ones(len(x))
    reach = max(1, (widest * np.abs(x)).max()) / np.where(widest > 0, widest, 1)
    stationarity = unit * ((residual + noise) @ (2 * np.abs(x)) + np.maximum(residual - noise, 0) @ reach)
    square = v @ (program.P @ v) / 2
    dual = unit * (program.offset - square - program.b @ feasible) - stationarity
    dual_rounding = rounding[1] + 4 * EPS * unit * (abs(program.offset) + square + np.abs(program.b) @ np.abs(feasible))
    dual_rounding += breach.hidden
    primal = value + breach.hidden + rounding[0]
    primal += charge_for(breach.charge, breach.worst, breach.tight, (primal, dual - dual_rounding), tol)
    if breach.worst > tol or (breach.worst and primal < dual - dual_rounding):  # the charge fell short
        primal = math.inf

    size = scale(value, dual)
    own = unit * (program.value(x) + program.offset)  # the model's may be far larger
    far = stationarity > _NEAR * scale(own, dual) or program.falls_freely
    kkt = KKT(
        stationarity=ratio(stationarity, size),
        primal_feasibility=breach.worst,
        dual_feasibility=ratio(np.abs(feasible - z).sum(), np.abs(z).sum()),
        complementarity=ratio(abs(value - dual - stationarity), size),
    )
    return Certificate.judge(
        primal, -math.inf if far else dual - dual_rounding, kkt, tol,
        rounding=ratio(rounding[0] + breach.hidden + dual_rounding, size),
        assumptions=(RESIDUAL, CHARGED) if breach.has_residual and primal < math.inf else (RESIDUAL,),
    )  # fmt: skip


@np.errstate(all="ignore")
def proves_infeasible(program: ConeProgram, z: Array) -> bool:
    """Whether z is a Farkas ray: in the dual cone, with b'z < 0, and A'z = 0 to so many digits more than b'z is."""
    ray = _dual_feasible(program, z)
    sizes = dense(abs(program.A).max(axis=0)).ravel() * np.abs(ray).max()
    # A feasible x has x'A'z <= b'z, so it would be 10^RAY_DIGITS times as large as the constraints suggest.
    contradiction = ratio(-program.b @ ray, np.abs(program.b) @ np.abs(ray))
    return bool(contradiction > 1e-6 and (np.abs(program.A.T @ ray) <= 10.0**-RAY_DIGITS * contradiction * sizes).all())


def _dual_feasible(program: ConeProgram, z: Array) -> Array:
    feasible = np.zeros(len(z))
    for cones in program.cones:
        feasible[cones.rows] = _into_dual_cone(cones, z[cones.rows])
    return feasible


@np.errstate(all="ignore")
def _into_dual_cone(cones: Cones, z: Array) -> Array:
    """A nearby point of the dual cone, for each row of z."""
    if cones.kind == "nonneg":
        return np.maximum(z, 0)
    if cones.kind == "soc":
        z[:, 0] = np.maximum(z[:, 0], np.linalg.norm(z[:, 1:], axis=1))
    elif cones.kind == "psd":
        spread = triangle_to_matrix(z.shape[1])
        for row in z:
            values, vectors = np.linalg.eigh((spread @ row).reshape(math.isqrt(spread.shape[0]), -1))
            row[:] = spread.T @ ((vectors * np.maximum(values, 0)) @ vectors.T).ravel()
    elif cones.kind == "exp":  # u <= 0 and -u exp(v / u - 1) <= w: raise v or w, whichever moves less
        u, v, w = np.minimum(z[:, 0], 0), z[:, 1], np.maximum(z[:, 2], 0)
        raised_v = np.maximum(v, np.where(u < 0, u + u * np.log(-w / u), 0))
        raised_w = np.maximum(w, np.where(u < 0, -u * np.exp(v / u - 1), np.inf))
        use_v = raised_v - v <= raised_w - w
        return np.column_stack([u, np.where(use_v, raised_v, v), np.where(use_v, w, raised_w)])
    elif cones.kind == "power":
        z[:, :-1] = np.maximum(z[:, :-1], 0)
        most = np.prod((z[:, :-1] / cones.exponents) ** cones.exponents, axis=1)
        z[:, -1] = np.clip(z[:, -1], -most, most)
    return z
