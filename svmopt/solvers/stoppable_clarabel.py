"""Clarabel on cvxpy's problem data. cvxpy's own call would make Ctrl-C wait for the end of the solve."""

import signal
import threading
from typing import Any

import clarabel
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL, dims_to_solver_cones
from scipy import sparse


def run_clarabel(data: dict[str, Any], options: dict[str, Any]) -> Any:
    """Clarabel's own result. Ctrl-C ends it after the present iteration."""
    settings = CLARABEL.parse_solver_opts(False, options)
    P = sparse.triu(data.get("P", sparse.csc_array((len(data["c"]),) * 2)), format="csc")
    solver = clarabel.DefaultSolver(P, data["c"], data["A"], data["b"], dims_to_solver_cones(data["dims"]), settings)
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return solver.solve()
    # Clarabel swallows an exception in its callback, so the signal only leaves a note.
    interrupts: list[int] = []
    solver.set_termination_callback(lambda _: bool(interrupts))
    signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        result = solver.solve()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupts:
        raise KeyboardInterrupt
    return result
