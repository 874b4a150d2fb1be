"""A declaration with its data, and the box QP that they make."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.arrays import Array, Matrix, dense, stack
from ..model.declaration import Declaration
from ..model.losses import REGRESSION, Rows
from ..model.terms import Terms, join
from .box_qp import BoxQP
from .cached import cached_property
from .centring import centre_of, offsets, subtract_row
from .curve import Curve
from .data import Data
from .limits import require_memory
from .spaces import ExtendedSpace, KernelSpace, LinearSpace, Space, SummedSpace

if TYPE_CHECKING:
    from .linear_constraints import LinearConstraints
    from .view import Survey

_WIDEST_L1 = 400  # the L1 penalty makes every feature a dense column of E


class Instance:
    """``shared`` carries what does not depend on the parameters from one instance of a path to the next."""

    def __init__(self, svm: Declaration, data: Data, shared: dict[Any, Any] | None = None) -> None:
        self.svm, self.data, self.shared = svm, data, {} if shared is None else shared
        self.n, self.linear = len(data.y), svm.kernel.linear
        self.rows = np.flatnonzero(data.weights)
        self.penalty = svm.penalty.weights(data.X.shape[1])
        # Moving the origin of X or y is absorbed by b, unless b has a price of its own.
        movable = svm.has_intercept and not svm.loss.owns_intercept
        self.shift = offsets(data.y[self.rows, None])[0] if movable and data.task == REGRESSION else 0.0
        self.centre = centre_of(data.X, self.rows) if movable and self.linear else None
        if self.centre is not None and not self.centre.any():
            self.centre = None

    @cached_property
    def survey(self) -> "Survey":
        from .view import survey

        return survey(self.svm, self.data)

    @cached_property
    def points(self) -> Matrix:
        """The training rows, then the rows of every v.at(Z)."""
        probes = [Z for Z, _ in self.survey.probes] if self.svm.reads_view else []
        return stack([self.data.X, *probes]) if probes else self.data.X

    @cached_property
    def base_space(self) -> Any:
        """The space of ``points``."""
        key = self.svm.kernel, self.centre is None
        if self.points is self.data.X and self.shared.get("key") == key:
            return self.shared["space"]
        space = self._new_space()
        if self.points is self.data.X:
            self.shared.update(key=key, space=space)
        return space

    def _new_space(self) -> Space:
        if self.linear:
            return LinearSpace(subtract_row(self.points, self.centre))
        return KernelSpace(self.svm.kernel, self.points)

    @cached_property
    def constraints(self) -> "LinearConstraints | None":
        from .linear_constraints import linearise

        return linearise(self.survey)

    @cached_property
    def _loss_terms(self) -> tuple[Terms, Curve | None] | None:
        svm, data, index = self.svm, self.data, self.rows
        rows = Rows(
            index, data.y[index] - self.shift, data.weights[index], svm.loss_factor / self._curvature,
            self.shift, svm.has_intercept, lambda: self.base_space.diagonal[index],
        )  # fmt: skip
        if (terms := svm.loss.terms(rows, lambda: self.survey)) is not None:
            return terms, None
        if (found := svm.loss.curve(rows)) is None:
            return None
        if math.isinf(svm.C):
            raise ValueError(f"C=inf needs a piecewise linear-quadratic loss, not {svm.loss!r}. Use a finite C.")
        loss, direction, origin = found
        curve = Curve(loss, direction, rows.cost)
        columns = {"b": np.ones(len(index))}
        return Terms(index, origin, *curve.slope_range(), np.zeros(len(index)), direction, columns), curve

    @property
    def has_loss_terms(self) -> bool:
        return self._loss_terms is not None

    @property
    def target_size(self) -> float:
        """The power of 2 nearest to the size of the targets, less their offset."""
        return 2.0 ** round(math.log2(np.abs(self.data.y[self.rows] - self.shift).mean() or 1))

    @property
    def label_signs(self) -> Array:
        """What turns a row's coefficient into its alpha: y in classification, and otherwise 1."""
        return np.ones(self.n) if self.data.task == REGRESSION else self.data.y

    @property
    def _curvature(self) -> float:
        return (self.penalty and self.penalty[0]) or 1.0

    @property
    def w_is_free(self) -> bool:
        """Whether the penalty has no quadratic part, which makes w part of the QP's free variables u."""
        return self.penalty is not None and self.penalty[0] == 0

    @cached_property
    def obstacle(self) -> str | None:
        """Why there is no box QP, or None if there is one."""
        if not self.has_loss_terms:
            return "the loss is not a function of each row's decision value that svmopt can conjugate"
        if self.penalty is None:
            return "the penalty is not a mix of |w|^2 and |w|_1"
        if self.w_is_free and self.data.X.shape[1] > _WIDEST_L1:
            return f"the L1 penalty acts on more than {_WIDEST_L1} features"
        if self.svm.extra_cost is not None:
            return "there is an extra cost"
        if self.svm.constraints and self.constraints is None:
            return "a constraint is not linear in f, w, b and v.at(Z)"
        return None

    @cached_property
    def _assembled(self) -> tuple[BoxQP, list[str]]:
        assert self._loss_terms is not None and self.penalty is not None
        (loss, curve), space = self._loss_terms, self.base_space
        tables, extra = [loss], list[Matrix]()
        if self.svm.constraints:
            assert self.constraints is not None
            table, directions, summands = self.constraints.terms(self.n, space.features, self.centre, self.shift)
            tables.append(table)
            extra.append(directions)
        if self.penalty[1]:
            tables.append(self._absolute_terms(self.n + sum(x.shape[0] for x in extra)))
            extra.append(_identity(self.data.X.shape[1]))
        if self.svm.constraints and self.linear:
            sums = slice(self.n, self.n + summands.shape[0])
            space = SummedSpace(stack([space.features[: self.n], *extra]), sums, summands)
        elif extra and self.linear:
            space = LinearSpace(stack([space.features[: self.n], *extra]))
        elif extra:
            space = ExtendedSpace(space, self.n, extra[0])
        terms = join(tables)
        names = [name for name in terms.columns if name != "b" or self.svm.has_intercept]
        E = np.column_stack([np.zeros((len(terms.t), 0)), *(terms.columns[name] for name in names)])
        r = np.array([terms.prices.get(name, 0.0) for name in names])
        qp = BoxQP(
            space, terms.point, terms.t, terms.lo, terms.hi, terms.d, E, r, terms.sign,
            self.label_signs * self._curvature, terms.constant, self.svm.objective_factor * self._curvature,
            len(loss.t), curve,
        )  # fmt: skip
        return _with_w_free(qp) if self.w_is_free else qp, names

    @property
    def qp(self) -> BoxQP:
        """The box QP. Check ``obstacle`` first."""
        return self._assembled[0]

    @property
    def free_names(self) -> list[str]:
        """The names of the first entries of u. If ``w_is_free``, w follows them."""
        return self._assembled[1]

    def _absolute_terms(self, first_point: int) -> Terms:
        assert self.penalty is not None
        ones = np.ones(self.data.X.shape[1])
        bound = self.penalty[1] / self._curvature * ones
        return Terms(first_point + np.arange(len(ones)), 0 * ones, -bound, bound, 0 * ones, ones, {})

    def has_points_of(self, other: "Instance") -> bool:
        """Whether both QPs act on the same points: the rows, and the constraints' directions."""
        if self.svm.kernel != other.svm.kernel or self.data is not other.data or self.points is not other.points:
            return False
        a, b = self.constraints, other.constraints
        assert a is not None and b is not None
        pairs = (a.on_values, b.on_values), (a.on_w, b.on_w)
        return np.array_equal(a.on_b, b.on_b) and all(x.shape == y.shape and not (x != y).nnz for x, y in pairs)

    def gram_matrices(self) -> list[tuple[KernelSpace, Array]]:
        """Every space and set of points whose Gram matrix must be positive semidefinite."""
        spaces = [] if self.linear else [self.base_space]
        if not self.svm.reads_view:
            return [(space, self.rows) for space in spaces]
        return [(space, space.everything) for space in spaces + self.survey.view.function_spaces]


def _with_w_free(qp: BoxQP) -> BoxQP:
    """The problem without |w|^2, in which w joins the free variables and each g becomes part of a row of E."""
    space, (count, before), width = qp.space, qp.E.shape, qp.space.features.shape[1]
    require_memory(
        48.0 * count * width, f"The L1 penalty on {qp.losses:,} rows", "Use ElasticNet(0.99), or fewer rows."
    )
    summands = None
    if isinstance(space, SummedSpace):
        summands = np.zeros((count, before + width))
        summands[qp.losses :][: space.summands.shape[0], before:] = dense(space.summands)
    E, r = np.hstack([qp.E, dense(space.features[qp.point])]), np.r_[qp.r, np.zeros(width)]
    return replace(qp, space=LinearSpace(np.zeros((space.size, 0))), E=E, r=r, summands=summands)


def _identity(size: int) -> Matrix:
    from scipy.sparse import eye_array

    return np.eye(size) if size <= _WIDEST_L1 else eye_array(size, format="csr")
