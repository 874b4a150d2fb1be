"""A user's function, cut loose from the variables around it.

A lambda made in a loop reads the loop's variable when it is called. Functions of the data cannot be
evaluated when they are declared, so the values that they refer to are captured instead.
"""

import copy
import dis
import functools
import pickle
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


def marked_copy(value: Any) -> Any:
    """A deep copy. A cvxpy variable in it is a new unknown, so it is marked, to be refused if it is used as one."""
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(value, copies)
    for item in copies.values():
        if type(item).__name__ == "Variable" and type(item).__module__.startswith("cvxpy"):
            item.made_outside = True
    return twin


@dataclass(frozen=True, eq=False)
class Snapshot:
    function: Callable[..., Any]

    @classmethod
    def of(cls, function: Callable[..., Any], capture: Callable[[Any], Any] = marked_copy) -> "Snapshot":
        if isinstance(function, Snapshot):
            return function
        written = function.func if isinstance(function, functools.partial) else function
        return cls(_captured(function, getattr(written, "__globals__", None), capture, {}))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def identity(self) -> Any:
        return fingerprint(self.function)

    def __reduce__(self) -> Any:
        import cloudpickle  # plain pickle cannot carry a lambda

        return _restore, (cloudpickle.dumps(self.function),)


def _restore(pickled: bytes) -> Snapshot:
    import cloudpickle

    return Snapshot(cloudpickle.loads(pickled))


def fingerprint(value: Any, depth: int = 12) -> Any:
    """A hashable stand-in that is equal for equal contents."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, value.tobytes()
    if depth and isinstance(value, dict):
        return frozenset((key, fingerprint(item, depth - 1)) for key, item in value.items())
    if depth and isinstance(value, list | tuple):
        return tuple(fingerprint(item, depth - 1) for item in value)
    if depth and isinstance(value, functools.partial):
        return fingerprint([value.func, value.args, value.keywords], depth)
    if depth and isinstance(value, types.FunctionType):
        code = value.__code__
        cells = [_contents(cell) for cell in value.__closure__ or ()]
        used = [value.__globals__.get(name) for name in _global_names(code)]
        parts = [code.co_consts, cells, used, value.__defaults__, value.__kwdefaults__]
        return code.co_code, code.co_names, fingerprint(parts, depth - 1)
    try:
        hash(value)
    except TypeError:  # a data frame, a sparse matrix, a set
        import joblib

        try:
            return joblib.hash(value)
        except (TypeError, AttributeError, pickle.PicklingError):  # it holds a module, a lambda or a lock
            return id(value)
    return value


def _global_names(code: types.CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


def _contents(cell: types.CellType) -> Any:
    return None if cell == types.CellType() else cell.cell_contents


def _captured(value: Any, home: Any, capture: Callable[[Any], Any], seen: dict[int, Any]) -> Any:
    """``value`` as it is now. Functions written in the module ``home`` are followed into."""
    if isinstance(value, types.ModuleType):
        return value

    def each(values: dict[Any, Any]) -> dict[Any, Any]:
        return {key: _captured(item, home, capture, seen) for key, item in values.items()}

    if isinstance(value, functools.partial):
        function, *arguments = (_captured(item, home, capture, seen) for item in (value.func, *value.args))
        return functools.partial(function, *arguments, **each(value.keywords))
    if not isinstance(value, types.FunctionType):
        try:
            return capture(value)
        except TypeError:  # files and locks cannot be copied, and hold no parameter
            return value
    if value.__globals__ is not home:
        return value
    if id(value) not in seen:
        scope: dict[str, Any] = {
            name: home[name] for name in ("__builtins__", "__name__", "__package__") if name in home
        }
        cells = tuple(types.CellType() for _ in value.__closure__ or ())
        twin = seen[id(value)] = types.FunctionType(value.__code__, scope, value.__name__, None, cells)
        twin.__defaults__ = tuple(_captured(item, home, capture, seen) for item in value.__defaults__ or ()) or None
        twin.__kwdefaults__ = each(value.__kwdefaults__ or {}) or None
        for name in set(_global_names(value.__code__)) & home.keys():
            scope[name] = _captured(home[name], home, capture, seen)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = _captured(_contents(original), home, capture, seen)
    return seen[id(value)]
