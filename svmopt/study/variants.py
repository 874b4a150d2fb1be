"""Declarations from the tables of a study file."""

import runpy
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..model.value import UserFunction, Value
from ..svm import SVM

_PARTS = ("loss", "kernel", "penalty", "constraints")


def declaration(entry: Mapping[str, Any], folder: Path) -> SVM:
    """An SVM from its fields, applied over ``svm``: a declaration, or "FILE.py:NAME"."""
    fields = dict(entry)
    svm = fields.pop("svm", SVM())
    if isinstance(svm, str):
        file, name = svm.rsplit(":", 1) if ".py:" in svm else (svm, "svm")
        try:
            svm = runpy.run_path(str(folder / file)).get(name)
        except Exception as error:
            raise ValueError(f"{file} failed: {type(error).__name__}: {error}") from error
        if not isinstance(svm, SVM):
            raise ValueError(f"{file} does not define an SVM called {name!r}.")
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
