import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.preprocessing import scale


@cache
def _read(name):
    import lzma

    with lzma.open(Path(os.environ["SVMOPT_DATA"]) / f"{name}.svm.xz") as file:
        return datasets.load_svmlight_file(file)


@pytest.fixture(scope="session")
def data_folder():
    if "SVMOPT_DATA" not in os.environ:
        pytest.skip("SVMOPT_DATA is not set")
    return Path(os.environ["SVMOPT_DATA"])


@pytest.fixture(scope="session")
def dataset(data_folder):
    """dataset(name) is a sparse (X, y) from the folder in SVMOPT_DATA."""
    return _read


@pytest.fixture(scope="session")
def cancer():
    """90 standardised rows of the breast-cancer data, on which the classes overlap."""
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return scale(X[::6, :5])[:90], np.where(y[::6] == 1, 1.0, -1.0)[:90]


@pytest.fixture(scope="session")
def diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    return scale(X[:80, :5]), scale(y[:80])
