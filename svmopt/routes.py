"""Which solvers take a problem, and which ones "auto" tries."""

import math
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from .canonical.instance import Instance
from .errors import UnsupportedSolverError
from .model.arrays import is_sparse


class Native(NamedTuple):
    """A method in the module of ``solvers`` that has its name."""

    method: str
    form: str
    warm: bool = True  # whether it can start from an earlier solution


NATIVE = {
    "smo": Native("SMO", "dual"),
    "newton": Native("Newton", "primal"),
    "coordinate": Native("CoordinateDescent", "dual"),
    "platt": Native("Platt", "dual"),
    "sgd": Native("SGD", "primal", warm=False),
    "exact": Native("Pivoting", "dual", warm=False),
}
_TEXTBOOK = ("platt", "sgd", "exact")


@dataclass(frozen=True)
class Route:
    """The solvers to try in turn, and why."""

    solvers: tuple[str, ...]
    reason: str


def native_method(name: str) -> Any:
    return getattr(import_module(f"{__package__}.solvers.{name}"), NATIVE[name].method)


def choose_route(instance: Instance, solver: str) -> Route:
    if solver == "auto":
        return _automatic(instance)
    require_known(solver)
    if solver in NATIVE and (reason := objection(instance, solver)):
        raise UnsupportedSolverError(f'{solver} cannot take this problem: {reason}. Use solver="auto" or "clarabel".')
    return Route((solver,), "it was asked for")


def require_known(solver: str) -> None:
    if solver == "auto" or solver in NATIVE:
        return
    from .solvers.backends import installed

    if solver == "ecos" and solver not in installed():
        raise UnsupportedSolverError(
            'ECOS is not installed: it has no wheel for this platform. Install the "ecos" extra of svmopt, '
            'which needs a C compiler, or use solver="clarabel".'
        )
    if solver not in installed():
        raise ValueError(f"Unknown solver {solver!r}. Choose from {', '.join(['auto', *NATIVE, *installed()])}.")


def objection(instance: Instance, solver: str) -> str | None:
    """Why a native solver cannot take the problem, or None if it can."""
    if instance.obstacle is not None:
        return instance.obstacle
    if solver == "newton":
        return None
    if instance.qp.curve is not None:
        return "the loss is not piecewise linear-quadratic"
    if instance.w_is_free:
        return "the penalty has no quadratic part"
    if solver in _TEXTBOOK:
        if instance.svm.constraints or instance.penalty != (1, 0):
            return "it takes the L2 penalty and no constraints"
        return native_method(solver).objection(instance)
    return "it needs the linear kernel" if solver == "coordinate" and not instance.linear else None


def default_form(instance: Instance, solver: str) -> str:
    """The form that ``svm.solve`` gives a solver: the smaller one."""
    if solver in NATIVE:
        return NATIVE[solver].form
    if instance.obstacle is not None or instance.qp.curve is not None or instance.w_is_free:
        return "primal"
    return "primal" if instance.linear and instance.data.X.shape[1] < instance.n else "dual"


def screens(instance: Instance) -> bool:
    """Whether only its number of features keeps a problem with the L1 penalty from the native solver."""
    svm = instance.svm
    plain = instance.w_is_free and instance.has_loss_terms and not svm.reads_view and math.isfinite(svm.C)
    return plain and instance.obstacle is not None


def _automatic(instance: Instance) -> Route:
    if screens(instance):
        return Route(("clarabel",), f"{instance.obstacle}; newton first tries the few that may matter")
    if instance.obstacle is not None:
        return Route(("clarabel",), f"{instance.obstacle}, so it needs a conic solver")
    X, n = instance.data.X, instance.n
    if reason := objection(instance, "smo"):
        return Route(("newton", "clarabel"), f"{reason}, which Newton steps on the primal allow")
    if not instance.linear:
        return Route(("smo",), "the dual is a box QP, and SMO never needs its whole Gram matrix")
    if X.shape[1] <= min(500, n) or (not is_sparse(X) and 2 * X.shape[1] < n and X.shape[1] <= 1200):
        return Route(("newton", "smo"), "there are few features, so Newton steps on the primal are cheap")
    if is_sparse(X) and n > 1000:
        return Route(("coordinate", "smo"), "there are many sparse features, so a dual coordinate step is cheap")
    if instance.penalty is not None and instance.penalty[1] and n <= 1000:
        return Route(("clarabel", "smo"), "|w|_1 adds a term for each of many features, and there are few rows")
    return Route(("smo",), "there are about as many features as rows, or more, so the dual is the smaller problem")
