"""What the driver asks of a native method."""

from ..canonical.box_qp import BoxQP, Point
from .run import Run


class Method:
    """Called with feasible multipliers, it returns a better point; it may then be called again."""

    polishable = True  # whether an active-set finish may follow it
    impatient = False  # whether a call that does not converge should give way to the next solver
    resumable = True  # whether calling it again can help

    def __init__(self, qp: BoxQP, run: Run) -> None:
        self.qp, self.run = qp, run
        self.converged = False  # whether the last call met the method's own test

    def __call__(self, start: Point) -> Point:
        raise NotImplementedError
