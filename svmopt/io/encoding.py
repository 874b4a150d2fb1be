"""A model as a JSON tree and plain arrays, and back. Only the classes in ``known_classes`` are ever built."""

import dataclasses
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .. import estimators
from ..model.arrays import Array, Matrix, is_sparse
from ..model.declaration import Declaration
from ..model.kernel_algebra import BaseKernel
from ..model.losses import BaseLoss
from ..model.value import Value
from ..predictor import Predictor
from ..solution import Solution, Trace, TracePoint
from ..svm import SVM
from ..verification.certificate import KKT, Certificate, Offender
from .dataset import Columns
from .file_model import FileModel, Scaling

_PLAIN_KINDS = "biufUSmM"
_SCALARS = {np.dtype(code).name: np.dtype(np.dtype(code).name).type for code in "?bhiqBHIQefdU"}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Unstored(BaseLoss):
    """Stands in a loaded estimator for its user's functions, so that a new fit cannot quietly do without them."""

    description: str

    def _refuse(self, *arguments: Any, **named: Any) -> Any:
        raise ValueError(f"A model file holds no code. To fit again, pass svm={self.description} anew.")

    expression = slack_form = terms = curve = _refuse


def _family(kind: Any) -> Iterator[type]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)


@cache
def known_classes() -> dict[str, type]:
    records = (c for base in (Value, Certificate) for c in _family(base) if dataclasses.is_dataclass(c))
    fitted = (getattr(estimators, name) for name in estimators.__all__)
    others = (Solution, Predictor, KKT, Offender, Trace, TracePoint, FileModel, Scaling, Columns)
    return {c.__name__: c for c in (*records, *fitted, *others) if c.__module__.startswith("svmopt.")}


def encode(value: Any, arrays: list[Array]) -> Any:
    """The tree for ``value``. Arrays are added to ``arrays``, and the tree holds their positions."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is Fraction:
        return {"fraction": [hex(value.numerator), hex(value.denominator)]}
    if kind in (list, tuple, Trace, TracePoint, Offender):
        return {"class": kind.__name__, "items": [encode(item, arrays) for item in value]}
    if kind is dict:
        return {"dict": [[encode(key, arrays), encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return {"scalar": value.item(), "dtype": value.dtype.name if value.dtype.kind != "U" else "str"}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": [encode(item, arrays) for item in value.flat], "shape": value.shape}
    if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if is_sparse(value):
        rows = value.tocsr()
        parts = [encode(part, arrays) for part in (rows.data, rows.indices, rows.indptr)]
        return {"csr": parts, "shape": [*map(int, rows.shape)], "matrix": sparse.isspmatrix(value)}
    if known_classes().get(kind.__name__) is not kind:
        raise ValueError(
            f"{value!r:.200} cannot be saved: a model file holds numbers and text, never code. A kernel must be "
            "built in, or Precomputed(), and labels and parameters must be numbers or text."
        )
    return {"class": kind.__name__, "fields": {name: encode(x, arrays) for name, x in _fields(value).items()}}


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        fields = {name: x for name, x in vars(value).items() if name != "_metadata_request"}
    if isinstance(svm := fields.get("svm"), Declaration) and not _storable(svm):
        fields["svm"] = None if isinstance(value, Solution) else SVM(Unstored(repr(svm)), svm.C, svm.kernel)
    return fields


def _storable(svm: Declaration) -> bool:
    try:
        encode(svm, [])
    except ValueError:
        return False
    return True


def decode(tree: Any, arrays: dict[str, Array]) -> Any:
    match tree:
        case None | bool() | int() | float() | str():
            return tree
        case {"fraction": [numerator, denominator]}:
            return Fraction(int(numerator, 16), int(denominator, 16))
        case {"class": "list" | "tuple" | "Trace" as name, "items": items}:
            return {"list": list, "tuple": tuple, "Trace": Trace}[name](decode(item, arrays) for item in items)
        case {"class": "TracePoint" | "Offender" as name, "items": items}:
            return known_classes()[name](*(decode(item, arrays) for item in items))
        case {"dict": pairs}:
            return {decode(key, arrays): decode(item, arrays) for key, item in pairs}
        case {"scalar": bool() | int() | float() | str() as item, "dtype": str(name)} if name in _SCALARS:
            return _SCALARS[name](item)
        case {"objects": list(items), "shape": shape}:
            return np.fromiter((decode(item, arrays) for item in items), object, len(items)).reshape(shape)
        case {"array": int(position)} if arrays[f"arr_{position}"].dtype.kind in _PLAIN_KINDS:
            return arrays[f"arr_{position}"]
        case {"csr": parts, "shape": [int(rows), int(columns)], "matrix": matrix}:
            kind = sparse.csr_matrix if matrix else sparse.csr_array
            data, indices, starts = (decode(part, arrays) for part in parts)
            result = kind((data, indices, starts), shape=(rows, columns))
            result.check_format(full_check=True)  # compiled loops trust the indices
            return result
        case {"class": str(name), "fields": dict(fields)} if name in known_classes():
            return _built(known_classes()[name], {key: decode(item, arrays) for key, item in fields.items()})
    raise ValueError(f"unknown entry {tree!r:.80}")


def _built(kind: type, fields: dict[str, Any]) -> Any:
    if issubclass(kind, BaseEstimator):
        if any(callable(getattr(kind, name, None)) for name in fields):
            raise ValueError(f"a field hides a method of {kind.__name__}")
        estimator: Any = object.__new__(kind)
        vars(estimator).update(fields)
        if fields.get("_samples") is None:
            rows = sum(len(coef) for _, coef in fields["_blocks"])
            _check_basis(fields["kernel_"], fields["_basis"], rows, fields["n_features_in_"])
        return estimator
    value = kind(**fields)
    if isinstance(value, Predictor):
        _check_basis(value.kernel, value.basis, len(value.coef), value.n_features)
    return value


def _check_basis(kernel: BaseKernel, basis: Matrix, rows: int, features: int) -> None:
    """Compiled loops do not check their bounds."""
    shape = (rows,) if kernel.precomputed else (rows, features)
    if basis.shape != shape or (kernel.precomputed and not ((basis >= 0) & (basis < features)).all()):
        raise ValueError("the shapes of its arrays disagree")
