"""Declarations from the tables of a study file."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..io.variant_file import read_variant
from ..model.value import UserFunction, Value
from ..svm import SVM

_PARTS = ("loss", "kernel", "penalty", "constraints")


def declaration(entry: Mapping[str, Any], folder: Path) -> SVM:
    """An SVM from its fields, applied over ``svm``: a declaration, or "FILE.py:NAME"."""
    fields = dict(entry)
    svm = fields.pop("svm", SVM())
    if isinstance(svm, str):
        found = read_variant(str(folder / svm))
        svm = found if isinstance(found, SVM) else SVM(found)
    if not isinstance(svm, SVM):
        raise ValueError(f'svm must be an SVM or "FILE.py:NAME", but is {svm!r}.')
    return svm.replace(**{name: setting(name, value) for name, value in fields.items()})


def setting(name: str, value: Any) -> Any:
    """A parameter's value. A part is a public class's name, or a table such as {name = "RBF", gamma = 0.1}."""
    if name not in _PARTS or not isinstance(value, str | Mapping | list):
        return value
    if isinstance(value, list):
        return tuple(setting(name, item) for item in value)
    arguments = {"name": value} if isinstance(value, str) else dict(value)
    catalogue, wanted = _catalogue(), str(arguments.pop("name", ""))
    kinds = {known.lower(): kind for known, kind in catalogue.items()}
    if (kind := kinds.get(wanted.lower().replace("_", "").replace("-", ""))) is None:
        raise ValueError(f"{name} names {wanted!r}, which is not one of {', '.join(catalogue)}.")
    return kind(**arguments)


def _catalogue() -> dict[str, type]:
    public = vars(import_module("svmopt"))
    classes = {name: x for name, x in sorted(public.items()) if isinstance(x, type) and issubclass(x, Value)}
    return {name: kind for name, kind in classes.items() if not issubclass(kind, UserFunction | SVM)}
