"""Data files and model files."""

from .libsvm_export import export_libsvm
from .libsvm_model import read_libsvm_model
from .reading import read_data, read_together
from .storage import load, save

__all__ = ["export_libsvm", "load", "read_data", "read_libsvm_model", "read_together", "save"]
