"""Hashes that are the same in every process, so that a resumed study knows its own rows."""

import hashlib
import types
from typing import Any

import joblib
import numpy as np

from ..model.arrays import is_sparse
from ..model.value import Value


def digest(value: Any) -> str:
    """The prefix keeps a spreadsheet from reading digits such as 12e345 as a number."""
    return "sha256:" + hashlib.sha256(_content(value)).hexdigest()[:20]


def _content(value: Any) -> bytes:
    if isinstance(value, Value):
        value = value._identity()
    if isinstance(value, types.CodeType):
        value = value.co_code, value.co_names, value.co_consts
    if is_sparse(value):
        value = value.shape, value.indptr.astype(np.int64), value.indices.astype(np.int64), value.data
    if isinstance(value, np.ndarray):
        numeric = value.dtype.kind in "biuf"
        entries = hashlib.sha256(np.ascontiguousarray(value, "<f8").data).digest() if numeric else value.tolist()
        value = value.shape, entries
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple | frozenset):
        parts = [_content(item) for item in value]
        return hashlib.sha256(repr(sorted(parts) if isinstance(value, frozenset) else parts).encode()).digest()
    if isinstance(value, types.ModuleType | types.FunctionType | type):
        return value.__name__.encode()
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # C = 1 and C = 1.0 are one setting
    return (repr(value) if isinstance(value, str | bytes | int | float | None) else joblib.hash(value)).encode()
