"""What makes a declaration a value: immutable, comparable, printable and replaceable."""

import contextlib
import dataclasses
import math
import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .snapshot import Snapshot, fingerprint, marked_copy
from .trees import as_written


class Value:
    """Base of all declarations. Subclasses are frozen dataclasses, or extend ``UserFunction``."""

    def parameters(self) -> dict[str, Any]:
        """The parameters that ``replace`` can change, by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def _rebuild(self, parameters: dict[str, Any]) -> Self:
        return type(self)(**parameters)

    def replace(self, **changes: Any) -> Self:
        """A copy with other parameters. ``loss__tau`` and ``constraints__0__bound`` reach nested ones."""
        return self._rebuild(_changed(self.parameters(), changes, type(self).__name__))

    def nested_parameters(self) -> dict[str, Any]:
        """Every parameter at every depth, under the names that ``replace`` takes."""
        return _flattened(self.parameters())

    def _identity(self) -> Any:
        return type(self), fingerprint(self.parameters())

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Value) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(_printed(self.parameters()))})"


class UserFunction(Value):
    """A user's function with named parameters, which also read as attributes."""

    function: Snapshot
    _parameters: dict[str, Any]

    def __init__(self, function: Callable[..., Any], /, **parameters: Any) -> None:
        if not callable(function):
            raise ValueError(f"{type(self).__name__} takes a function, not {function!r}.")
        own = {name: _owned(x) for name, x in parameters.items()}
        self.__dict__.update(function=self._capture(function), _parameters=own)

    def _capture(self, function: Callable[..., Any]) -> Snapshot:
        return Snapshot.of(function)

    def evaluate(self, *arguments: Any) -> Any:
        return self.function(*arguments, **self._parameters)

    def tree(self, argument: Any) -> Any:
        """What the function makes of a cvxpy argument."""
        try:
            return as_written(self.evaluate(argument))
        except NotImplementedError as error:  # cvxpy's answer to < and >, among others
            raise ValueError(f"cvxpy cannot express {self!r}: {error}") from error

    def parameters(self) -> dict[str, Any]:
        return dict(self._parameters)

    def _rebuild(self, parameters: dict[str, Any]) -> Self:
        return type(self)(self.function, **parameters)

    def _identity(self) -> Any:
        return super()._identity(), self.function.identity()

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("_parameters", ()):
            return self._parameters[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(f"declarations are immutable: use replace({name}=...)")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join([self.function.name, *_printed(self._parameters)])})"


def _owned(parameter: Any) -> Any:
    """A copy that later edits cannot reach. Tables of numbers become arrays, which cvxpy reads row by row."""
    if isinstance(parameter, np.ndarray | list) or hasattr(parameter, "to_numpy"):
        with contextlib.suppress(ValueError):  # a ragged list, such as groups of features
            if (array := np.array(parameter)).dtype.kind in "biuf":
                return array
    return marked_copy(parameter) if isinstance(parameter, np.ndarray | list | dict | set) else parameter


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, closed: str = "()") -> None:
    """Refuse a parameter outside the interval whose brackets are ``closed``."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        x = float(value)
        if low < x < high or (x == low and closed[0] == "[") or (x == high and closed[1] == "]"):
            return
    kind = "a positive number" if (low, closed[0]) == (0, "(") else "a number"
    raise ValueError(f"{name} must be {kind} in {closed[0]}{low:g}, {high:g}{closed[1]}, but is {value!r}.")


def _printed(parameters: dict[str, Any]) -> list[str]:
    def text(x: Any) -> str:
        if isinstance(x, np.generic):
            return repr(x.item())
        return f"<array {x.shape}>" if hasattr(x, "shape") and math.prod(x.shape) > 8 else repr(x)

    return [f"{name}={text(value)}" for name, value in parameters.items()]


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple) and all(isinstance(item, Value) for item in value):
        return {str(position): item for position, item in enumerate(value)}
    return value.parameters() if isinstance(value, Value) else {}


def _flattened(parameters: dict[str, Any]) -> dict[str, Any]:
    flat = dict(parameters)
    for name, value in parameters.items():
        flat |= {f"{name}__{inner}": x for inner, x in _flattened(_children(value)).items()}
    return flat


def _changed(parameters: dict[str, Any], changes: dict[str, Any], owner: str) -> dict[str, Any]:
    nested: dict[str, dict[str, Any]] = {}
    for path, value in changes.items():
        name, _, rest = path.partition("__")
        if name not in parameters:
            known = ", ".join(_flattened(parameters)) or "none"
            raise ValueError(f"{owner} has no parameter {name!r}. Its parameters: {known}.")
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            parameters[name] = value
    for name, inner in nested.items():
        child = parameters[name]
        if isinstance(child, Value):
            parameters[name] = child.replace(**inner)
        else:
            parameters[name] = tuple(_changed(_children(child), inner, name).values())
    return parameters
