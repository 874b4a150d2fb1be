"""What every kernel can do, and the kernels made from other kernels."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..errors import NotConvexError
from .arrays import Array, Matrix, as_floats, as_matrix, dense, is_sparse
from .value import UserFunction, Value, check_number


class BaseKernel(Value):
    """``k(A, B)`` is the Gram matrix. Combine kernels with ``a * k``, ``k1 + k2``, ``k1 * k2``."""

    linear: ClassVar[bool] = False  # whether phi(x) = x
    precomputed: ClassVar[bool] = False  # whether X holds kernel values, not features

    __array_ufunc__ = None  # so that a NumPy scalar defers to __rmul__

    def gram(self, A: Matrix, B: Matrix) -> Array:
        """The Gram matrix of two validated matrices."""
        raise NotImplementedError

    def __call__(self, A: Any, B: Any = None) -> Array:
        A = as_matrix(A, "A")
        B = A if B is None else as_matrix(B, "B")
        if A.shape[1] != B.shape[1]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}.")
        return self.gram(A, B)

    def exact_gram(self, dots: Callable[[], Array]) -> Array | None:
        """The Gram matrix in fractions, from the rows' exact dot products; None if it is not rational."""
        return None

    def diagonal(self, A: Matrix) -> Array:
        """k(x, x) for each row."""
        blocks = (A[start : start + 32] for start in range(0, A.shape[0], 32))
        return np.concatenate([np.zeros(0), *(np.diagonal(self.gram(block, block)) for block in blocks)])

    @property
    def parts(self) -> list["BaseKernel"]:
        return [value for value in self.parameters().values() if isinstance(value, BaseKernel)]

    @property
    def psd(self) -> bool:
        """Whether every Gram matrix is positive semidefinite by construction."""
        return all(part.psd for part in self.parts)

    @property
    def thread_safe(self) -> bool:
        """Whether no user's function takes part, so that threads may share the kernel."""
        return not isinstance(self, UserFunction) and all(part.thread_safe for part in self.parts)

    @property
    def definite(self) -> bool:
        """Whether distinct points are linearly independent in feature space, by construction."""
        return False

    @property
    def rbf_gamma(self) -> float | None:
        """gamma, if this kernel is exp(-gamma |x - z|^2)."""
        return None

    def noise(self, features: int) -> float:
        """The rounding error of one kernel value, in units of eps sqrt(k(x, x) k(z, z))."""
        return 2 + features**0.5 + sum(part.noise(features) for part in self.parts)

    def weighted(self, g: Callable[..., Any], **parameters: Any) -> "BaseKernel":
        """g(x) k(x, z) g(z), where g maps a matrix to one number a row."""
        return Product(self, Outer(g, **parameters))

    def clipped(self, X: Any) -> "BaseKernel":
        """A valid kernel whose Gram matrix on X is this one's without its negative eigenvalues."""
        X = as_matrix(X).copy()
        K = self(X)
        values, vectors = np.linalg.eigh((K + K.T) / 2)
        kept = values > 1e-10 * np.abs(values).max()
        return Clipped(self, X, vectors[:, kept] / np.sqrt(values[kept]))

    def __add__(self, other: Any) -> "BaseKernel":
        return Sum(self, other) if isinstance(other, BaseKernel) else NotImplemented

    def __radd__(self, other: Any) -> "BaseKernel":
        return self if other == 0 else NotImplemented  # sum() starts at 0

    def __mul__(self, other: Any) -> "BaseKernel":
        if isinstance(other, BaseKernel):
            return Product(self, other)
        return Scaled(other, self) if isinstance(other, numbers.Real) else NotImplemented  # type: ignore[arg-type]

    __rmul__ = __mul__


class _Combination(BaseKernel):
    def __post_init__(self) -> None:
        if any(part.precomputed for part in self.parts):
            raise ValueError("Precomputed() takes no part in kernel algebra. Combine the matrices instead.")


@dataclass(frozen=True, eq=False, repr=False)
class Scaled(_Combination):
    factor: float
    kernel: BaseKernel

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("A kernel's factor", self.factor)
        if self.factor < 0:
            raise NegativeFactorError(f"A kernel's factor must not be negative, but is {self.factor}.")

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.factor * self.kernel.gram(A, B)

    @property
    def definite(self) -> bool:
        return self.factor > 0 and self.kernel.definite

    def __repr__(self) -> str:
        return f"{self.factor} * {self.kernel!r}"


class NegativeFactorError(NotConvexError, ValueError):
    """A negative multiple of a kernel is no kernel."""


@dataclass(frozen=True, eq=False, repr=False)
class Sum(_Combination):
    left: BaseKernel
    right: BaseKernel

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.left.gram(A, B) + self.right.gram(A, B)

    @property
    def definite(self) -> bool:
        return self.psd and (self.left.definite or self.right.definite)

    def __repr__(self) -> str:
        return f"({self.left!r} + {self.right!r})"


@dataclass(frozen=True, eq=False, repr=False)
class Product(_Combination):
    left: BaseKernel
    right: BaseKernel

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.left.gram(A, B) * self.right.gram(A, B)

    @property
    def definite(self) -> bool:
        return self.left.definite and self.right.definite

    def __repr__(self) -> str:
        return f"{self.left!r} * {self.right!r}"


class Outer(UserFunction, BaseKernel):
    """g(x) g(z)"""

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.outer(self._weights(A), self._weights(B))

    def _weights(self, A: Matrix) -> Array:
        weights = as_floats(self.evaluate(dense(A)), "The result of g").ravel()
        if len(weights) != A.shape[0]:
            raise ValueError(f"g must give one number a row, but gave {len(weights)} for {A.shape[0]} rows.")
        return weights


@dataclass(frozen=True, eq=False, repr=False)
class Clipped(BaseKernel):
    """<phi(x), phi(z)> with phi(x) = kernel(x, anchors) @ projection."""

    kernel: BaseKernel
    anchors: Matrix
    projection: Array

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self._features(A) @ self._features(B).T

    def _features(self, A: Matrix) -> Array:
        anchors = self.anchors if is_sparse(A) else dense(self.anchors)
        return self.kernel(A, anchors) @ self.projection

    @property
    def psd(self) -> bool:
        return True
