"""svmopt audit"""

from argparse import Namespace

from ..auditing import audit
from ..estimators.libsvm_forms import PARAMETERS
from ..io import load, read_libsvm_model
from ..io.file_model import FileModel, without_serials
from .declaring import class_weights, read
from .paths import model_format, put_data_first
from .running import Outcome

_LETTERS = {"C": "-c", "nu": "-n", "epsilon": "-p"}


def run(args: Namespace) -> Outcome:
    put_data_first(args)
    given = {name: getattr(args, name) for name in _LETTERS}
    if model_format(args.model) == "libsvm":
        header = read_libsvm_model(args.model)
        if missing := [name for name in PARAMETERS[header.svm_type] if given[name] is None]:
            raise ValueError(
                f"A LIBSVM model omits {' and '.join(missing)}. "
                f"Pass what svm-train was given as {' and '.join(_LETTERS[name] for name in missing)}."
            )
        if "balanced" in args.weight:
            raise ValueError("Give each class's weight as svm-train had it, as in -w1 5.")
        data, model = read(args), args.model
        X = without_serials(data.X, data.columns) if header.kernel_type == "precomputed" else data.X
        given["class_weight"] = None if data.y is None else class_weights(args, data.y)
    else:
        saved = FileModel.of(load(args.model))
        if args.weight or any(value is not None for value in given.values()):
            raise ValueError("-c, -n, -p and -w are for LIBSVM models. An svmopt model knows its parameters.")
        data = read(args, saved.columns)
        model, X = saved.matched(data.X)
    certificate = audit(model, X, data.y, tol=args.tol, **given)
    return Outcome(str(certificate), {"model": args.model, "certificate": certificate.to_dict()}, certificate.ok)
