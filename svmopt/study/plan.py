"""From a study's description to its cells. Every mistake in it is refused here, before any solve."""

import math
import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import TooLargeError
from ..options import Options
from ..routes import require_known
from ..svm import SVM
from .datasets import SCALINGS, Dataset, load
from .digests import digest
from .variants import declaration, setting

MOST_CELLS = 1_000_000
_KEYS = ("data", "variants", "parameters", "solvers", "folds", "seeds", "scale", "options", "output")
_OPTIONS = ("tol", "max_iter", "time_limit", "polish", "strict", "memory", "solver_options")


@dataclass(frozen=True, eq=False)
class Protocol:
    """How every cell is run."""

    folds: int
    scale: str
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Cell:
    """One solve, and one row of the table."""

    dataset: str
    variant: str
    parameters: dict[str, Any]
    solver: str
    fold: int
    seed: int
    svm: SVM
    protocol: Protocol
    setup_hash: str  # of the declaration and the protocol

    @property
    def labels(self) -> dict[str, Any]:
        shown = {k: x if isinstance(x, numbers.Real | str) else repr(x) for k, x in self.parameters.items()}
        names = {"dataset": self.dataset, "variant": self.variant}
        return names | shown | {"solver": self.solver, "fold": self.fold, "seed": self.seed}

    @cached_property
    def key(self) -> str:
        return digest((self.dataset, self.variant, self.parameters, self.solver, self.fold, self.seed))


def plan(spec: Mapping[str, Any], folder: Path) -> tuple[dict[str, Dataset], list[Cell]]:
    """The data sets by name, and the cells in order. Paths are relative to ``folder``."""
    _require_among(spec, _KEYS, "A study")
    protocol = _protocol(spec)
    solvers = list(dict.fromkeys(str(name).lower() for name in _listed(spec.get("solvers", "auto"), "solvers")))
    for solver in solvers:
        require_known(solver)
    seeds = _listed(spec.get("seeds", 0), "seeds")
    if not all(isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**32 for seed in seeds):
        raise ValueError(f"seeds must be whole numbers from 0 to 2^32 - 1, but are {seeds}.")
    sources = _named(spec.get("data"), "data")
    repeats = len(sources) * len(solvers) * protocol.folds * len(seeds)
    settings = [(*x, digest((x[-1], vars(protocol)))) for x in _settings(spec, folder, repeats)]
    data = {}
    for name, source in sources.items():
        with _blaming(f"Data set {name!r}"):
            data[name] = load(source, folder)
    cells = (
        Cell(name, variant, parameters, solver, fold, int(seed), svm, protocol, setup)
        for name, (variant, parameters, svm, setup) in product(data, settings)
        for solver, seed, fold in product(solvers, seeds, range(protocol.folds))
    )
    return data, list({cell.key: cell for cell in cells}.values())


def _protocol(spec: Mapping[str, Any]) -> Protocol:
    folds, scale = spec.get("folds", 5), spec.get("scale", "none")
    if not isinstance(folds, numbers.Integral) or int(folds) < 2:
        raise ValueError(f"folds must be a whole number, 2 or more, but is {folds!r}.")
    if scale not in SCALINGS:
        raise ValueError(f"scale must be one of {', '.join(SCALINGS)}, but is {scale!r}.")
    _require_among(options := _table(spec.get("options", {}), "options"), _OPTIONS, "options")
    Options(**options)
    return Protocol(int(folds), scale, options)


def _settings(spec: Mapping[str, Any], folder: Path, repeats: int) -> list[tuple[str, dict[str, Any], SVM]]:
    """Each variant at each point of its grid. A nested parameter applies wherever it exists."""
    shared, size = _table(spec.get("parameters", {}), "parameters"), 0
    settings: list[tuple[str, dict[str, Any], SVM]] = []
    for name, entry in _named(spec.get("variants", {"hinge": {}}), "variants").items():
        with _blaming(f"Variant {name!r}"):
            fields = dict(entry) if isinstance(entry, Mapping) else {"svm": entry}
            own = _table(fields.pop("parameters", {}), "parameters")
            base = declaration(fields, folder)
            grid = {key: [setting(key, x) for x in _listed(values, key)] for key, values in (shared | own).items()}
        if (size := size + repeats * math.prod(map(len, grid.values()))) > MOST_CELLS:
            raise TooLargeError(f"The study has {size:,} cells or more, and the limit is {MOST_CELLS:,}. Split it.")
        with _blaming(f"Variant {name!r}"):
            for values in product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                known = base.replace(**{k: x for k, x in point.items() if "__" not in k}).nested_parameters()
                point = {key: value for key, value in point.items() if key in known}
                settings.append((name, point, base.replace(**point)))
            _require_used(own, [point for variant, point, _ in settings if variant == name])
    _require_used(shared, [point for _, point, _ in settings])
    return settings


def _require_used(parameters: Mapping[str, Any], points: list[dict[str, Any]]) -> None:
    if unused := [key for key in parameters if not any(key in point for point in points)]:
        raise ValueError(f"No declaration has the parameter {unused[0]!r}. Nested ones look like kernel__gamma.")


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a table of names and values, but is {value!r}.")
    return dict(value)


def _named(value: Any, name: str) -> dict[str, Any]:
    if not value:
        raise ValueError(f"A study needs at least one entry under [{name}].")
    for key in (entries := _table(value, name)):
        if not isinstance(key, str) or key.splitlines() != [key]:
            raise ValueError(f"A name under [{name}] must be one line of text, but is {key!r}.")
    return entries


def _listed(value: Any, name: str) -> list[Any]:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if not (values := list(value) if isinstance(value, list | tuple | range) else [value]):
        raise ValueError(f"{name} is an empty list.")
    return values


def _require_among(table: Mapping[str, Any], known: tuple[str, ...], owner: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"{owner} has no key {unknown[0]!r}. Its keys: {', '.join(known)}.")


@contextmanager
def _blaming(entry: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{entry}: {error}") from error
