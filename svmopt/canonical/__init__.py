"""A declaration with data: the box QP, and kernel matrices as blocks and products."""
