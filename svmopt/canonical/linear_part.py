"""What is linear in the feasible set of a problem with no box QP, as a problem that has one."""

import math

from ..model.catalogue import Quantile
from ..model.penalties import L2
from .instance import Instance
from .linear_constraints import linearise


class LinearPart(Instance):
    """The linear constraints and a hard margin, on the same points. ``complete`` says that nothing is left out."""

    def __init__(self, whole: Instance) -> None:
        svm = whole.svm.replace(penalty=L2(), extra_cost=None)
        hard = math.isinf(svm.C)
        kept = whole.has_loss_terms and (hard or svm.loss.owns_intercept)
        super().__init__(svm if kept else svm.replace(loss=Quantile(0.5), C=1.0), whole.data)  # which forbids nothing
        self.survey, self.points, self.base_space = whole.survey, whole.points, whole.base_space
        self.constraints = whole.constraints or linearise(whole.survey, skip_others=True)
        self.complete = whole.constraints is not None and (kept or not hard)
