"""What a solve returns: a model, its multipliers and its certificate."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .model.arrays import Array, Matrix
from .model.losses import CLASSIFICATION
from .predictor import Predictor
from .verification.certificate import Certificate, Printable


class TracePoint(NamedTuple):
    iteration: int
    seconds: float
    primal: float
    dual: float
    relative_gap: float
    phase: str


class Trace(tuple[TracePoint, ...]):
    """True bounds on p* along a solve. ``seconds`` leaves out the time spent computing them."""

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(list(self), columns=list(TracePoint._fields))


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Printable):
    """A model with its certificate. Arrays by row follow the rows of the caller's X."""

    svm: Any  # the declaration; None in a loaded model whose declaration held a user's function
    predictor: Predictor
    certificate: Certificate
    alpha: Array
    w: Array | None
    b: float
    support: Array
    margin: Array  # y f(x) in classification, and otherwise f(x)
    slack: Array
    free: Array  # whether the row's multiplier lies strictly between its bounds
    norm: float  # |w| in feature space
    multipliers: list[Any] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    solver: str = ""
    form: str = ""
    polished: bool = False
    iterations: int = 0
    seconds: float = 0.0
    trace: Trace | None = None

    @property
    def coef(self) -> Array:
        return self.predictor.coef

    @property
    def basis(self) -> Matrix:
        """X[support], then any other rows that the model needs."""
        return self.predictor.basis

    @property
    def classes(self) -> Array | None:
        return self.predictor.classes

    @property
    def objective(self) -> float:
        return self.certificate.primal

    @property
    def functional_margin(self) -> Array:
        return self.margin

    @property
    def geometric_margin(self) -> Array:
        """Each row's signed distance from the boundary, in feature space."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.margin / self.norm

    @property
    def band_width(self) -> float:
        """The distance between the two margins: 2 / |w|, or 2 rho / |w| in a nu form."""
        return 2 * self.variables.get("rho", 1.0) / self.norm if self.norm else math.inf

    def decision_function(self, Z: Any) -> Array:
        return self.predictor.decision_function(Z)

    def predict(self, Z: Any) -> Array:
        """Labels, regression values, or +1 inside and -1 outside for unlabelled data."""
        return self.predictor.predict(Z)

    def kkt_cases(self) -> dict[str, Array]:
        """Row numbers by multiplier: ``zero``, ``free`` or ``bound``.

        A classifier also lists the rows with slack that are ``inside_margin``, and the ``misclassified``.
        """
        cases = {"zero": (self.alpha == 0) & ~self.free, "free": self.free, "bound": (self.alpha != 0) & ~self.free}
        if self.predictor.task == CLASSIFICATION:
            inside = (self.slack > self.certificate.tol**0.5) & (self.margin > 0)
            cases |= {"inside_margin": inside, "misclassified": self.margin <= 0}
        return {name: np.flatnonzero(rows) for name, rows in cases.items()}

    def to_dict(self) -> dict[str, Any]:
        """The solution as plain data for JSON. Numbers that are not finite become None."""
        names = (
            "solver form polished iterations seconds classes b w alpha coef support slack margin multipliers variables"
        )
        fields = {name: getattr(self, name) for name in names.split()}
        trace = None if self.trace is None else [point._asdict() for point in self.trace]
        return plain(fields | {"svm": repr(self.svm), "certificate": self.certificate.to_dict(), "trace": trace})

    def __str__(self) -> str:
        how = f"{self.solver} on the {self.form}" + ", then polished" * self.polished
        return (
            f"{self.svm or 'A loaded model'}\nSolved by {how}: {len(self.support):,} support vectors of "
            f"{len(self.alpha):,} rows, {self.iterations:,} iterations, {self.seconds:.2g} s\n{self.certificate}"
        )


def plain(value: Any) -> Any:
    """Nested containers and arrays as the dicts, lists, text and finite numbers that JSON holds."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
