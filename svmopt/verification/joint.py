"""One certificate for several independent problems, such as the class pairs of a multiclass model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .certificate import KKT, Certificate

_PARTS_SHOWN = 5


@dataclass(frozen=True, repr=False)
class JointCertificate(Certificate):
    """Bounds on the sum of the parts' optima. ``ok`` only if every part is.

    ``relative_gap`` and ``kkt`` are the worst of any part, so that a large problem cannot hide a small one.
    ``parts`` is keyed by a pair of labels, or in one-vs-rest by a label.
    """

    parts: dict[Any, Certificate] = field(default_factory=dict, hash=False)

    @classmethod
    def from_parts(cls, parts: Mapping[Any, Certificate]) -> "JointCertificate":
        each = list(parts.values())
        worst = max(each, key=lambda part: abs(part.relative_gap))
        kkt = KKT(*map(max, zip(*(vars(part.kkt).values() for part in each), strict=True)))
        return cls(
            all(part.ok for part in each), sum(part.primal for part in each), sum(part.dual for part in each),
            sum(part.gap for part in each), worst.relative_gap, kkt, worst.tol,
            tuple(dict.fromkeys(text for part in each for text in part.assumptions)), worst.rounding,
            worst.worst_samples, dict(parts),
        )  # fmt: skip

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {"classes": list(key) if isinstance(key, tuple) else key, "certificate": part.to_dict()}
            for key, part in self.parts.items()
        ]
        return Certificate.to_dict(replace(self, parts={})) | {"parts": parts}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Certificate:
        keys = (tuple(x["classes"]) if isinstance(x["classes"], list) else x["classes"] for x in fields["parts"])
        parts = (Certificate.from_dict(x["certificate"]) for x in fields["parts"])
        return super().from_dict(fields | {"parts": dict(zip(keys, parts, strict=True))})

    def __str__(self) -> str:
        failed = sorted((x for x in self.parts.items() if not x[1].ok), key=lambda x: -abs(x[1].relative_gap))
        lines = [super().__str__(), f"  {len(self.parts) - len(failed)} of {len(self.parts)} binary problems certified"]
        lines += [f"    {key!r}: relative gap {part.relative_gap:.1e}" for key, part in failed[:_PARTS_SHOWN]]
        return "\n".join(lines)


def combine(parts: Mapping[Any, Certificate]) -> Certificate:
    """The certificate of all the parts: a lone part's own, and otherwise a joint one."""
    return next(iter(parts.values())) if len(parts) == 1 else JointCertificate.from_parts(parts)
