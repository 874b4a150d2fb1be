"""svmopt train"""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..io import export_libsvm, save
from ..io.dataset import Dataset
from ..io.encoding import encode
from ..io.libsvm_export import kernel_header, whole_labels
from ..model.losses import CLASSIFICATION
from ..solution import Solution
from ..svm import SVM
from .declaring import class_weights, problem
from .fitting import fit, gap_bar
from .paths import check_output, model_format
from .running import Outcome
from .scoring import described
from .tuning import candidates, cross_validate


def run(args: Namespace) -> Outcome:
    svm, data, task = problem(args)
    weights = class_weights(args, data.y) if data.y is not None else None
    grid = candidates(args, svm)
    only_scores = len(grid) == 1 and args.folds is not None and args.model is None  # as svm-train -v
    path = args.model or Path(args.data).name + (".model" if args.format == "libsvm" else ".svmopt")
    if not only_scores:
        _check_savable(args, path, svm, data, task)
    lines = [f"Read {data.X.shape[0]:,} rows of {data.X.shape[1]:,} features from {args.data}"]
    fields: dict[str, Any] = {"rows": data.X.shape[0], "features": data.X.shape[1], "task": task, "scale": args.scale}
    if len(grid) > 1 or args.folds is not None:
        svm, search = cross_validate(args, grid, data, task, weights)
        chosen = [f"{name} = {search['best'][name]:g}" for name in ("C", "gamma") if search["best"][name]]
        among = f", the best of {len(grid)}" * (len(grid) > 1)
        lines.append(f"{search['folds']}-fold cross-validation: {described(search['best'])}")
        lines += [f"  at {', '.join(chosen)}{among}"] if chosen else []
        fields["cross_validation"] = search
    if only_scores:
        return Outcome("\n".join(lines), fields)
    with gap_bar(args) as progress:
        saved = fit(args, svm, data, task, weights, progress)
    (export_libsvm if args.format == "libsvm" else save)(saved, path)
    model, certificate = saved.model, saved.certificate
    support = len(model.support if isinstance(model, Solution) else model.support_)
    classes = getattr(model, "classes_", None)
    fields |= {"svm": repr(svm), "classes": classes, "support_vectors": support, "model": path}
    count = "" if classes is None else f"{len(classes)} classes, "
    lines += [f"{svm!r}: {count}{support:,} support vectors", str(certificate), f"Saved {path}"]
    return Outcome("\n".join(lines), fields | {"certificate": certificate.to_dict()}, certificate.ok)


def _check_savable(args: Namespace, path: str, svm: SVM, data: Dataset, task: str) -> None:
    """So that no fit is lost for want of a place or a format to hold it."""
    check_output(path, args.data, args.variant)
    if os.path.isfile(path) and os.path.getsize(path) and not model_format(path) and not args.force:
        raise ValueError(f"{path} exists and is not a model. Name another file, or pass --force to overwrite it.")
    encode(svm.kernel, [])
    if args.format == "libsvm":
        kernel_header(svm.kernel)
        if args.scale:
            raise ValueError("LIBSVM's format cannot hold --scale. Scale the data first, as with svm-scale.")
        if task == CLASSIFICATION and data.y is not None:
            whole_labels(np.unique(data.y))
