"""From options to the data and the declaration that they describe."""

import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from ..canonical.data import task_of
from ..estimators.libsvm_forms import PARAMETERS, declare
from ..io.dataset import Columns, Dataset, ReadOptions
from ..io.file_model import without_serials
from ..io.reading import read_dataset
from ..io.variant_file import read_variant
from ..model.arrays import Array, dense
from ..model.losses import CLASSIFICATION, NOVELTY, REGRESSION
from ..svm import SVM
from .names import KERNELS, LOSSES, PENALTIES, SVM_TYPES, build, look_up

_OWNERS = {"gamma": "kernel", "degree": "kernel", "coef0": "kernel", "nu": "loss", "epsilon": "loss"}


def read(args: Namespace, like: Columns | None = None) -> Dataset:
    options = ReadOptions(
        args.label, not args.no_label, args.ignore, args.header, args.decimal, args.zero_based, args.encoding, like
    )
    return read_dataset(args.data, options)


def problem(args: Namespace) -> tuple[SVM, Dataset, str]:
    """The declaration, with the first C and gamma of any list; its data; and its task."""
    data = read(args)
    svm = _declaration(args, data.X.shape[1])
    if svm.kernel.precomputed:
        if args.scale:
            raise ValueError("--scale applies to features, not to precomputed kernel values.")
        if data.columns.zero_based and (dense(data.X[:, :1]).ravel() != np.arange(1, data.X.shape[0] + 1)).any():
            raise ValueError(f"{args.data}: the rows of a precomputed kernel must be numbered 0:1, 0:2, ... in order.")
        data = replace(data, X=without_serials(data.X, data.columns))
    task = _task(svm, data.y)
    if task == NOVELTY and data.columns.label is not None and args.label is None:
        raise ValueError("A one-class problem needs no label. Pass --no-label, or name the one to leave out: --label.")
    if args.weight and task != CLASSIFICATION:
        raise ValueError("-w weights classes, and this is not a classification.")
    return svm, data, task


def libsvm_type(args: Namespace) -> str | None:
    """LIBSVM's name for the problem, if the options ask for one of its five."""
    if args.loss or args.variant or args.penalty or args.no_intercept:
        return None
    return look_up("-s", args.type or "0", SVM_TYPES).replace("-", "_")


def in_libsvm_scale(args: Namespace, svm: SVM, total_weight: float) -> SVM:
    name = libsvm_type(args)
    return declare(name, svm.kernel, total_weight, {"C": svm.C} | svm.loss.parameters()) if name else svm


def _declaration(args: Namespace, features: int) -> SVM:
    found = read_variant(args.variant) if args.variant else None
    if args.type not in (None, "0") and not libsvm_type(args):
        raise ValueError("-s names LIBSVM's own problems. With --penalty or --no-intercept, use --loss.")
    if isinstance(found, SVM):
        svm, kernel = found, args.kernel
    else:
        loss = build("--loss", args.loss, LOSSES) if args.loss else build("-s", args.type or "0", SVM_TYPES)
        svm, kernel = SVM(found or loss), args.kernel or "rbf"
    changes: dict[str, Any] = {"intercept": False} if args.no_intercept else {}
    if args.penalty:
        changes["penalty"] = build("--penalty", args.penalty, PENALTIES)
        kernel = kernel if changes["penalty"] == PENALTIES["l2"]() else args.kernel
    if kernel:
        changes["kernel"] = build("--kernel", kernel, KERNELS, gamma=1 / features, coef0=0.0)
    svm = svm.replace(**changes)
    given = {name: getattr(args, name) for name in _OWNERS} | {"gamma": args.gamma and args.gamma[0]}
    for name, value in given.items():
        owner = getattr(svm, _OWNERS[name])
        if value is not None and name not in owner.parameters():
            warnings.warn(f"--{name} has no effect: {owner!r} has no {name}.", stacklevel=1)
        elif value is not None:
            svm = svm.replace(**{f"{_OWNERS[name]}__{name}": value})
    if args.C and not takes_cost(args):
        warnings.warn(f"-c has no effect: {libsvm_type(args)} has no C.", stacklevel=1)
    return svm.replace(C=args.C[0]) if args.C else svm


def takes_cost(args: Namespace) -> bool:
    return "C" in PARAMETERS[libsvm_type(args) or "c_svc"]


def _task(svm: SVM, y: Array | None) -> str:
    if y is None or svm.loss.task == NOVELTY:
        if svm.loss.task not in (None, NOVELTY):
            raise ValueError(f"{svm.loss!r} needs labels. For data without them, use -s 2.")
        return NOVELTY
    numeric, count = y.dtype.kind in "fiu", len(np.unique(y))
    task = task_of(svm, y)
    if task == REGRESSION and not numeric:
        raise ValueError(f"A regression needs numbers as labels, not text such as {y[0].item()!r}.")
    if task == CLASSIFICATION and ((numeric and (y % 1).any()) or count > max(len(y) / 2, 20)):
        raise ValueError(
            f"The labels have {count:,} distinct values, such as {y.max() if numeric else y[0]}, and do not look like "
            "classes, which are whole numbers or text. For regression pass -s 3; --label names another column."
        )
    return task


def class_weights(args: Namespace, y: Array) -> Any:
    if args.weight in ([], ["balanced"]):
        return "balanced" if args.weight else None
    weights = {}
    for text in args.weight:
        label, _, weight = text.rpartition("=")
        try:
            weights[label if y.dtype.kind == "U" else float(label)] = float(weight)
        except ValueError:
            raise ValueError(f"-w takes LABEL=WEIGHT with a label of the data, or balanced, not {text!r}.") from None
    if unknown := set(weights) - set(y.tolist()):
        raise ValueError(f"-w names {sorted(unknown)}, but the classes are {np.unique(y).tolist()}.")
    return weights
