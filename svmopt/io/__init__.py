"""Data files and model files."""

from .reading import read_data, read_together

__all__ = ["read_data", "read_together"]
