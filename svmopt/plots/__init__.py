"""Pictures of solutions. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from .convergence import bounds, gap_against_time
from .losses import loss_and_conjugate
from .model import alpha_against_margin, boundary
from .parameters import cv_grid, path
from .report import write_report

__all__ = [
    "alpha_against_margin", "boundary", "bounds", "cv_grid", "gap_against_time", "loss_and_conjugate", "path",
    "write_report",
]  # fmt: skip
