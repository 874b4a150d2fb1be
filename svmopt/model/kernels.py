"""The ready-made kernels, a user's function and a precomputed matrix."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ..errors import TooLargeError
from .arrays import Array, Matrix, as_floats, as_matrix, dense, is_sparse, rational, squared_norms
from .kernel_algebra import BaseKernel
from .snapshot import Snapshot
from .value import UserFunction, check_number

_LARGEST_FEATURE_MAP = 500_000_000  # entries


@dataclass(frozen=True, eq=False, repr=False)
class Linear(BaseKernel):
    """x.z"""

    linear = True

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return dense(A @ B.T)

    def diagonal(self, A: Matrix) -> Array:
        return squared_norms(A)

    def exact_gram(self, dots: Callable[[], Array]) -> Array:
        return dots()


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial(BaseKernel):
    """(gamma x.z + coef0)^degree"""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        _check_degree(self.degree)
        check_number("gamma", self.gamma, 0)
        check_number("coef0", self.coef0)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self._of(dense(A @ B.T))

    def diagonal(self, A: Matrix) -> Array:
        return self._of(squared_norms(A))

    def exact_gram(self, dots: Callable[[], Array]) -> Array:
        return (rational(self.gamma) * dots() + rational(self.coef0)) ** int(self.degree)

    def _of(self, dots: Array) -> Array:
        base = self.gamma * dots + self.coef0
        result = base.copy()
        for bit in f"{int(self.degree):b}"[1:]:  # square and multiply: ** calls pow() on each entry
            result *= result
            if bit == "1":
                result *= base
        return result

    @property
    def psd(self) -> bool:
        return self.coef0 >= 0

    def noise(self, features: int) -> float:
        return self.degree * super().noise(features) / 2

    def feature_map(self, X: Any, constant: bool = True) -> Array:
        """phi(X), with phi(x).phi(z) = k(x, z): one column a monomial, by rising degree.

        ``constant=False`` leaves out the constant column, which an intercept makes redundant.
        """
        if not self.psd:
            raise ValueError("With coef0 < 0 the kernel is indefinite, so it has no real feature map.")
        X, degree = as_matrix(X), int(self.degree)
        orders = range(0 if constant else 1, degree + 1) if self.coef0 else [degree]
        width = sum(math.comb(X.shape[1] + order - 1, order) for order in orders)
        if width * max(X.shape[0], 100) > _LARGEST_FEATURE_MAP:
            raise TooLargeError(f"The feature map has {width:,} columns. Use the kernel itself.")
        X, columns = dense(X), []
        for order in orders:
            factor = math.perm(degree, order) * self.gamma**order * self.coef0 ** (degree - order)
            for monomial in combinations_with_replacement(range(X.shape[1]), order):
                repeats = math.prod(math.factorial(count) for count in Counter(monomial).values())
                columns.append(math.sqrt(factor / repeats) * X[:, list(monomial)].prod(axis=1))
        return np.column_stack(columns)


class _Radial(BaseKernel):
    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.exp(-(self.rbf_gamma or 0) * squared_distances(A, B))

    def diagonal(self, A: Matrix) -> Array:
        return np.ones(A.shape[0])

    @property
    def definite(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False)
class RBF(_Radial):
    """exp(-gamma |x - z|^2)"""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, 0)

    @property
    def rbf_gamma(self) -> float:
        return float(self.gamma)


@dataclass(frozen=True, eq=False, repr=False)
class Gaussian(_Radial):
    """exp(-|x - z|^2 / (2 sigma^2))"""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 0)

    @property
    def rbf_gamma(self) -> float:
        return 1 / (2 * float(self.sigma) ** 2)


@dataclass(frozen=True, eq=False, repr=False)
class Laplacian(_Radial):
    """exp(-|x - z| / sigma), with the Euclidean norm."""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 0)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.exp(-np.sqrt(squared_distances(A, B)) / self.sigma)


@dataclass(frozen=True, eq=False, repr=False)
class Sigmoid(BaseKernel):
    """tanh(gamma x.z + coef0). Often indefinite, so it is checked on the data."""

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, 0)
        check_number("coef0", self.coef0)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.tanh(self.gamma * dense(A @ B.T) + self.coef0)

    @property
    def psd(self) -> bool:
        return False


@dataclass(frozen=True, eq=False, repr=False)
class BSpline(BaseKernel):
    """The product over features of B_degree((x_j - z_j) / scale), for an odd degree."""

    degree: int = 3
    scale: float = 1.0

    def __post_init__(self) -> None:
        _check_degree(self.degree)
        if self.degree % 2 == 0:
            raise ValueError(f"degree must be odd for a B-spline to be a kernel, but is {self.degree}.")
        check_number("scale", self.scale, 0)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        from scipy.interpolate import BSpline as Spline

        half = (self.degree + 1) / 2
        spline = Spline.basis_element(np.arange(-half, half + 1), extrapolate=False)
        return _product_over_features(A, B, lambda gap: spline(np.minimum(np.abs(gap) / self.scale, half)))

    @property
    def definite(self) -> bool:
        return True

    def noise(self, features: int) -> float:
        return super().noise(features * int(self.degree))


@dataclass(frozen=True, eq=False, repr=False)
class Wavelet(BaseKernel):
    """The product over features of cos(1.75 u_j) exp(-u_j^2 / 2), with u = (x - z) / scale."""

    scale: float = 1.0

    def __post_init__(self) -> None:
        check_number("scale", self.scale, 0)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        waves = _product_over_features(A, B, lambda gap: np.cos(1.75 / self.scale * gap))
        return waves * Gaussian(self.scale).gram(A, B)

    @property
    def definite(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False)
class Precomputed(BaseKernel):
    """X is the Gram matrix. To predict, give the kernel values between new and training rows.

    A solution's ``basis`` is then a vector of training row numbers.
    """

    precomputed = True

    def __call__(self, A: Any, B: Any = None) -> Array:
        return self.gram(as_matrix(A, "The kernel matrix"), B)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return dense(A[:, B] if np.ndim(B) == 1 else A)

    @property
    def psd(self) -> bool:
        return False


class Kernel(UserFunction, BaseKernel):
    """A user's ``function(A, B)`` that returns the Gram matrix. It is checked on the data."""

    def _capture(self, function: Callable[..., Any]) -> Snapshot:
        # Only arrays are copied: a kernel's other objects are often large, or caches.
        return Snapshot.of(function, lambda x: x.copy() if isinstance(x, np.ndarray) else x)

    def gram(self, A: Matrix, B: Matrix) -> Array:
        K = as_floats(dense(self.evaluate(A, B)), f"The result of {self!r}")
        if K.shape != (A.shape[0], B.shape[0]):
            raise ValueError(
                f"{self!r} must take two matrices and give their Gram matrix, "
                f"of shape {(A.shape[0], B.shape[0])}, but gave shape {K.shape}."
            )
        return K

    @property
    def psd(self) -> bool:
        return False


def squared_distances(A: Matrix, B: Matrix) -> Array:
    """|a - b|^2 for all pairs. Near pairs are subtracted, so a large offset costs no digits."""
    if not (is_sparse(A) and is_sparse(B)):
        from scipy.spatial.distance import cdist

        return cdist(dense(A), dense(B), "sqeuclidean")
    sizes = squared_norms(A)[:, None] + squared_norms(B)
    distances = sizes - 2 * dense(A @ B.T)
    rows, columns = np.nonzero(distances < sizes / 4)
    for start in range(0, len(rows), 65_536):
        i, j = rows[start : start + 65_536], columns[start : start + 65_536]
        distances[i, j] = squared_norms(A[i] - B[j])
    return distances


def _product_over_features(A: Matrix, B: Matrix, factor: Callable[[Array], Array]) -> Array:
    result = np.ones((A.shape[0], B.shape[0]))
    for a, b in zip(dense(A).T, dense(B).T, strict=True):
        result *= factor(a[:, None] - b)
    return result


def _check_degree(degree: Any) -> None:
    check_number("degree", degree, 1, closed="[)")
    if degree != int(degree):
        raise ValueError(f"degree must be a whole number, but is {degree!r}.")
