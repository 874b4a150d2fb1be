"""Solutions along one parameter."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .canonical.data import validate
from .canonical.instance import Instance
from .canonical.threads import threads
from .options import Options
from .routes import NATIVE
from .solution import Solution
from .solving.driver import solve
from .svm import SVM


def path(
    svm: SVM, X: Any, y: Any, parameter: str, values: Iterable[Any], sample_weight: Any = None, data: Any = None,
    **options: Any,
) -> list[Solution]:  # fmt: skip
    """One certified solution for each value of ``parameter``: "C", "loss__tau", "constraints__0__bound".

    Each solve starts from the last and shares its kernel work, or its compiled cvxpy problem.
    """
    declarations = [svm.replace(**{parameter: value}) for value in values]
    settings, solutions, shared = Options(**options), list[Solution](), {"path": dict[str, Any]()}
    validated = {
        task: validate(x, X, y, sample_weight, data) for task, x in {x.loss.task: x for x in declarations}.items()
    }
    if len(validated) > 1:
        raise ValueError("The losses of one path must share a task: classification, regression or novelty.")
    with threads(settings.n_jobs):
        for declaration in declarations:
            solutions.append(solve(Instance(declaration, validated[declaration.loss.task], shared), settings))
            if settings.solver == "auto" or (settings.solver in NATIVE and NATIVE[settings.solver].warm):
                settings = replace(settings, warm_start=solutions[-1])
    return solutions
