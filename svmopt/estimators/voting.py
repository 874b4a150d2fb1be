"""Classes, their weights, and the vote among binary machines."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from ..canonical.data import Data
from ..model.arrays import Array
from ..model.losses import CLASSIFICATION
from ..solution import Solution
from .base import Estimator
from .problems import Problem, class_codes, one_vs_one, one_vs_rest, with_class_weights


class Classifier(ClassifierMixin, Estimator):
    """With two classes, positive means ``classes_[1]``. With more, a pair's positive means its first class."""

    _task = CLASSIFICATION
    class_weight: Any

    def _by_pair(self) -> bool:
        return True

    def _split(self, data: Data, y: Any) -> tuple[Data, list[Problem], Array]:
        if y.dtype.kind not in "biuU" and (y.dtype.kind != "f" or (y != np.floor(y)).any()):
            check_classification_targets(y)
        labels, inverse = np.unique(y, return_inverse=True)
        if len(labels) > max(len(y) / 2, 10):  # it warns that these may be regression targets
            check_classification_targets(y)
        weights = _class_weights(self.class_weight, labels, np.bincount(inverse, data.weights))
        self.classes_, self.class_weight_ = labels[weights > 0], weights[weights > 0]
        if len(self.classes_) < 2:
            among = "" if weights.all() else " among the rows with a positive weight"
            raise ValueError(f"A classifier needs at least two classes, but y has {len(self.classes_)} class{among}.")
        codes = class_codes(labels, self.classes_)[inverse]
        return with_class_weights(data, codes, self.class_weight_), self._problems(codes), np.maximum(codes, 0)

    def _problems(self, codes: Array) -> list[Problem]:
        return (one_vs_one if self._by_pair() else one_vs_rest)(codes, self.classes_)

    def _scales(self, solutions: list[Solution]) -> Array:
        return np.full(len(solutions), -1.0 if len(solutions) > 1 and self._by_pair() else 1.0)

    def _scores(self, values: Array) -> Array:
        """One score a row for two classes, and otherwise one for each class."""
        if len(values) == 1:
            return values[0]
        if not self._by_pair():
            return values.T
        confidence = _tally(values, -values, len(self.classes_))
        return (self._votes(values) + confidence / (3 * (np.abs(confidence) + 1))).T

    def _votes(self, values: Array) -> Array:
        return _tally(values > 0, values <= 0, len(self.classes_))

    def _best(self, values: Array) -> Array:
        """The position of each row's highest-scoring class."""
        return (values[0] > 0).astype(np.intp) if len(values) == 1 else self._scores(values).argmax(axis=1)


def _tally(for_first: Array, for_second: Array, count: int) -> Array:
    """Each class's total over its pairs."""
    totals, start = np.zeros((count, for_first.shape[1]), np.result_type(for_first, np.int32)), 0
    for i in range(count - 1):
        pairs = slice(start, start := start + count - 1 - i)
        totals[i] += for_first[pairs].sum(axis=0)
        totals[i + 1 :] += for_second[pairs]
    return totals


def _class_weights(class_weight: Any, labels: Array, totals: Array) -> Array:
    """A factor for each label, from its total sample weight. A class without weight gets 0."""
    present = totals > 0
    if class_weight is None:
        return 1.0 * present
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.divide(totals.sum() / present.sum(), totals, out=np.zeros(len(totals)), where=present)
    if not isinstance(class_weight, dict):
        raise ValueError(f'class_weight must be None, "balanced" or a dict by label, but is {class_weight!r}.')
    return named_class_weights(class_weight, labels) * present


def named_class_weights(class_weight: dict[Any, float], labels: Array) -> Array:
    """The weight of each label, 1 if it is not named. A fold may lack a class, but a misspelt one is refused."""
    names = labels.tolist()
    unknown = [name for name in class_weight if name not in names]
    if unknown and any(name not in class_weight for name in names):
        raise ValueError(f"class_weight names {unknown}, but the classes are {names}.")
    weights = np.array([class_weight.get(name, 1.0) for name in names], float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must hold finite numbers that are not negative, but is {class_weight!r}.")
    return weights
