"""Studies: data sets x variants x parameters x solvers x folds x seeds, as one tidy table."""

from .running import run_study
from .summary import summarise
from .table import read_table

__all__ = ["read_table", "run_study", "summarise"]
