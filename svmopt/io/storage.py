"""Saving and loading models: a NumPy .npz archive of plain arrays, with a JSON index."""

import json
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..canonical.limits import require_memory
from ..model.arrays import Array
from ..solution import Solution
from .disk import PathLike, naming, read_arrays, replacing
from .encoding import decode, encode, known_classes
from .file_model import FileModel

VERSION = 1
_INDEX = "svmopt"
_MODELS = (Solution, FileModel, BaseEstimator)


def save(model: Any, path: PathLike) -> None:
    """Write a Solution or a fitted estimator. A file already at ``path`` stays whole until the new one is."""
    if not isinstance(model, _MODELS) or type(model) not in known_classes().values():
        kind = f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"
        raise ValueError(f"save(model, path) takes a Solution or an svmopt estimator, not {kind}.")
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    arrays: list[Array] = []
    index = json.dumps({"version": VERSION, "model": encode(model, arrays)})
    members: dict[str, Any] = {_INDEX: np.frombuffer(index.encode(), np.uint8)}  # first, to mark the file
    members |= {f"arr_{i}": array for i, array in enumerate(arrays)}
    with replacing(path) as file:
        np.savez_compressed(file, **members)


def load(path: PathLike) -> Any:
    """The model that ``save`` wrote. Nothing in the file is imported or run."""
    with naming(path) as file:
        arrays = read_arrays(file, "an svmopt model")
        if _INDEX not in arrays:
            raise ValueError("not an svmopt model: it holds arrays, but no index.")
        require_memory(50.0 * arrays[_INDEX].nbytes, f"The index of {path}", "No real model has one so large.")
        try:
            index = json.loads(arrays[_INDEX].tobytes())
            newer = index["version"] > VERSION
            model = None if newer else decode(index["model"], arrays)
        except Exception as error:  # a class may reject a wrong field in any way
            raise ValueError(f"the model is damaged ({type(error).__name__}: {error}).") from None
        if newer:
            raise ValueError(
                f"it has the newer format version {index['version']}, and this svmopt reads up to {VERSION}. "
                "Upgrade svmopt."
            )
        if not isinstance(model, _MODELS):
            raise ValueError("the model is damaged: its index describes something else.")
        return model
