"""Time svmopt's certified fits against other libraries' default, uncertified ones.

    SVMOPT_DATA=folder python experiments/benchmark [group ...]

The folder holds LIBSVM-format files named NAME.svm.xz. The result is Markdown, on standard output.
"""

import argparse
import statistics

from cases import GROUPS
from startup import startup_table
from timing import measure


def fastest_layout(runs, limit):
    """The quickest of a library's runs, one for each input layout."""
    best = None
    for run in runs:
        result = measure(run, limit if best is None else min(limit, best.seconds))
        best = result if best is None or (result.finished and result.seconds < best.seconds) else best
    return best


def table(name, patience):
    """Print one group. A peer is stopped once it has run ``patience`` seconds longer than the fastest peer."""
    print(f"\n### {name}\n\n| Problem | svmopt: s, MB, gap | Peers: s, MB, true gap | Ratio |\n|---|---|---|---|")
    ratios = []
    for case in GROUPS[name]():
        ours, peers, limit = fastest_layout(case.ours, 600), {}, case.limit
        for peer, runs in case.peers.items():
            peers[peer] = fastest_layout(runs, limit)
            limit = min(limit, peers[peer].seconds + patience)
        fastest = min((peers[peer] for peer in case.rivals or peers), key=lambda result: result.seconds, default=None)
        ratio = "-"
        if fastest is not None and ours.finished and not any(result.error for result in peers.values()):
            ratios.append(fastest.seconds / ours.seconds)
            ratio = f"{'' if fastest.finished else '> '}{ratios[-1]:.{2 if ratios[-1] < 2 else 1}f}"
        others = "; ".join(f"{peer} {result}" for peer, result in peers.items()) or "-"
        print(f"| {case.name} | {ours} | {others} | {ratio} |", flush=True)
    if len(ratios) > 1:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}; least {min(ratios):.2f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(GROUPS)}, startup")
    parser.add_argument("--patience", type=float, default=2, help="seconds that a slower peer is waited for")
    arguments = parser.parse_args()
    for group in arguments.groups or [*GROUPS, "startup"]:
        if group == "startup":
            startup_table()
        elif group in GROUPS:
            table(group, arguments.patience)
        else:
            parser.error(f"unknown group {group!r}")
