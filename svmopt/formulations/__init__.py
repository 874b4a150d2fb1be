"""A declaration with data as cvxpy problems, and the way back from their answers to a model."""
