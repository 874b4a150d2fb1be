"""From arguments to an exit status, with every complaint on one line."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from ..errors import NotCertifiedError, SVMError, TooLargeError, UnsupportedSolverError
from ..solution import plain
from .arguments import parse

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Outcome(NamedTuple):
    text: str
    fields: dict[str, Any]  # for --json
    ok: bool = True


def main(argv: Sequence[str] | None = None) -> int:
    """0 on success; 1 if a result is not certified or solvers disagree; 2 for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = parse(words)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
            outcome = import_module(f".{args.command}", __package__).run(args)  # only now the heavy libraries
        if args.json:
            print(json.dumps(plain(outcome.fields), indent=2), flush=True)
        elif not args.quiet:
            print(outcome.text, flush=True)
        return 0 if outcome.ok else FAILED
    except KeyboardInterrupt:
        _complain("error", "interrupted")
        return INTERRUPTED
    except BrokenPipeError:  # the reader left, as `head` does; Python would complain again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if "--traceback" in words:
            raise
        _complain("error", _described(error))
        unsolved = isinstance(error, SVMError) and not isinstance(error, TooLargeError | UnsupportedSolverError)
        return FAILED if unsolved else BAD_INPUT


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, NotCertifiedError):
        return str(error).splitlines()[0]  # the certificate that follows is a table
    if isinstance(error, ValueError | SVMError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (--traceback shows where)"


def _complain(kind: str, message: Any) -> None:
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(str(message).split()))
    print(f"svmopt: {kind}: {line}", file=sys.stderr)
