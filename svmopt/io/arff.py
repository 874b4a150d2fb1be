"""Weka's ARFF: declared attributes, then comma-separated rows."""

import re

from .cells import convert
from .dataset import Dataset, ReadOptions, choose_columns
from .tables import split_rows

# SciPy's reader refuses string attributes, drops surplus values, takes ASCII labels only and names no line.
_ATTRIBUTE = re.compile(r"""(?im)^@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)""")


def read_arff(text: str, options: ReadOptions) -> Dataset:
    text = re.sub(r"(?m)^[ \t]*(%.*)?", "", text)
    marker = re.search(r"(?im)^@data\b.*", text)
    if marker is None:
        raise ValueError("it has no @data line, which an ARFF file needs.")
    head, body = text[: marker.end()], text[marker.end() :]
    names = tuple(name.strip("'\"") for name in _ATTRIBUTE.findall(head))
    if not names:
        raise ValueError("its ARFF header cannot be read: it has no attributes.")
    if re.search(r"(?im)^@end\b", head):
        raise ValueError("it has relational attributes. Save it as a flat table.")
    if re.search(r"(?m)^\{", body):
        raise ValueError("its rows are sparse ARFF. Save it as dense ARFF, or in LIBSVM's format.")
    rows = split_rows(body, "," if "," in body else " ", head.count("\n") + 1, quote="'" if "'" in body else '"')
    return convert(rows, choose_columns(len(names), names, options), may_lack_labels=options.like is not None)
