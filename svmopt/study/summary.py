"""A study's table, condensed for a paper."""

import os
import re
from typing import Any

import pandas as pd

from .table import read_table

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "[": "{[}", "]": "{]}", "*": "{*}",
} | {character: "\\" + character for character in "&%$#_{}"}  # fmt: skip


def summarise(table: pd.DataFrame | str | os.PathLike[str], format: str = "markdown", best: bool = False) -> str:
    """A line for each data set, variant, parameters and solver, as "markdown" or "latex" (booktabs).

    The score is the mean and standard deviation over folds and seeds. ``best`` keeps only the parameters with the
    highest mean, preferring those with no failed cell.
    """
    if format not in ("markdown", "latex"):
        raise ValueError(f'format must be "markdown" or "latex", but is {format!r}.')
    frame = table if isinstance(table, pd.DataFrame) else read_table(table)
    if frame.empty or not {"fold", "status", "score"} <= set(frame.columns):
        raise ValueError("There is nothing to summarise: this is not a study's table, or it has no rows.")
    settings = [name for name in frame.columns[: frame.columns.get_loc("fold")] if frame[name].notna().any()]
    groups = [group for _, group in frame.groupby(settings, dropna=False, sort=False)]
    if best:
        rivals: dict[Any, list[pd.DataFrame]] = {}
        for group in groups:
            rivals.setdefault(tuple(group.iloc[0][["dataset", "variant", "solver"]]), []).append(group)
        groups = [max(those, key=lambda x: (x.score.count() / len(x), x.score.mean())) for those in rivals.values()]
    heads = [*settings, "metric", "score", "certified", "failed", "worst gap", "seconds"]
    rows = [[_text(group.iloc[0][name]) for name in settings] + _figures(group) for group in groups]
    return (_markdown if format == "markdown" else _latex)([heads, *rows], left=len(settings) + 1)


def _figures(group: pd.DataFrame) -> list[str]:
    score = " ± ".join(f"{x:.4f}" for x in (group.score.mean(), group.score.std()) if pd.notna(x))
    return [
        " ".join(group.metric.dropna().unique()), score, f"{group.certified.sum()}/{len(group)}",
        str((group.status == "failed").sum()), _text(group.relative_gap.abs().max(), ".0e"),
        _text(group.seconds.mean(), ".3g"),
    ]  # fmt: skip


def _text(value: Any, spec: str = ".10g") -> str:
    return "" if pd.isna(value) else format(value, spec) if isinstance(value, float) else str(value)


def _markdown(rows: list[list[str]], left: int) -> str:
    # An underscore between letters is never emphasis, and reads better bare.
    special = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_+|_+(?!\w)")
    rows = [[special.sub(lambda match: "".join("\\" + c for c in match[0]), cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if i < left else "-" * (width - 1) + ":" for i, width in enumerate(widths)]
    padded = (
        (x.ljust(width) if i < left else x.rjust(width) for i, (x, width) in enumerate(zip(row, widths, strict=True)))
        for row in (rows[0], rule, *rows[1:])
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _latex(rows: list[list[str]], left: int) -> str:
    lines = [" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows]
    begin = rf"\begin{{tabular}}{{{'l' * left}{'r' * (len(rows[0]) - left)}}}"
    return "\n".join([begin, r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule", r"\end{tabular}"])
