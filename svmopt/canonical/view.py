"""The view ``v`` that a user's functions receive, and what they make of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ..model.arrays import Array, Expression, Matrix, as_matrix
from ..model.declaration import Declaration
from ..model.kernel_algebra import BaseKernel
from ..model.losses import NOVELTY, check_row_loss
from .data import Data
from .spaces import KernelSpace


class _SideData(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise MissingDataError(
            f"The declaration reads v.data[{name!r}], but data= holds {sorted(self) or 'nothing'}. "
            f"Pass data={{{name!r}: ...}}."
        )


class MissingDataError(ValueError, KeyError):
    __str__ = ValueError.__str__


class View:
    """The model and the data, as cvxpy expressions and arrays.

    ``f`` holds the decision values of the training rows, ``b`` the intercept and ``norm`` is |w| in feature
    space. ``y`` is +1 or -1 in classification. ``weights`` are the sample weights.
    """

    def __init__(
        self, svm: Declaration, data: Data, w: Expression, b: Expression, f: Expression,
        at: Callable[[Matrix], Expression],
    ) -> None:  # fmt: skip
        self._kernel, self._w, self._at = svm.kernel, w, at
        self.b, self.f, self.norm = b, f, cp.norm(w, 2)
        self.X, self.weights, self.data = _read_only(data.X), _read_only(data.weights), _SideData(data.side)
        self.y = None if data.task == NOVELTY else _read_only(data.y)
        self.linear = svm.kernel.linear
        self.variables: dict[str, Expression] = {}
        self.function_spaces: list[KernelSpace] = []

    @property
    def w(self) -> Expression:
        if not self.linear:
            raise ValueError(
                f"v.w needs the linear kernel: with {self._kernel!r}, w has no coordinates. Use v.norm, v.f or v.at(Z)."
            )
        return self._w

    @cached_property
    def squared_norms(self) -> Array:
        """k(x, x) for each training row."""
        return np.asarray(self.X.diagonal()) if self._kernel.precomputed else self._kernel.diagonal(self.X)

    def at(self, Z: Any) -> Expression:
        """The decision values at the rows of Z."""
        if self._kernel.precomputed:
            raise ValueError("v.at(Z) needs a kernel function. With Precomputed(), add Z as rows of weight 0.")
        Z = as_matrix(Z, "Z in v.at(Z)")
        if Z.shape[1] != self.X.shape[1]:
            raise ValueError(f"Z in v.at(Z) has {Z.shape[1]} features, but X has {self.X.shape[1]}.")
        return self._at(Z)

    def variable(self, name: str, shape: Any = None, **attributes: Any) -> Expression:
        """An extra variable, a scalar by default. The same name gives the same variable in every function."""
        if name in ("w", "b", "f"):
            raise ValueError(f"The name {name!r} is taken by the model. Choose another.")
        if attributes.get("integer") or attributes.get("boolean"):
            raise ValueError(f"The variable {name!r} must be continuous: integer problems have no tight dual.")
        shape = shape if shape is None or isinstance(shape, tuple) else tuple(np.ravel(shape).tolist())
        if name not in self.variables:
            self.variables[name] = cp.Variable(shape or (), name=name, **attributes)
        if shape not in (None, self.variables[name].shape):
            raise ValueError(
                f"The variable {name!r} has shape {self.variables[name].shape}, not {shape}. Give the shape where "
                "it first appears: the loss comes first, then the constraints, then extra_cost."
            )
        return self.variables[name]

    def function(self, name: str, kernel: BaseKernel | None = None, X: Any = None) -> Expression:
        """A second kernel function's values at the rows of X, with ``f``, ``w``, ``b`` and ``norm`` of its own.

        It is not penalised unless ``extra_cost`` does so. After the first call the name is enough.
        """
        if name not in self.variables:
            if not isinstance(kernel, BaseKernel) or X is None:
                raise ValueError(f"The first v.function({name!r}, kernel, X) needs a kernel and its rows.")
            features = as_matrix(X, f"X in v.function({name!r})")
            if not kernel.linear:
                self.function_spaces.append(space := KernelSpace(kernel, features))
                features = space.factor(space.everything)
            w, b = self.variable(f"{name}.w", features.shape[1]), self.variable(f"{name}.b")
            g = self.variables[name] = features @ w + b
            g.f, g.w, g.b, g.norm = g, w, b, cp.norm(w, 2)
        return self.variables[name]


def _read_only(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        values = values.view()
        values.flags.writeable = False
    return values


@dataclass(frozen=True, eq=False)
class Parts:
    """A declaration's functions, evaluated on one view."""

    view: View
    loss: Expression
    constraints: list[list[Any]]
    cost: Expression | None


def evaluate(svm: Declaration, view: View) -> Parts:
    # A named variable may be introduced by any function, so the loss comes first by convention only.
    loss = svm.loss.expression(view)
    constraints = [constraint.build(view) for constraint in svm.constraints]
    return Parts(view, loss, constraints, svm.extra_cost and svm.extra_cost.expression(view))


@dataclass(frozen=True, eq=False)
class Survey(Parts):
    """The functions on a view of independent placeholders, which shows what each one depends on."""

    w: Expression
    probes: list[tuple[Matrix, Expression]]  # each v.at(Z): Z and its placeholder


def survey(svm: Declaration, data: Data) -> Survey:
    probes: list[tuple[Matrix, Expression]] = []

    def at(Z: Matrix) -> Expression:
        probes.append((Z, cp.Variable(Z.shape[0], name=f"f(Z{len(probes) + 1})")))
        return probes[-1][1]

    w = cp.Variable(data.X.shape[1] if svm.kernel.linear else 2, name="w")
    b = cp.Variable(name="b") if svm.has_intercept else cp.Constant(0.0)
    parts = evaluate(svm, View(svm, data, w, b, cp.Variable(len(data.y), name="f"), at))
    if svm.loss.reads_view:
        check_row_loss(svm.loss, parts.loss, parts.view.f)
    return Survey(**vars(parts), w=w, probes=probes)
