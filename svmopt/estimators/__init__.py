"""scikit-learn estimators whose fits are certified."""

from .classifiers import SVC, NuSVC
from .novelty import OneClassSVM
from .regressors import SVR, NuSVR
from .wrappers import SVMClassifier, SVMRegressor

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM", "SVMClassifier", "SVMRegressor"]
