"""The one way in which svmopt compiles a loop."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile without the GIL, cached on disk. Sums may be reordered; infinities keep their meaning.

    numba notices edits to the function's own file only, so keep a loop and its callees in one file.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)
