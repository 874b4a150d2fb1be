"""How well predictions match labels, in the measures that svm-predict prints."""

from typing import Any

import numpy as np

from ..model.arrays import Array
from ..model.losses import NOVELTY, REGRESSION


def as_text(values: Array) -> list[str]:
    """Whole numbers are written without a point, as LIBSVM writes them."""
    return [str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in values.tolist()]


def scores(task: str, y: Array | None, predicted: Array) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": len(predicted)}
    if task == NOVELTY:
        found["outliers"] = int((predicted < 0).sum())
    if y is None or (task == NOVELTY and not set(as_text(y)) <= {"1", "-1"}):
        return found
    if task == REGRESSION:
        if y.dtype.kind not in "fiu":
            raise ValueError(f"A regression needs numbers as labels, not text such as {y[0].item()!r}.")
        varied = np.ptp(y) > 0 and np.ptp(predicted) > 0
        correlation = float(np.corrcoef(y, predicted)[0, 1] ** 2) if varied else None
        return found | {"mean_squared_error": float(np.mean((y - predicted) ** 2)), "squared_correlation": correlation}
    correct = sum(a == b for a, b in zip(as_text(y), as_text(predicted), strict=True))
    return found | {"correct": correct, "accuracy": correct / len(y)}


def described(found: dict[str, Any]) -> str:
    parts = []
    if "accuracy" in found:
        parts.append(f"Accuracy = {100 * found['accuracy']:g}% ({found['correct']}/{found['rows']})")
    if "mean_squared_error" in found:
        parts.append(f"Mean squared error = {found['mean_squared_error']:g}")
    if found.get("squared_correlation") is not None:
        parts.append(f"Squared correlation = {found['squared_correlation']:g}")
    if "outliers" in found:
        parts.append(f"Outliers = {found['outliers']}/{found['rows']}")
    return ", ".join(parts) or f"Predicted {found['rows']} rows, which have no labels."
