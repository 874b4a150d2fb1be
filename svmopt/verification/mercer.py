"""Whether a kernel's Gram matrix is symmetric and positive semidefinite."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..canonical.cholesky import is_definite
from ..canonical.instance import Instance
from ..canonical.spaces import KernelSpace
from ..canonical.threads import interruptibly, threads
from ..errors import NotAKernelError, NotConvexError
from ..model.arrays import EPS, Array, as_matrix
from ..model.kernel_algebra import BaseKernel
from ..model.kernels import Kernel

_LARGEST_FACTORED = 5000
_LANCZOS_STEPS = 40
_GROSS = 1e-4  # an asymmetry that not even float32 explains


@dataclass(frozen=True)
class MercerCheck:
    """``exact`` is False for a Lanczos estimate, which can refute a kernel but cannot prove it."""

    ok: bool
    lowest_eigenvalue: float
    symmetric: bool
    exact: bool
    asymmetry: float  # the largest entry of |K - K'| over that of |K|

    def __bool__(self) -> bool:
        return self.ok


def mercer_check(kernel: Any, X: Any) -> MercerCheck:
    """The lowest eigenvalue of the Gram matrix on X, and whether that is nonnegative up to rounding."""
    kernel = kernel if isinstance(kernel, BaseKernel) else Kernel(kernel)
    X = as_matrix(X)
    if kernel.precomputed and X.shape[0] != X.shape[1]:
        raise ValueError(f"With Precomputed(), X must be the square Gram matrix, but has shape {X.shape}.")
    with threads():
        space = KernelSpace(kernel, X)
        return _check(space, space.everything, report_eigenvalue=True)


def require_psd(instance: Instance) -> tuple[str, ...]:
    """Raise NotConvexError if one of the instance's kernels is refuted. Returns what remains assumed."""
    assumptions = tuple[str, ...]()
    for space, points in instance.gram_matrices():
        if len(points) not in space.checked:
            space.checked[len(points)] = _require_psd_on(space, points)
        assumptions += space.checked[len(points)]
    return assumptions


def _require_psd_on(space: KernelSpace, points: Array) -> tuple[str, ...]:
    if space.kernel.psd:
        return ()
    check = _check(space, points, report_eigenvalue=False)
    if not check.symmetric:
        error = NotAKernelError if check.asymmetry > _GROSS else NotConvexError
        raise error(f"{space.kernel!r} is not symmetric on this data. Use (K + K.T) / 2.")
    if not check.ok:
        raise NotConvexError(
            f"{space.kernel!r} is not positive semidefinite on this data: its lowest eigenvalue is "
            f"{check.lowest_eigenvalue:.3g} or less, so the problem is not convex and nothing can be proved. Choose "
            "other parameters or another kernel, compute it in float64, or use kernel.clipped(X) to drop the "
            "negative eigenvalues."
        )
    return () if check.exact else ("the kernel is positive semidefinite, which a Lanczos test did not refute",)


def _check(space: KernelSpace, points: Array, report_eigenvalue: bool) -> MercerCheck:
    from ..canonical.linear_loops import symmetrise

    n = len(points)
    exact = n <= _LARGEST_FACTORED
    if space.size <= _LARGEST_FACTORED:
        space.store()
    sample = points if exact else points[:: -(-n // 2000)]
    K = space.block(sample, sample)
    largest, asymmetry = symmetrise(K)
    asymmetry /= largest or 1
    symmetric = asymmetry <= 1e-11
    # Entries that are right to a few ulps can move an eigenvalue by this much.
    allowance = 16 * EPS * (n + 16) * largest
    factored = not largest or is_definite(K, allowance)
    # A few passes show a clearly negative eigenvalue, and spare finding them all.
    lowest = 0.0 if factored or report_eigenvalue or len(K) < 1000 else _lowest_ritz_value(space, sample)
    if report_eigenvalue or (not factored and lowest >= -allowance):
        lowest = float(interruptibly(lambda: np.linalg.eigvalsh(K), len(K))[0])
    if not exact and (factored or report_eigenvalue):
        lowest = min(lowest, _lowest_ritz_value(space, points))
    return MercerCheck(symmetric and bool(lowest >= -allowance), lowest, symmetric, exact, asymmetry)


def _lowest_ritz_value(space: KernelSpace, points: Array) -> float:
    """Block Lanczos: an upper bound on the lowest eigenvalue, from a few passes over the kernel."""
    block = np.random.default_rng(0).normal(size=(len(points), _LANCZOS_STEPS))
    basis = images = np.zeros((len(points), 0))
    for _ in range(4):
        block = np.linalg.qr(np.hstack([basis, block]))[0][:, basis.shape[1] :]
        basis, block = np.hstack([basis, block]), space.tiles.product(points, points, block)
        images = np.hstack([images, block])
    projected = basis.T @ images
    return float(np.linalg.eigvalsh((projected + projected.T) / 2)[0])
