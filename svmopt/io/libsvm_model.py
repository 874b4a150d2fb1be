"""LIBSVM's model file, as ``svm-train`` writes it."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Array, Matrix
from .disk import PathLike, naming, read_text
from .libsvm_data import parse_rows, without_index_zero

CLASSIFIERS = ("c_svc", "nu_svc")
SVM_TYPES = (*CLASSIFIERS, "one_class", "epsilon_svr", "nu_svr")  # in the order of svm-train's -s
KERNEL_FIELDS = {  # in the order of its -t
    "linear": (), "polynomial": ("degree", "gamma", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """In LIBSVM's signs: a decision value is kernel(z, support_vectors) @ coef - rho.

    Pairs of classes run (0, 1), (0, 2), ..., (1, 2), ... over ``labels``, and a positive value favours the first.
    For the pair (i, j), class i's coefficients are in row j - 1 of ``coef``, and class j's in row i.
    """

    svm_type: str
    kernel_type: str
    degree: int
    gamma: float
    coef0: float
    labels: Array  # in the file's order; empty in regression and one-class models
    rho: Array  # one a pair
    counts: Array  # support vectors of each label, which are grouped in that order
    coef: Array  # (classes - 1, support vectors), like scikit-learn's multiclass dual_coef_
    support_vectors: Matrix  # CSR, as wide as its last nonzero feature; or, precomputed, training rows from 0


def read_libsvm_model(path: PathLike) -> LibsvmModel:
    with naming(path) as file:
        text = read_text(file)
        lines = [line.split() for line in text.split("\n")]
        if not text.lstrip().startswith("svm_type") or ["SV"] not in lines:
            raise ValueError("it is not a whole LIBSVM model, which starts with svm_type and has a line 'SV'.")
        if not text.rstrip(" ").endswith("\n"):  # a number cut short would still be a number
            raise ValueError("it is truncated: its last line has no end.")
        start = lines.index(["SV"]) + 1
        return _model({words[0]: words[1:] for words in lines[:start] if words}, lines[start:], start + 1)


def _model(header: dict[str, list[str]], lines: list[list[str]], first_line: int) -> LibsvmModel:
    def numbers(name: str, count: int = 1, kind: type = float) -> Array:
        try:
            values: Array = np.array(header.get(name, []), dtype=kind)
            if len(values) == count and np.isfinite(values).all():
                return values
        except (ValueError, OverflowError):
            pass
        raise ValueError(f"its line {name!r} must hold {count} {'whole' if kind is int else 'finite'} number(s).")

    svm_type, kernel_type = (" ".join(header.get(name, [])) for name in ("svm_type", "kernel_type"))
    if svm_type not in SVM_TYPES or kernel_type not in KERNEL_FIELDS:
        raise ValueError(f"LIBSVM has no svm_type {svm_type!r} with kernel_type {kernel_type!r}.")
    kernel = {"degree": 3, "gamma": 0.0, "coef0": 0.0}
    kernel |= {name: numbers(name, 1, type(kernel[name])).item() for name in KERNEL_FIELDS[kernel_type]}
    classes, total = numbers("nr_class", 1, int).item(), numbers("total_sv", 1, int).item()
    if classes < 2 or (classes > 2 and svm_type not in CLASSIFIERS):
        raise ValueError(f"a {svm_type} model cannot have nr_class {classes}.")
    rho = numbers("rho", classes * (classes - 1) // 2)
    labels, counts = (numbers(name, classes * (svm_type in CLASSIFIERS), int) for name in ("label", "nr_sv"))
    rows = [words for words in lines if words]
    if len(rows) != total or (len(counts) and (counts.sum() != total or counts.min() < 0)):
        raise ValueError(f"it is truncated or damaged: its header does not count its {len(rows)} support vectors.")
    try:
        coef = np.array([words[: classes - 1] for words in rows], dtype=float).reshape(total, classes - 1).T
        if not np.isfinite(coef).all():
            raise ValueError
    except ValueError:
        raise ValueError(f"each support vector must start with {classes - 1} finite coefficient(s).") from None
    vectors, _ = parse_rows("\n".join(" ".join(words[classes - 2 :]) for words in lines), first_line)
    if kernel_type == "precomputed":
        vectors = vectors[:, :1].toarray().ravel().astype(int) - 1
        if (vectors < 0).any():
            raise ValueError("each support vector of a precomputed kernel must be 0:ROW, with rows counted from 1.")
    elif not (vectors.indices == 0).any():
        vectors = without_index_zero(vectors)
    degree, gamma, coef0 = kernel.values()
    return LibsvmModel(svm_type, kernel_type, int(degree), gamma, coef0, labels, rho, counts, coef, vectors)
