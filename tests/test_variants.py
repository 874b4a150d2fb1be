"""Every variant, in every form, by every solver, against its textbook formula."""

from functools import cache

import numpy as np
import pytest
from variants import VARIANTS, side_data, textbook

import svmopt as so
from svmopt.solvers.backends import installed

BY_NAME = {variant.name: variant for variant in VARIANTS}
CASES = [(variant.name, kernel) for variant in VARIANTS for kernel in variant.kernels]
MODELLED = [(form, name) for form in ("primal", "dual") for name in ("osqp", "ecos", "clarabel") if name in installed()]
NATIVE = [(None, name) for name in ("auto", "smo", "newton", "coordinate", "platt", "sgd", "exact")]


@pytest.fixture(scope="module")
def case(cancer, diabetes):
    @cache
    def build(name, kernel):
        variant = BY_NAME[name]
        X, y = (part[:36] for part in (diabetes if variant.task == "regression" else [x[::2] for x in cancer]))
        y = None if variant.task == "novelty" else y
        return variant.svm(kernel), X, y, textbook(variant, kernel, X, y)

    return build


@pytest.mark.parametrize(("form", "solver"), MODELLED + NATIVE)
@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_variant_reaches_its_textbook_optimum(case, name, kernel, form, solver):
    svm, X, y, optimum = case(name, kernel)
    tol = 0.05 if solver == "sgd" else 1e-6

    def solve():
        if form is None:
            return svm.solve(X, y, solver, tol, data=side_data(X))
        return getattr(svm, form)(X, y, data=side_data(X)).solve(solver)

    if solver in BY_NAME[name].refusing or (solver in ("coordinate", "sgd") and kernel != "linear"):
        with pytest.raises(so.UnsupportedSolverError, match=f"{solver} cannot take"):
            solve()
        return
    solution = solve()
    certificate, slack = solution.certificate, 2e-8 * abs(optimum) + 1e-9  # the oracle's own accuracy
    assert certificate.ok and solver in ("auto", solution.solver)
    assert certificate.dual - slack <= optimum <= certificate.primal + slack
    assert certificate.primal == pytest.approx(optimum, rel=1.1 * tol)
    f = solution.decision_function(X)
    np.testing.assert_allclose(f * y if BY_NAME[name].task == "classification" else f, solution.margin, atol=1e-7)
    np.testing.assert_allclose(
        svm.kernel(X, solution.basis) @ solution.coef + float(solution.b), f + _own(svm, X), atol=1e-7
    )


def _own(svm, X):
    """A ball's decision function also subtracts k(x, x), unless that is constant."""
    return (X**2).sum(axis=1) if isinstance(svm.loss, so.SVDD) and svm.kernel == so.Linear() else 0


@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_variant_is_explained(case, name, kernel):
    svm, X, y, _ = case(name, kernel)
    explained, blind = svm.explain(X, y, data=side_data(X)), svm.explain()
    assert explained.solver == svm.solve(X, y, data=side_data(X)).solver
    assert blind.solver in (None, explained.solver)
    for explanation in (explained, blind):
        assert all(word in str(explanation) for word in ("minimise", "maximise", "stationarity", "complementarity"))
        latex = explanation._repr_latex_()
        assert latex.count("{") == latex.count("}") and latex.count("\\lVert") == latex.count("\\rVert")
