"""The result of a verification."""

import html
import math
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple


@dataclass(frozen=True)
class KKT:
    """The four optimality residuals, each relative. All are 0 at an exact optimum."""

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float

    @property
    def worst(self) -> float:
        return max(vars(self).values())


class Offender(NamedTuple):
    """A sample that spoils a certificate, and its share of the gap relative to the objective."""

    row: int
    alpha: float
    share: float


class Printable:
    """Shows the same fixed-width text in a terminal and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True, repr=False)
class Certificate(Printable):
    """dual <= p* <= primal, computed from the data and one point, given ``assumptions``.

    ``ok`` says that the relative gap and all four KKT residuals are within ``tol``.
    """

    ok: bool
    primal: float
    dual: float
    gap: float
    relative_gap: float
    kkt: KKT
    tol: float
    assumptions: tuple[str, ...] = ()
    rounding: float = 0.0  # the part of the relative gap that is an allowance for rounding
    worst_samples: tuple[Offender, ...] = ()

    @classmethod
    def judge(cls, primal: float, dual: float, kkt: KKT, tol: float, **details: Any) -> "Certificate":
        primal = math.inf if math.isnan(primal) else float(primal)
        dual = -math.inf if math.isnan(dual) else float(dual)
        kkt = KKT(*(math.inf if math.isnan(x) else float(x) for x in vars(kkt).values()))
        gap = primal - dual
        relative = ratio(gap, scale(primal, dual))
        return cls(abs(relative) <= tol and kkt.worst <= tol, primal, dual, gap, relative, kkt, tol, **details)

    def assuming(self, *assumptions: str) -> "Certificate":
        return replace(self, assumptions=(*self.assumptions, *assumptions)) if assumptions else self

    def without_bound(self, *reasons: str) -> "Certificate":
        """The residuals stand, and nothing bounds p* from below."""
        unbounded = replace(self, ok=False, dual=-math.inf, gap=math.inf, relative_gap=math.inf)
        return unbounded.assuming(*reasons)

    def to_dict(self) -> dict[str, Any]:
        samples = [sample._asdict() for sample in self.worst_samples]
        fields = asdict(self, dict_factory=lambda pairs: {k: float(x) if type(x) is Fraction else x for k, x in pairs})
        return fields | {"assumptions": list(self.assumptions), "worst_samples": samples}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Certificate":
        nested: dict[str, Any] = {"kkt": KKT(**fields["kkt"]), "assumptions": tuple(fields["assumptions"])}
        nested["worst_samples"] = tuple(Offender(**sample) for sample in fields["worst_samples"])
        return cls(**(fields | nested))

    def __str__(self) -> str:
        def residual(name: str, value: float) -> str:
            return f"  {name:<20}{value:.1e}" + ("" if self.ok or abs(value) <= self.tol else "  FAILS")

        lines = [
            f"{'Certified optimal' if self.ok else 'NOT certified'} at tolerance {self.tol:g}",
            f"  {'primal p':<20}{float(self.primal):.10g}",
            f"  {'dual d':<20}{float(self.dual):.10g}",
            residual("relative gap", float(self.relative_gap)),
            *(residual(name.replace("_", " "), value) for name, value in vars(self.kkt).items()),
        ]
        if self.worst_samples:
            lines.append("  worst samples:")
            lines += [f"    row {x.row}: alpha {x.alpha:.6g}, off by {x.share:.1e}" for x in self.worst_samples]
        return "\n".join(lines + [f"  assumes: {assumption}" for assumption in self.assumptions])


def scale(*bounds: float) -> float:
    """S: the largest finite magnitude. Never max(1, ...), which would pass any model at tiny C."""
    return max((abs(x) for x in bounds if math.isfinite(x)), default=0.0)


def ratio(part: float, whole: float) -> float:
    return 0.0 if part == 0 else float(part / whole) if whole else math.inf
