"""The training data of an audited model, and where its support vectors are in it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length, column_or_1d

from ..canonical.data import Data, row_numbers
from ..estimators.problems import class_codes, with_class_weights
from ..model.arrays import Array, Matrix, dense, is_sparse

_PRINTED = 1e-7  # LIBSVM prints a support vector to 8 digits
NOT_TRAINING_DATA = "audit needs the data that the model was trained on, with the same scaling."


def with_targets(data: Data, y: Any) -> Data:
    return replace(data, y=row_numbers(_required(y), "y", len(data.y)))


def with_labels(data: Data, y: Any, classes: Array, class_weights: Array, drops: bool = False) -> tuple[Data, Array]:
    """The data with the class weights applied, and each row's position in ``classes``.

    ``drops`` says that the model may have left out a class on purpose, by a class weight of 0.
    """
    y = column_or_1d(_required(y))
    check_consistent_length(data.y, y)
    codes = class_codes(y, classes)
    if not drops and (strangers := y[(codes < 0) & (data.weights > 0)].tolist()):
        raise ValueError(f"y has the label {strangers[0]!r}, but the model's classes are {classes.tolist()}.")
    if len(absent := np.setdiff1d(np.arange(len(classes)), codes)):
        raise ValueError(f"y has no row of the model's class {classes.tolist()[absent[0]]!r}. {NOT_TRAINING_DATA}")
    return with_class_weights(data, codes, class_weights), codes


def drops_classes(class_weight: Any) -> bool:
    return isinstance(class_weight, dict) and 0 in class_weight.values()


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("audit needs y for this model.")
    return y


def are_rows(vectors: Matrix, X: Matrix, rows: Array) -> bool:
    """Whether X[rows] is ``vectors``, up to the rounding of a transformer that was run again."""
    if not len(rows) or rows.max() >= X.shape[0] or vectors.shape[1] != X.shape[1]:
        return not len(rows)
    return bool((_column_sizes(_like(X, vectors) - X[rows]) <= 1e-11 * _column_sizes(X)).all())


def find_rows(vectors: Matrix, vector_codes: Array, coef: Array, data: Data, codes: Array) -> Array:
    """A different row of the data for each support vector: equal to 8 digits, and of its class.

    Equal rows may differ in target or weight. Then the largest coefficients choose first, and take the rows
    that give the best dual bound, so that the model is not blamed for the order of the data.
    """
    X, vectors = data.X, _like(data.X, vectors)
    sizes = _column_sizes(X)
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1]) / np.where(sizes > 0, sizes, 1)
    keys, wanted, reach = X @ direction, vectors @ direction, _PRINTED * (abs(vectors) @ direction)
    order = np.argsort(keys, kind="stable")
    starts, ends = np.searchsorted(keys[order], wanted - reach), np.searchsorted(keys[order], wanted + reach, "right")
    rows, unused = np.zeros(len(wanted), int), data.weights > 0
    for i in np.argsort(-np.abs(coef), kind="stable"):
        near = order[starts[i] : ends[i]]
        near = near[unused[near] & (codes[near] == vector_codes[i])]
        vector = dense(vectors[i : i + 1])
        near = near[(np.abs(dense(X[near]) - vector) <= _PRINTED * np.abs(vector)).all(axis=1)]
        if not len(near):
            raise ValueError(f"The model's support vector {i} is not a row of X with its label. {NOT_TRAINING_DATA}")
        preferences = np.abs(keys[near] - wanted[i]), -data.weights[near], -np.sign(coef[i]) * data.y[near]
        rows[i] = near[np.lexsort(preferences)[0]]
        unused[rows[i]] = False
    return rows


def _column_sizes(X: Matrix) -> Array:
    return np.ravel(dense(abs(X).max(axis=0)))


def _like(X: Matrix, vectors: Matrix) -> Matrix:
    return type(X)(vectors) if is_sparse(X) else dense(vectors)
