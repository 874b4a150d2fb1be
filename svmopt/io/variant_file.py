"""A researcher's variant, from a Python file."""

import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..model.losses import BaseLoss
from ..svm import SVM


def read_variant(text: str) -> SVM | BaseLoss:
    """Run "FILE.py" or "FILE.py:NAME", and return the declaration or loss that it defines."""
    file, _, name = text.rpartition(":")
    if not file or not name.isidentifier():  # the colon of a drive letter
        file, name = text, ""
    folder = str(Path(file).resolve(strict=True).parent)
    sys.path.insert(0, folder)  # its neighbours can be imported, as when it is run as a script
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(file)
    except Exception as error:
        raise ValueError(f"{file} failed: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    usable = {key: x for key, x in names.items() if isinstance(x, SVM | BaseLoss)}
    whole = [key for key, x in usable.items() if isinstance(x, SVM)]
    choices = [name] if name else ["svm"] if "svm" in usable else whole or list(usable)
    if len(choices) != 1 or choices[0] not in usable:
        raise ValueError(
            f"{file} must define one SVM or loss, or one must be chosen with {file}:NAME. "
            f"It defines: {', '.join(usable) or 'none'}."
        )
    return usable[choices[0]]
