"""svmopt study"""

import sys
from argparse import Namespace

from ..study import run_study, summarise
from .running import Outcome


def run(args: Namespace) -> Outcome:
    progress = sys.stderr.isatty() and not args.quiet if args.progress is None else args.progress
    table = run_study(args.spec, args.output, args.jobs, args.scheduler, progress, args.retry_failed)
    ok = not (table.status == "failed").any()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return Outcome(summarise(table, args.format, args.best), {"ok": ok, "rows": rows}, ok)
