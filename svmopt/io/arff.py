"""Weka's ARFF: declared attributes, then comma-separated rows."""

import io
import re

from scipy.io import arff

from .cells import convert
from .dataset import Dataset, ReadOptions, choose_columns
from .tables import split_rows


def read_arff(text: str, options: ReadOptions) -> Dataset:
    text = re.sub(r"(?m)^[ \t]*(%.*)?", "", text)
    marker = re.search(r"(?im)^@data\b.*", text)
    if marker is None:
        raise ValueError("it has no @data line, which an ARFF file needs.")
    head, body = text[: marker.end()], text[marker.end() :]
    try:
        declared = arff.loadarff(io.StringIO(head + "\n"))[1].names()
    except Exception as error:  # SciPy's reader has no error class of its own that covers them all
        raise ValueError(f"its ARFF header cannot be read: {error or 'it has no attributes'}") from None
    if re.search(r"(?m)^\{", body):
        raise ValueError("its rows are sparse ARFF. Save it as dense ARFF, or in LIBSVM's format.")
    # SciPy's own rows would drop surplus values, take ASCII labels only and name no line in an error.
    rows = split_rows(body, "," if "," in body else " ", head.count("\n") + 1, quote="'" if "'" in body else '"')
    names = tuple(name.strip("'\"") for name in declared)
    return convert(rows, choose_columns(len(names), names, options))
