"""The commands and their options. Nothing heavy is imported here, so that --help answers at once."""

import argparse
import re
from typing import Any, NoReturn

from .. import __version__
from .names import KERNELS, LOSSES, PENALTIES, SVM_TYPES


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="svmopt", description="Support vector machines, each with a proof that it is optimal.")
    parser.add_argument("--version", action="version", version=f"svmopt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, *groups) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(command=name)
        for add_options in (*groups, _output):
            add_options(command)
    if words and words[0] in commands.choices:
        return commands.choices[words[0]].parse_intermixed_args(_from_libsvm(words[1:]))
    return parser.parse_args(words or ["--help"])


def _from_libsvm(words: list[str]) -> list[str]:
    """LIBSVM's ``-w1 5`` and ``-h 0`` in forms that argparse takes."""
    result, rest = [], list(words)
    while rest:
        word = rest.pop(0)
        if re.fullmatch(r"-w[^=]+", word) and rest:
            word = f"--weight={word[2:]}={rest.pop(0)}"
        elif word in ("-w", "--weight", "-r", "--coef0") and rest:  # whose values may start with a minus
            word = f"{'--coef0' if word in ('-r', '--coef0') else '--weight'}={rest.pop(0)}"
        elif word == "-h" and rest[:1] in (["0"], ["1"]):
            word = f"--shrinking={rest.pop(0)}"
        result.append(word)
    return result


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def column(text: str) -> str | int:
    """A name, or a position from 1 as in the error messages."""
    if not re.fullmatch(r"-?\d+", text):
        return text
    if int(text) == 0:
        raise argparse.ArgumentTypeError("columns are counted from 1")
    return int(text) - (int(text) > 0)


def _output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("-q", "--quiet", action="store_true", help="print only errors and warnings")
    add("--traceback", action="store_true", help="show where an error arose")


def _data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a LIBSVM, CSV, TSV, ARFF or NumPy file; text may be .gz, .bz2 or .xz")
    add = parser.add_argument_group("reading the data").add_argument
    add("--label", type=column, metavar="COLUMN", help="name, or position from 1 (default: the last)")
    add("--no-label", action="store_true", help="the table holds features only")
    add("--ignore", type=column, action="append", default=[], metavar="COLUMN", help="leave it out; may be repeated")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--zero-based", action=argparse.BooleanOptionalAction, help="whether LIBSVM indices count from 0")
    add("--encoding", default="utf-8-sig", help="default: UTF-8")


def _problem(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the problem")
    add, one_of = group.add_argument, group.add_mutually_exclusive_group().add_argument
    one_of("-s", "--type", metavar="TYPE", help=f"{_numbered(SVM_TYPES)} (default: c-svc)")
    one_of("--loss", metavar="NAME[:P=V]", help=f"{', '.join(LOSSES)}; as in pinball:tau=0.3")
    one_of("--variant", metavar="FILE.py[:NAME]", help="run the file, and use the SVM or the loss that it defines")
    add("-t", "--kernel", metavar="NAME[:P=V]", help=f"{_numbered(KERNELS)} (default: rbf)")
    add("-c", "-C", "--cost", dest="C", type=numbers, help="default: 1; inf is the hard margin")
    add("-g", "--gamma", type=numbers, help="default: 1 / features")
    add("-d", "--degree", type=int, help="default: 3")
    add("-r", "--coef0", type=float, help="default: 0")
    add("-n", "--nu", type=float, help="default: 0.5")
    add("-p", "--epsilon", type=float, help="the half-width of the regression tube (default: 0.1)")
    add("-w", "--weight", action="append", default=[], metavar="LABEL=W", help="also -w1 5, or -w balanced")
    add("--penalty", metavar="NAME[:P=V]", help=f"{', '.join(PENALTIES)} (default: l2)")
    add("--no-intercept", action="store_true", help="fix b = 0")
    scales = ("minmax", "standard", "maxabs")
    add("--scale", choices=scales, help="minmax is svm-scale's [-1, 1]; maxabs keeps sparse data sparse")
    _tolerance(group)


def _tolerance(parser: Any) -> None:
    parser.add_argument("-e", "--tol", type=float, default=1e-6, help="the certified tolerance (default: 1e-6)")


def _train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="the file to write (default: the data file's name + .svmopt)")
    add = parser.add_argument_group("training").add_argument
    add("-v", "--folds", type=int, metavar="K", help="cross-validate; lists as in -c 1,10 -g 0.1,1 are searched")
    add("--tune", action="store_true", help="search a standard grid for C and gamma, where they are not given")
    add("--seed", type=int, default=0, help="for shuffling the folds (default: 0)")
    add("--format", choices=("svmopt", "libsvm"), default="svmopt", help="of the model file")
    add("--force", action="store_true", help="overwrite a file that is not a model")
    add("--solver", default="auto", help="auto, smo, osqp, ecos, clarabel, ...")
    add("--max-iter", type=int, help="stop early, without a certificate")
    add("--time-limit", type=float, metavar="SECONDS", help="likewise, for each binary problem")
    add("-m", "--memory", type=float, default=2000, metavar="MB", help="for kernel rows (default: 2000)")
    add("-j", "--jobs", type=int, help="threads")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on long fits, in a terminal")
    add("--shrinking", choices=("0", "1"), help=argparse.SUPPRESS)  # LIBSVM's -h, which leaves the optimum alone
    add("-b", choices=("0",), help=argparse.SUPPRESS)


def _predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a file from svmopt train or svmopt.save")
    parser.add_argument("output", nargs="?", help="a file for the predictions, one a line; - prints them")
    parser.add_argument("--decision", action="store_true", help="add the decision values to each prediction")


def _audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a LIBSVM or svmopt model that was trained on the data")
    add = parser.add_argument_group("what a LIBSVM model omits: give what svm-train was given").add_argument
    add("-c", "-C", "--cost", dest="C", type=float)
    add("-n", "--nu", type=float)
    add("-p", "--epsilon", type=float)
    add("-w", "--weight", action="append", default=[], metavar="LABEL=W", help="also -w1 5")
    _tolerance(parser)


def _comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--solvers", type=lambda text: text.split(","), help="as in osqp,ecos,smo")
    parser.add_argument("--report", metavar="FILE.html", help="also write the comparison as a page")


def _study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="STUDY.toml", help="the data sets, variants and grids")
    add = parser.add_argument
    add("-o", "--output", metavar="FILE.csv", help="the table, which a later run resumes (default: STUDY.results.csv)")
    add("-j", "--jobs", type=int, default=-1, help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--retry-failed", action="store_true", help="run the table's failed cells again")
    add("--format", choices=("markdown", "latex"), default="markdown", help="of the printed summary")
    add("--best", action="store_true", help="summarise only each variant's best parameters")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: in a terminal")


def _numbered(names: Any) -> str:
    return ", ".join(f"{i} or {name}" if i < 5 else name for i, name in enumerate(names))


_COMMANDS: dict[str, Any] = {
    "demo": ("Solve the primal and the dual with several solvers, on data that comes with the install.",),
    "compare": ("Solve every form with every solver, and check that they agree.", _data, _problem, _comparison),
    "train": ("Fit a certified model and save it.", _data, _problem, _train),
    "predict": ("Apply a saved model to a file.", _data, _predict),
    "audit": ("Measure how far a model is from the optimum on its training data.", _data, _audit),
    "study": ("Run the comparison of variants that a TOML file describes.", _study),
}  # fmt: skip
