"""How large a cvxpy form would be, known before it is built."""

from ..canonical.instance import Instance
from ..canonical.limits import require_memory
from ..model.arrays import is_sparse

_BYTES_PER_ENTRY = 250  # cvxpy's copies of the matrix, and the solver's factor


def matrix_entries(instance: Instance) -> float:
    """The number of entries that a solver has to hold and factor."""
    X, n = instance.data.X, instance.n
    if not instance.linear:
        return float(n) * n
    fill = min(n, X.shape[1]) ** 2 / 4
    return (X.nnz if is_sparse(X) else X.size) + fill + 10.0 * n


def require_room(instance: Instance, form: str) -> None:
    require_memory(
        _BYTES_PER_ENTRY * matrix_entries(instance),
        f"The cvxpy {form} on {instance.n:,} rows",
        'Use svm.solve(X, y) with solver="auto" and a piecewise linear-quadratic loss, or fewer rows.',
    )
