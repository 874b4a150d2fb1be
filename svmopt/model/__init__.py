"""Plain declarations: losses, kernels, penalties and constraints. They hold no data."""
