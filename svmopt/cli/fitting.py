"""One fit, with its scaling and its progress bar."""

import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from .. import estimators
from ..estimators.libsvm_forms import PARAMETERS
from ..io.dataset import Dataset
from ..io.file_model import FileModel, Scaling
from ..model.losses import CLASSIFICATION, NOVELTY
from ..svm import SVM
from .declaring import libsvm_type

_DROP_INS = {"c_svc": "SVC", "nu_svc": "NuSVC", "one_class": "OneClassSVM", "epsilon_svr": "SVR", "nu_svr": "NuSVR"}


def fit(args: Namespace, svm: SVM, data: Dataset, task: str, weights: Any, progress: Any = None) -> FileModel:
    scaling = Scaling.fit(args.scale, data.X) if args.scale else None
    X = scaling.apply(data.X) if scaling else data.X
    settings = {
        "solver": args.solver, "tol": args.tol, "max_iter": args.max_iter, "time_limit": args.time_limit,
        "n_jobs": args.jobs, "memory": args.memory * 2**20, "progress": progress,
    }  # fmt: skip
    if name := libsvm_type(args):
        known = {"C": svm.C} | svm.loss.parameters()
        model = getattr(estimators, _DROP_INS[name])(kernel=svm.kernel, **{key: known[key] for key in PARAMETERS[name]})
    elif task == NOVELTY:
        limited = args.max_iter or args.time_limit
        return FileModel(svm.solve(X, strict=not limited, **settings), data.columns, scaling)
    else:
        model = (estimators.SVMClassifier if task == CLASSIFICATION else estimators.SVMRegressor)(svm)
    model.set_params(tol=args.tol, **({"class_weight": weights} if weights else {}))
    model._fit_with(settings, X, data.y)
    return FileModel(model, data.columns, scaling)


def bar(args: Namespace, **settings: Any) -> tqdm:
    """By default a bar appears after a second, and only in a terminal."""
    hidden = True if args.progress is False or args.quiet else False if args.progress else None
    return tqdm(disable=hidden, delay=0 if args.progress else 1, leave=False, **settings)


class _GapBar:
    """Fills as the estimated gap falls from 1 to the tolerance, digit by digit."""

    def __init__(self, shown: tqdm | None = None, tol: float = 1.0) -> None:
        self.shown, self.tol = shown, tol

    def __call__(self, iterations: int, gap: float) -> None:
        if self.shown is not None and gap >= 0:
            self.shown.set_description_str(f"gap {gap:.1e}, {iterations:,} iterations", refresh=False)
            self.shown.update(math.log(min(max(gap, self.tol), 1), self.tol) - self.shown.n)

    def __reduce__(self) -> Any:
        return _GapBar, ()  # a worker process has no terminal to draw in


@contextmanager
def gap_bar(args: Namespace) -> Iterator[_GapBar]:
    with bar(args, total=1, miniters=0, desc="gap unknown", bar_format="{desc} |{bar}| {elapsed}") as shown:
        yield _GapBar(shown, args.tol)
