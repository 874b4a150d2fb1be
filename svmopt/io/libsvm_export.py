"""Writing a model in LIBSVM's format."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ..estimators.base import Estimator
from ..estimators.expansion import Block
from ..model.arrays import Array, Matrix, stack
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import Polynomial, Sigmoid
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from ..solution import Solution
from .disk import PathLike, replacing
from .file_model import FileModel
from .libsvm_model import KERNEL_FIELDS

_TYPES = {CLASSIFICATION: "c_svc", REGRESSION: "epsilon_svr", NOVELTY: "one_class"}


def export_libsvm(model: Any, path: PathLike) -> None:
    """Write a Solution or a fitted estimator as a model for ``svm-predict``, with the same decision values."""
    if isinstance(model, Estimator):
        check_is_fitted(model)
    elif not isinstance(model, Solution | FileModel):
        raise ValueError(f"export_libsvm takes a Solution or an svmopt estimator, not a {type(model).__name__}.")
    if getattr(model, "_samples", None) is not None:
        raise ValueError("LIBSVM's format cannot hold a kernel function.")
    lines = list(_lines(FileModel.of(model)))
    with replacing(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def kernel_header(kernel: BaseKernel) -> dict[str, Any]:
    if kernel.rbf_gamma is not None:
        return {"kernel_type": "rbf", "gamma": kernel.rbf_gamma}
    if not (kernel.linear or kernel.precomputed or isinstance(kernel, Polynomial | Sigmoid)):
        raise ValueError(f"LIBSVM has no kernel {kernel!r}. It has: {', '.join(KERNEL_FIELDS)}.")
    values = {name: (int if name == "degree" else float)(x) for name, x in kernel.parameters().items()}
    return {"kernel_type": type(kernel).__name__.lower()} | values


def whole_labels(classes: Array) -> list[int]:
    labels = classes.tolist()
    if not all(isinstance(x, int | float) and x == int(x) and abs(x) < 2**31 for x in labels):
        raise ValueError(f"LIBSVM's labels are whole numbers, and these are not: {labels[:5]}. Number the classes.")
    return [int(x) for x in labels]


def _lines(saved: FileModel) -> Iterator[str]:
    if saved.scaling is not None:
        raise ValueError("LIBSVM's format cannot hold the model's scaling. Scale the data first, as with svm-scale.")
    header = {"svm_type": getattr(saved.model, "_impl", _TYPES[saved.task])} | kernel_header(saved.kernel)
    basis, blocks, b, classes = _expansion(saved.model)
    labels = [] if classes is None else whole_labels(classes)
    if len(labels) > 2:
        owners, coef = _by_pair(blocks, len(labels))
    else:  # LIBSVM's positive class comes first
        coef, labels = np.vstack([part for _, part in blocks]).astype(float), labels[::-1]
        owners = (coef[:, 0] < 0) * len(labels[1:])
    header |= {"nr_class": max(len(labels), 2), "total_sv": len(coef), "rho": (-b).tolist()}
    if labels:
        header |= {"label": labels, "nr_sv": np.bincount(owners, minlength=len(labels)).tolist()}
    for name, value in header.items():
        yield " ".join(map(str, [name, *(value if isinstance(value, list) else [value])]))
    yield "SV"
    vectors = [f"0:{row + 1}" for row in basis] if saved.kernel.precomputed else _pairs(basis, saved.columns.zero_based)
    for i in np.argsort(owners, kind="stable"):
        yield " ".join([*map(str, coef[i].tolist()), vectors[i]])


def _pairs(basis: Matrix, zero_based: bool | None) -> list[str]:
    rows = sparse.csr_array(basis if sparse.issparse(basis) else basis.astype(float)).sorted_indices()
    pairs = [f"{j + (not zero_based)}:{x}" for j, x in zip(rows.indices.tolist(), rows.data.tolist(), strict=True)]
    return [" ".join(pairs[start:stop]) for start, stop in zip(rows.indptr, rows.indptr[1:], strict=False)]


def _expansion(model: Any) -> tuple[Matrix, list[Block], Array, Array | None]:
    """(basis, its blocks of coefficients, the intercepts, the classes)"""
    if isinstance(model, Solution):
        if model.predictor.less_diagonal:
            raise ValueError("LIBSVM's format cannot hold a distance from a centre, except with the RBF kernel.")
        return model.basis, [(np.array([0]), model.coef[:, None])], np.array([model.b], float), model.classes
    if len(model.intercept_) > 1 and not model._by_pair():
        raise ValueError('LIBSVM votes among pairs of classes. Fit with multi_class="ovo".')
    basis, blocks = model._basis, list(model._blocks)
    if model.kernel_.linear:  # constraints and other penalties take w out of the support vectors' span
        rest, start = model._planes[0].T.copy(), 0
        for machines, coef in blocks:
            rest[machines] -= coef.T @ basis[start : (start := start + len(coef))]
        used = np.flatnonzero(np.abs(rest).max(axis=1) > 1e-9 * np.abs(model._planes[0]).max(axis=0))
        basis, blocks = stack([basis, rest[used]]), blocks + [(np.array([m]), np.ones((1, 1))) for m in used]
    return basis, blocks, model.intercept_, getattr(model, "classes_", None)


def _by_pair(blocks: list[Block], count: int) -> tuple[Array, Array]:
    """Each vector's class, and its coefficients against the other classes. A class's own block comes first."""
    first, second = np.triu_indices(count, 1)
    owners, rows = [], []
    for position, (machines, coef) in enumerate(blocks):
        owner = position if position < count else first[machines[0]]
        rows.append(np.zeros((len(coef), count - 1)))
        rows[-1][:, np.where(first[machines] == owner, second[machines] - 1, first[machines])] = coef
        owners += [owner] * len(coef)
    return np.array(owners, int), np.vstack(rows)
