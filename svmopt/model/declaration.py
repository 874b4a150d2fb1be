"""The fields of an SVM, and the checks that need no data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .catalogue import Hinge
from .constraints import BaseConstraint, Constraint, Cost
from .kernel_algebra import BaseKernel
from .kernels import Kernel, Linear
from .losses import BaseLoss, NoLoss
from .penalties import L2, BasePenalty, NoPenalty
from .value import Value, check_number

_HINGE, _LINEAR, _L2 = Hinge(), Linear(), L2()


@dataclass(frozen=True, eq=False, repr=False)
class Declaration(Value):
    """Minimise penalty(w) + C sum_i weight_i loss_i + extra_cost, subject to the constraints."""

    loss: BaseLoss = _HINGE
    C: float = 1.0
    kernel: BaseKernel = _LINEAR
    penalty: BasePenalty = _L2
    constraints: Any = ()
    extra_cost: Any = None
    intercept: bool = True

    def __post_init__(self) -> None:
        check_number("C", self.C, 0, math.inf, "(]")
        for name, nothing in ("loss", NoLoss()), ("penalty", NoPenalty()):
            if getattr(self, name) is None:
                object.__setattr__(self, name, nothing)
        if callable(self.kernel) and not isinstance(self.kernel, BaseKernel | type):
            object.__setattr__(self, "kernel", Kernel(self.kernel))
        for name, kind, example in (
            ("loss", BaseLoss, "Hinge() or MarginLoss(function)"),
            ("kernel", BaseKernel, "RBF(gamma=0.5) or Kernel(function)"),
            ("penalty", BasePenalty, "L2() or Penalty(function)"),
            ("intercept", bool | np.bool_, "True or False"),
        ):
            if not isinstance(getattr(self, name), kind):
                raise ValueError(f"{name} must be a value such as {example}, not {getattr(self, name)!r}.")
        given = self.constraints if isinstance(self.constraints, list | tuple) else [self.constraints]
        constraints = tuple(c if isinstance(c, BaseConstraint) else Constraint(c) for c in given if c is not None)
        object.__setattr__(self, "constraints", constraints)
        if self.extra_cost is not None and not isinstance(self.extra_cost, Cost):
            object.__setattr__(self, "extra_cost", Cost(self.extra_cost))
        if not self.kernel.linear and not isinstance(self.penalty, L2 | NoPenalty):
            raise ValueError(
                f"The penalty {self.penalty!r} needs the linear kernel: with {self.kernel!r}, w has no "
                "coordinates. Use L2() with extra_cost=lambda v: ... of v.norm, or pass explicit features as X."
            )
        if self.loss.measures_distance and not isinstance(self.penalty, L2):
            raise ValueError(f"{self.loss!r} measures Euclidean distance, so it needs the L2 penalty.")

    @property
    def has_intercept(self) -> bool:
        return bool(self.intercept) or self.loss.owns_intercept

    @property
    def reads_view(self) -> bool:
        """Whether a user's function of ``v`` takes part."""
        return bool(self.constraints) or self.extra_cost is not None or self.loss.reads_view

    @property
    def loss_factor(self) -> float:
        """The objective is ``objective_factor * (penalty + loss_factor * weighted losses)``."""
        return 1.0 if self.loss.measures_distance else float(self.C)

    @property
    def objective_factor(self) -> float:
        return 2.0 * self.C if self.loss.measures_distance else 1.0

    def __repr__(self) -> str:
        always = ("loss", "C", "kernel")
        defaults = Declaration().parameters()
        shown = [f"{k}={x!r}" for k, x in self.parameters().items() if k in always or x != defaults[k]]
        return f"{type(self).__name__}({', '.join(shown)})"
