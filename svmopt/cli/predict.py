"""svmopt predict"""

import csv
import io
import warnings
from argparse import Namespace

from ..io import load
from ..io.cells import NUMBER
from ..io.disk import replacing
from ..io.file_model import FileModel
from ..model.losses import CLASSIFICATION
from .declaring import read
from .paths import check_output, model_format, put_data_first
from .running import Outcome
from .scoring import as_text, described, scores


def run(args: Namespace) -> Outcome:
    put_data_first(args)
    if model_format(args.model) == "libsvm":
        raise ValueError(f"{args.model} is a LIBSVM model: svm-predict applies it, and svmopt audit checks it.")
    to_file = args.output not in (None, "-")
    if to_file:
        check_output(args.output, args.data, args.model)
    model = FileModel.of(load(args.model))
    data = read(args, model.columns)
    predicted = model.predict(data.X)
    fields = scores(model.task, data.y, predicted)
    summary, columns = described(fields), [as_text(predicted)]
    if model.task == CLASSIFICATION and data.y is not None:
        classes = as_text(model.model.classes_ if hasattr(model.model, "classes_") else model.model.classes)
        if unknown := sorted(set(as_text(data.y)) - set(classes)):
            warnings.warn(f"The labels {unknown[:10]} are not among the model's, and count as errors.", stacklevel=1)
    fields["predictions"] = predicted
    if args.decision:
        fields["decision_values"] = values = model.decision_function(data.X)
        columns += map(as_text, values.reshape(len(predicted), -1).T)
    text = _table(columns, for_spreadsheet=to_file and args.output.lower().endswith(".csv"))
    if to_file:
        with replacing(args.output) as file:
            file.write(text.encode())
    shown = args.output == "-" or (args.output is None and (data.y is None or args.decision))
    return Outcome(text.removesuffix("\n") if shown else summary, fields)


def _table(columns: list[list[str]], for_spreadsheet: bool) -> str:
    if for_spreadsheet:  # where a label such as =A1 would be run as a formula
        columns[0] = ["'" * (x.startswith(tuple("=+-@")) and not NUMBER.fullmatch(x)) + x for x in columns[0]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if for_spreadsheet else "\t", lineterminator="\n")
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue()
