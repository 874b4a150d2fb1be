"""Import and compile times, and how near the kernel tiles come to the machine's own rates."""

import os
import subprocess
import sys
import tempfile
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import svmopt as so
from svmopt.canonical.fused_tiles import make_tiles

SCRIPT = """
import time
started = time.perf_counter()
import svmopt as so
imported = time.perf_counter()
import numpy as np
X = np.random.default_rng(0).normal(size=(3000, 5))
so.SVM(kernel=so.RBF(0.2)).solve(X, X[:, 0] * X[:, 1] > 0)
print(imported - started, time.perf_counter() - imported)
"""


def startup_table():
    print("\n### startup\n\n| Process | import svmopt, s | First fit, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for name in ("The first after installing", "A later one"):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
            print(f"| {name} | {' | '.join(f'{float(x):.2f}' for x in output.split())} |")
    print("\n| Nanoseconds a value, one thread | RBF tile | GEMM alone | np.exp alone |\n|---|---|---|---|")
    with threadpool_limits(1):
        for dtype in (np.float32, np.float64):
            for features in (8, 64, 784):
                print(f"| {dtype.__name__}, {features} features | {_rates(dtype, features)} |")


def _rates(dtype, features, n=2048):
    X = np.random.default_rng(0).normal(size=(n, features))
    tiles, rows, coef = make_tiles(so.RBF(1 / features), X, X), np.arange(n), np.ones(n)
    square, exponents = np.ones((2, 1500, 1500), dtype), np.linspace(-8, 0, 50_000, dtype=dtype)
    calls = (
        (lambda: tiles.product(rows, rows, coef, dtype), n * n),
        (lambda: square[0] @ square[1], 1500**3 / features),
        (lambda: np.exp(exponents), len(exponents)),
    )
    return " | ".join(f"{1e9 * min(timeit.repeat(call, number=1, repeat=5)) / count:.2f}" for call, count in calls)
