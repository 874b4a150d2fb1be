"""The binary problems that a fit is made of."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from ..canonical.data import Data, validate
from ..model.arrays import Array, take_rows
from ..model.kernels import Precomputed
from ..model.losses import CLASSIFICATION
from ..model.nu import OneClass
from ..svm import SVM
from ..verification.certificate import Certificate
from ..verification.joint import combine

_UNLABELLED = {False: SVM(OneClass()), True: SVM(OneClass(), kernel=Precomputed())}


def unlabelled(X: Any, sample_weight: Any, side: Any, precomputed: bool) -> Data:
    """Everything but y, validated once for all the problems."""
    return validate(_UNLABELLED[precomputed], X, None, sample_weight, side)


@dataclass(frozen=True, eq=False)
class Problem:
    """Some rows of the data. A classification problem gives them signs, and ``classes`` names -1 and +1."""

    key: Any
    rows: Array
    signs: Array | None = None
    classes: Array | None = None

    def select(self, data: Data, precomputed: bool) -> Data:
        if self.signs is None:
            return data
        X, weights, side, rows, n = data.X, data.weights, data.side, self.rows, len(data.y)
        if len(rows) < n:
            X, weights = X[np.ix_(rows, rows)] if precomputed else take_rows(X, rows), weights[rows]
            side = {name: _safe_indexing(x, rows) if row_count(x) == n else x for name, x in side.items()}
        return Data(X, self.signs, weights, CLASSIFICATION, self.classes, side, data.feature_names)


def row_count(value: Any) -> int:
    return len(value) if isinstance(value, list | tuple) else next(iter(getattr(value, "shape", ())), 0)


def whole(data: Data) -> list[Problem]:
    return [Problem(None, np.arange(len(data.y)))]


def one_vs_one(codes: Array, classes: Array) -> list[Problem]:
    """Pairs in the order (0, 1), (0, 2), (1, 2), each with its second class as +1.

    ``codes`` holds each row's position in ``classes``, or -1 for a row of no class.
    """
    labels, members = classes.tolist(), [np.flatnonzero(codes == code) for code in range(len(classes))]
    problems = []
    for i, j in combinations(range(len(classes)), 2):
        rows = np.arange(len(codes)) if len(classes) == 2 else np.sort(np.concatenate([members[i], members[j]]))
        problems.append(Problem((labels[i], labels[j]), rows, np.where(codes[rows] == j, 1.0, -1.0), classes[[i, j]]))
    return problems


def one_vs_rest(codes: Array, classes: Array) -> list[Problem]:
    if len(classes) == 2:
        return one_vs_one(codes, classes)
    rows, names = np.arange(len(codes)), np.array([False, True])
    return [Problem(x, rows, np.where(codes == code, 1.0, -1.0), names) for code, x in enumerate(classes.tolist())]


def class_codes(y: Array, classes: Array) -> Array:
    """Each label's position in ``classes``, or -1."""
    labels, inverse = np.unique(y, return_inverse=True)
    positions = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([positions.get(label, -1) for label in labels.tolist()], int)[inverse]


def with_class_weights(data: Data, codes: Array, class_weights: Array) -> Data:
    return replace(data, weights=data.weights * np.append(class_weights, 0.0)[codes])


def joint_certificate(problems: list[Problem], certificates: Iterable[Certificate]) -> Certificate:
    """One certificate, whose worst samples are numbered as rows of the whole data."""
    parts = {}
    for problem, part in zip(problems, certificates, strict=True):
        samples = tuple(x._replace(row=int(problem.rows[x.row])) for x in part.worst_samples)
        parts[problem.key] = replace(part, worst_samples=samples) if samples else part
    return combine(parts)
