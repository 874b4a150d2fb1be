"""A cross-check as one self-contained page: no script, and nothing fetched."""

import html
import math
import os
from pathlib import Path

from ..cross_checking import CrossCheck, Row
from ..io.disk import replacing

_COLUMNS = {
    "primal": ("Primal p", "#.10g"), "dual": ("Dual d", "#.10g"), "relative_gap": ("Gap", ".1e"),
    "kkt": ("KKT", ".1e"), "distance": ("Distance", ".1e"), "support_vectors": ("SVs", ",d"),
    "seconds": ("Seconds", ".3f"),
}  # fmt: skip
_DIGITS = 16
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }}
h1, p, li {{ overflow-wrap: anywhere; }}
h1 {{ font-size: 1.6rem; }}
h2 {{ font-size: 1.15rem; margin-top: 2rem; }}
.verdict {{ padding: .7rem 1rem; border-left: 5px solid; font-weight: 600; }}
.good {{ border-color: #009e73; background: #009e7322; }}
.bad {{ border-color: #d55e00; background: #d55e0022; }}
.wide, pre {{ overflow-x: auto; }}
table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }}
th, td {{ padding: .35rem .6rem; border-bottom: 1px solid #8884; text-align: right; white-space: nowrap; }}
.text {{ text-align: left; white-space: normal; }}
summary {{ cursor: pointer; }}
</style>
</head>
<body>
<h1>{title}</h1>
<p><code>{svm}</code></p>
<p>{data}</p>
<p class="verdict {mood}">{verdict}</p>
<h2>Every form by every solver</h2>
<div class="wide"><table>
<thead><tr><th class="text">Form</th><th class="text">Solver</th>{heads}<th>Digits</th><th class="text">Result</th></tr>
</thead>
<tbody>
{rows}
</tbody>
</table></div>
<p>In each row d &le; p* &le; p, computed from the data and the solver's point. <b>Gap</b> is p &minus; d relative to
the objective, and <b>Digits</b> shows how many of the objective's 16 it proves. <b>KKT</b> is the worst of the four
residuals. <b>Distance</b> is the largest difference from the other certified rows' median decision values.</p>
<h2>Certificates</h2>
{certificates}
</body>
</html>
"""


def write_report(check: CrossCheck, path: str | os.PathLike[str], title: str = "Cross-check") -> Path:
    """Write the page to ``path``. Names from the data and the declaration appear as text."""
    if not isinstance(check, CrossCheck):
        raise ValueError(f"write_report takes the result of cross_check, not a {type(check).__name__}.")
    page = _PAGE.format(
        title=html.escape(str(title)),
        svm=html.escape(repr(check.svm)),
        data=html.escape(_data_summary(check)),
        mood="good" if check.ok else "bad",
        verdict=html.escape(check.verdict),
        heads="".join(f"<th>{head}</th>" for head, _ in _COLUMNS.values()),
        rows="\n".join(map(_table_row, check.rows)),
        certificates="\n".join(map(_certificate, check.rows)),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    return Path(path)


def _data_summary(check: CrossCheck) -> str:
    solution = next((row.solution for row in check.rows if row.solution is not None), None)
    if solution is None:
        return "No solver returned a point."
    text = f"{len(solution.alpha):,} rows of {solution.predictor.n_features:,} features"
    if names := solution.predictor.feature_names:
        text += f" ({', '.join(names[:20])}{', ...' * (len(names) > 20)})"
    if solution.classes is not None:
        text += f". Class {solution.classes[1]} is +1 and class {solution.classes[0]} is -1"
    return text + "."


def _table_row(row: Row) -> str:
    fields = row.to_dict()
    cells = [f'<td class="text">{html.escape(str(name))}</td>' for name in (row.form, row.solver)]
    cells += [f"<td>{'' if fields[k] is None else format(fields[k], spec)}</td>" for k, (_, spec) in _COLUMNS.items()]
    gap, meter = fields["relative_gap"], ""
    if gap is not None:
        digits = -math.log10(min(max(abs(gap), 10.0**-_DIGITS), 1.0))
        meter = f'<meter max="{_DIGITS}" value="{digits:.1f}" title="{digits:.1f} digits"></meter>'
    result = row.error or ("certified" if row.certified else "agrees" if row.solution is None else "not certified")
    mood = "good" if result in ("certified", "agrees") else "bad"
    return f'<tr>{"".join(cells)}<td>{meter}</td><td class="text {mood}">{html.escape(result)}</td></tr>'


def _certificate(row: Row) -> str:
    if row.solution is None:
        return ""
    name, text = html.escape(f"{row.form} by {row.solver}"), html.escape(str(row.solution.certificate))
    return f"<details{' open' * (not row.certified)}><summary>{name}</summary><pre>{text}</pre></details>"
