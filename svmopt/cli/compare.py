"""svmopt compare"""

from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from ..cross_checking import cross_check
from ..io.file_model import Scaling
from ..model.losses import CLASSIFICATION
from .declaring import class_weights, in_libsvm_scale, problem
from .paths import check_output
from .running import Outcome


def run(args: Namespace) -> Outcome:
    if len(args.C or ()) > 1 or len(args.gamma or ()) > 1:
        raise ValueError("compare takes one C and one gamma. svmopt train searches lists of them.")
    if args.report:
        from ..plots.report import write_report

        check_output(args.report, args.data, args.variant)
    svm, data, task = problem(args)
    X, y, weights = Scaling.fit(args.scale, data.X).apply(data.X) if args.scale else data.X, data.y, None
    if task == CLASSIFICATION and y is not None:
        if (count := len(np.unique(y))) > 2:
            raise ValueError(f"{args.data} has {count} classes, and compare solves one problem. Keep two, or use -s 3.")
        weights = compute_sample_weight(class_weights(args, y), y) if args.weight else None
    svm = in_libsvm_scale(args, svm, X.shape[0])
    check = cross_check(svm, X, y, weights, tol=args.tol, solvers=args.solvers)
    if args.report:
        write_report(check, args.report, Path(args.data).name)
    return Outcome(f"{args.data}: {X.shape[0]:,} rows, {X.shape[1]:,} features\n{check}", check.to_dict(), check.ok)
