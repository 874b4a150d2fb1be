"""The errors that svmopt raises. Bad input is a plain ``ValueError``."""

from typing import Any


class SVMError(Exception):
    """Base of every error about a problem or its solution."""


class InfeasibleError(SVMError):
    """No model satisfies the constraints. ``witness`` holds the evidence, where there is any."""

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class NotSeparableError(InfeasibleError):
    """A hard margin was asked of classes whose convex hulls meet."""


class InfeasibleNuError(InfeasibleError, ValueError):
    """``nu`` is larger than the class sizes allow."""


class UnboundedError(SVMError):
    """The objective has no lower bound."""


class NotConvexError(SVMError):
    """A loss, penalty, constraint or kernel is not convex, so nothing can be proved."""


class NotAKernelError(NotConvexError, ValueError):
    """A Gram matrix is far from symmetric, so there is not even a stationary point to seek."""


class NotCertifiedError(SVMError):
    """Optimality was not proved. ``solution`` is the best point found, or None if there was none."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution


class UnsupportedSolverError(SVMError, ValueError):
    """The named solver cannot take this problem or this option."""


class TooLargeError(SVMError, ValueError):
    """The request would not fit in memory, or is past a stated limit."""
