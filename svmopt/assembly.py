"""From a solver's answer to the Solution that a user receives."""

from dataclasses import replace
from typing import Any

import numpy as np

from .canonical.answer import Answer
from .canonical.data import Data
from .canonical.instance import Instance
from .model.arrays import EPS, Array, Matrix, stack, take_rows
from .model.kernel_algebra import BaseKernel
from .model.losses import CLASSIFICATION
from .predictor import Predictor
from .solution import Solution
from .verification.certificate import Certificate


def assemble(instance: Instance, answer: Answer, certificate: Certificate, **how: Any) -> Solution:
    svm, data, n = instance.svm, instance.data, instance.n
    assert answer.values is not None
    support, basis, coef = _expansion(instance, answer)
    f, b = answer.values[:n], answer.b + instance.shift
    if answer.w is not None:
        norm = float(np.linalg.norm(answer.w))
        b -= 0.0 if instance.centre is None else float(instance.centre @ answer.w)
    else:
        assert answer.coef is not None
        norm = max(float(answer.coef @ (answer.values - b)), 0.0) ** 0.5
    predictor = Predictor(
        svm.kernel, basis, coef, answer.b, data.task, data.X.shape[1], answer.w, instance.centre, instance.shift,
        classes=data.classes, feature_names=data.feature_names,
    )  # fmt: skip
    variables = svm.loss.named_variables(answer.variables | {"b": b}, norm)
    if svm.loss.measures_distance:
        diagonal = instance.base_space.diagonal[:n]
        predictor, f = _as_distance(predictor, diagonal), 2 * f - diagonal
        b = predictor.b
    multipliers = [_price(group) for group in answer.multipliers or ()]
    free = answer.alpha != 0 if answer.free is None else answer.free
    margin, slack = (data.y * f if data.task == CLASSIFICATION else f, svm.loss.slack(data.y, f, variables, data.task))
    if instance.centre is not None and answer.w is not None:
        lost = EPS * (np.abs(instance.centre) @ np.abs(answer.w))
        if lost > certificate.tol * np.abs(f).mean():
            certificate = certificate.assuming(
                f"b is rounded by {lost:.0e}; decision_function avoids that by centring X"
            )
    return Solution(
        svm, predictor, certificate, answer.alpha, answer.w, b, support, margin, slack, free, norm, multipliers,
        variables, **how,
    )  # fmt: skip


def _price(group: list[Array]) -> Any:
    """A number for a scalar constraint, an array for a vector one, and a list if the function gave several."""
    prices = [x.item() if x.shape == () else x for x in group]
    return prices[0] if len(prices) == 1 else prices


def _expansion(instance: Instance, answer: Answer) -> tuple[Array, Matrix, Array]:
    """(support, basis, coef), with sum_j coef_j phi(basis_j) = w."""
    if answer.w is None:
        assert answer.coef is not None
        used = np.flatnonzero(answer.coef)
        basis = used if instance.svm.kernel.precomputed else instance.points[used]
        return used[used < instance.n], basis, answer.coef[used]
    support = np.flatnonzero(answer.alpha)
    basis, coef = take_rows(instance.data.X, support), (answer.alpha * instance.label_signs)[support]
    rest = answer.w - coef @ basis
    # Constraints and other penalties leave the span. A tiny entry of w still counts if its column is huge.
    effect, whole = (np.abs(basis @ x).max(initial=0) for x in (rest, answer.w))
    if np.abs(rest).max() > 1e-9 * np.abs(answer.w).max() or effect > 1e-6 * whole:
        basis, coef = stack([basis, rest[None]]), np.append(coef, 1.0)
    return support, basis, coef


def has_constant_diagonal(kernel: BaseKernel, diagonal: Array) -> bool:
    """Whether k(z, z) is taken to be the same everywhere, so that a distance keeps it in b."""
    return kernel.rbf_gamma is not None or (kernel.precomputed and not np.ptp(diagonal))


def _as_distance(predictor: Predictor, diagonal: Array) -> Predictor:
    """2 f(z) - k(z, z), which is R^2 - |phi(z) - w|^2. A constant k(z, z) becomes part of b."""
    constant = has_constant_diagonal(predictor.kernel, diagonal)
    w, b = None if predictor.w is None else 2 * predictor.w, 2 * predictor.b - constant * float(diagonal[0])
    return replace(predictor, coef=2 * predictor.coef, w=w, b=b, less_diagonal=not constant)


def unmerge(instance: Instance, answer: Answer, data: Data, new_row: Array) -> tuple[Instance, Answer]:
    """Undo ``merge_duplicates``: equal samples share their multiplier in proportion to their weights."""
    assert answer.values is not None and answer.free is not None
    totals = instance.data.weights[new_row]
    share = np.divide(data.weights, totals, out=np.zeros(len(totals)), where=totals > 0)
    whole = Instance(instance.svm, data)
    whole.centre, whole.shift = instance.centre, instance.shift
    coef = None if answer.coef is None else answer.coef[new_row] * share
    alpha, free = answer.alpha[new_row] * share, answer.free[new_row] & (share > 0)
    return whole, replace(answer, coef=coef, values=answer.values[new_row], alpha=alpha, free=free)
