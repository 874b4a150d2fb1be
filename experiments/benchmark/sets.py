"""The data sets, and the ways in which they are prepared."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from sklearn.preprocessing import scale

import svmopt as so


@lru_cache(maxsize=2)
def _read(name):
    return so.read_data(Path(os.environ["SVMOPT_DATA"]) / f"{name}.svm.xz")


def load(description):
    """(X, y) for a name followed by any of: standardised, halves (of the classes), enlarged, a row count."""
    name, *steps = description.split()
    X, y = _read(name)
    for step in steps:
        if step.isdigit():
            rows = np.random.default_rng(0).permutation(len(y))[: int(step)]
            X, y = X[rows], y[rows]
        elif step == "halves":
            classes = np.unique(y)
            y = np.where(np.isin(y, classes[: len(classes) // 2]), 1, -1)
        elif step == "enlarged":  # 16 x 16 images at 28 x 28
            X = ndimage.zoom(layouts(X)[0].reshape(-1, 16, 16), (1, 1.75, 1.75), order=1).reshape(len(y), -1)
        elif step == "standardised":
            X = scale(layouts(X)[0])
        elif step == "unit-targets":
            y = scale(y)
        else:
            raise ValueError(f"unknown step {step!r}")
    return X, y


def layouts(X):
    """X dense unless it is very wide, and sparse too if it is mostly zeros."""
    if not sparse.issparse(X):
        return [X]
    X = sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
    if X.shape[1] > 5000:
        return [X]
    return [X.toarray(), X] if X.nnz < 0.3 * X.shape[0] * X.shape[1] else [X.toarray()]
