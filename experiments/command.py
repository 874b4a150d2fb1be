"""What the experiments share: two options, and real data."""

import argparse
import os
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

import svmopt as so


def run(main, description):
    """Call ``main(small)``. Print the table that it returns, or save the figure."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", action="store_true", help="a quick run at reduced size")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for a figure (default: here)")
    arguments = parser.parse_args()
    result = main(arguments.small)
    if hasattr(result, "savefig"):
        arguments.out.mkdir(parents=True, exist_ok=True)
        result.savefig(path := arguments.out / f"{Path(parser.prog).stem}.png", dpi=110)
        print(f"Wrote {path}")
    else:
        print(result.to_string(index=False, float_format="{:.6g}".format, na_rep="-"))


def cancer(rows=None, features=None, scaled=True):
    """Wisconsin diagnostic breast cancer (Wolberg, Street and Mangasarian), in a fixed shuffle. Benign is +1."""
    X, y = datasets.load_breast_cancer(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:rows]
    return (scale(X) if scaled else X)[order, :features], 2.0 * y[order] - 1


def from_data_folder(*names):
    """The dense (X, y) of each NAME.svm.xz that the folder in SVMOPT_DATA holds."""
    folder = os.environ.get("SVMOPT_DATA")
    paths = {name: Path(folder, f"{name}.svm.xz") for name in names} if folder else {}
    found = {name: so.read_data(path) for name, path in paths.items() if path.exists()}
    return {name: (X.toarray() if hasattr(X, "toarray") else X, y) for name, (X, y) in found.items()}
