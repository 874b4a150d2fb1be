"""Solvers propose and the certificate decides: the loops that run one against the other."""
