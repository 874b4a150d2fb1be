"""Writing a model in LIBSVM's format."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ..estimators.base import Estimator
from ..estimators.expansion import Block
from ..model.arrays import Array, Matrix, dense, stack
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import Polynomial, Sigmoid
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from ..solution import Solution
from .disk import PathLike, replacing
from .file_model import FileModel
from .libsvm_model import KERNEL_FIELDS

_TYPES = {CLASSIFICATION: "c_svc", REGRESSION: "epsilon_svr", NOVELTY: "one_class"}
_LARGEST_CORRECTION = 10_000_000  # entries of a dense least-squares problem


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
        count = len(model.coef if model.w is None else model.support)
        basis, blocks = model.basis[:count], [(np.array([0]), model.coef[:count, None].astype(float))]
        w = None if model.predictor.w is None else model.predictor.w[None].astype(float)
        b, classes = np.array([model.b], float), model.classes
    elif len(model.intercept_) > 1 and not model._by_pair():
        raise ValueError('LIBSVM votes among pairs of classes. Fit with multi_class="ovo".')
    else:
        basis, blocks, w = model._basis, model._blocks, model._planes[0].T if model.kernel_.linear else None
        b, classes = model.intercept_, getattr(model, "classes_", None)
    return *((basis, blocks) if w is None else _adding_up_to(w, basis, blocks)), b, classes


def _adding_up_to(w: Array, basis: Matrix, blocks: list[Block]) -> tuple[Matrix, list[Block]]:
    """LIBSVM knows w only as a sum of vectors, while a linear model keeps it apart from its multipliers.

    On unscaled data the two differ by a rounding error that shows in predictions; the coefficients absorb it.
    With constraints or another penalty they differ outright, and the remainder becomes one more vector.
    """
    starts = np.cumsum([0, *(len(coef) for _, coef in blocks)])
    blocks, vectors, extra = [(machines, coef.copy()) for machines, coef in blocks], [basis], []
    for m, target in enumerate(w):
        own = [(starts[i], c[:, list(machines).index(m)]) for i, (machines, c) in enumerate(blocks) if m in machines]
        rows = basis[np.concatenate([start + np.flatnonzero(column) for start, column in own])]
        coef = np.concatenate([column[column != 0] for _, column in own])
        rest, negligible = target - coef @ rows, 1e-9 * np.abs(target).max()
        if np.abs(rest).max() <= negligible:
            continue
        if 0 < rows.shape[0] * rows.shape[1] <= _LARGEST_CORRECTION:
            change = np.linalg.lstsq(dense(rows).T, rest)[0]
            if np.abs(change).max() <= 1e-6 * np.abs(coef).max() and np.abs(rest - change @ rows).max() <= negligible:
                for _, column in own:
                    used = np.flatnonzero(column)
                    column[used], change = column[used] + change[: len(used)], change[len(used) :]
                continue
        vectors.append(rest[None])
        extra.append((np.array([m]), np.ones((1, 1))))
    return stack(vectors), blocks + extra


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
