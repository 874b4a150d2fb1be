"""An instance's cvxpy problems, each built when first needed."""

from functools import cached_property
from typing import Any

from ..canonical.cone_program import ConeProgram
from ..canonical.instance import Instance
from .conic import ConicDual, ConicPrimal
from .dual import BoxDual
from .primal import Primal


class Forms:
    """The textbook's problems, or if ``scaled`` their well-scaled twins.

    On a path, the last instance's compiled problem is reused where only its parameters differ.
    """

    def __init__(self, instance: Instance, scaled: bool = False, unit: float | None = None) -> None:
        self.instance, self.scaled, self.unit = instance, scaled, unit
        self.on_path, self.reused = "path" in instance.shared and not scaled, False

    @cached_property
    def primal(self) -> Primal:
        reusable = self.on_path and self.instance.obstacle is None and self.instance.qp.curve is None
        return self._reuse("primal", lambda: Primal(self.instance, self.scaled, reusable, self.unit), reusable)

    @cached_property
    def box_dual(self) -> BoxDual:
        return self._reuse("dual", lambda: BoxDual(self.instance, self.scaled, self.on_path), self.on_path)

    def _reuse(self, form: str, build: Any, reusable: bool) -> Any:
        if not reusable:
            return build()
        built = self.instance.shared["path"]
        self.reused = form in built and built[form].load(self.instance)
        if not self.reused:
            built[form] = build()
        return built[form]

    @cached_property
    def program(self) -> ConeProgram:
        return ConeProgram(self.primal.problem, self.instance.target_size if self.scaled else 1.0)

    @cached_property
    def conic_primal(self) -> ConicPrimal:
        return ConicPrimal(self.program)

    @cached_property
    def conic_dual(self) -> ConicDual:
        return ConicDual(self.program)

    @property
    def has_box_dual(self) -> bool:
        return self.instance.obstacle is None and self.instance.qp.curve is None

    def shown(self, form: str) -> Any:
        """The builder whose problem, variables and constraints a user sees."""
        if form == "primal":
            return self.primal
        return self.box_dual if self.has_box_dual else self.conic_dual
