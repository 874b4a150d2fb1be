"""How a solve behaves inside a program: interrupts, threads, forks, output and memory caps."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info

import svmopt as so

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")
DATA = """
import numpy as np, svmopt as so
random = np.random.default_rng(0)
def noise(n, features=5):
    return random.normal(size=(n, features)), random.integers(0, 2, n)
"""


def python(code, **options):
    command = [sys.executable, "-c", DATA + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_loads_nothing_heavy():
    loaded = python("import sys; print(*sys.modules)").stdout.split()
    assert not {"cvxpy", "numba", "sklearn", "pandas", "matplotlib"} & set(loaded)


def test_nothing_is_printed_unasked():
    done = python("""
        X, y = noise(60)
        for svm in (so.SVM(C=1e4), so.SVM(so.LeastSquares(), kernel=so.RBF(1)), so.SVM(so.Logistic())):
            so.cross_check(svm, X * [1e5, 1, 1, 1, 1e-3], y)
    """)
    assert (done.stdout, done.stderr) == ("", "")


@posix
@pytest.mark.parametrize(
    ("solver", "rows", "options"),
    [
        ("smo", 200_000, None),
        ("osqp", 700, {"eps_abs": 1e-30, "eps_rel": 1e-30, "max_iter": 10**9}),
        ("scs", 300, {"eps_abs": 1e-30, "eps_rel": 1e-30, "max_iters": 10**9}),
        ("clarabel", 700, {"max_step_fraction": 1e-3, "min_terminate_step_length": 0.0, "max_iter": 10**9}),
    ],
)
def test_ctrl_c_is_a_keyboard_interrupt(solver, rows, options):
    code = f"""
        svm = so.SVM(C=1e5, kernel=so.RBF(0.05))
        svm.replace(C=1).solve(*noise(1500 if {solver == "smo"} else 30), solver="{solver}")
        X, y = noise({rows})
        options = {options}
        print("ready", flush=True)
        try:
            svm.solve(X, y, solver="{solver}", solver_options=options)
        except KeyboardInterrupt:
            print("stopped")
    """
    with subprocess.Popen(
        [sys.executable, "-c", DATA + textwrap.dedent(code)], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(2)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0].endswith("stopped\n")
        finally:
            child.kill()


def test_results_do_not_depend_on_threads_or_on_other_fits():
    X, y = make_classification(3000, 10, flip_y=0.1, random_state=0)
    declarations = [so.SVM(C=C, kernel=kernel) for C in (1, 5) for kernel in (so.RBF(0.1), so.Linear())]
    limits = threadpool_info()
    alone = [svm.solve(X, y, n_jobs=1) for svm in declarations]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda svm: svm.solve(X, y, n_jobs=2), declarations))
    for a, b in zip(alone, together, strict=True):
        assert np.array_equal(a.alpha, b.alpha) and a.b == b.b
    assert all(library in threadpool_info() for library in limits)


@posix
def test_a_forked_child_can_fit_after_its_parent():
    done = python("""
        import multiprocessing
        X, y = noise(2500)
        def fit(C):
            return so.SVM(C=C, kernel=so.RBF(1)).solve(X, y, n_jobs=2).objective
        parent = fit(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(fit, [1, 1]) == [parent, parent])
    """)
    assert done.stdout == "True\n"


@pytest.mark.parametrize("solver", ["auto", "smo", "osqp"])
@pytest.mark.parametrize("kernel", [so.Linear(), so.RBF(0.3), so.Precomputed()], ids=repr)
def test_the_callers_arrays_are_neither_changed_nor_kept(cancer, solver, kernel):
    X, y = cancer
    X = so.RBF(0.3)(X) if kernel.precomputed else X + 100
    for features in (X.copy(), sparse.csr_array(X)):
        labels, weights = y.copy(), np.ones(len(y))
        arrays = [features.data if sparse.issparse(features) else features, labels, weights]
        before = [array.copy() for array in arrays]
        solution = so.SVM(kernel=kernel).solve(features, labels, solver=solver, sample_weight=weights)
        f = solution.decision_function(X)
        for array, original in zip(arrays, before, strict=True):
            assert np.array_equal(array, original)
            array[:] = 0
        assert np.array_equal(solution.decision_function(X), f)


def test_an_install_with_no_writable_folder_works(tmp_path):
    shutil.copytree(Path(so.__file__).parent, tmp_path / "svmopt", ignore=shutil.ignore_patterns("__pycache__"))
    # Files in the folders' places block writing even for root, which permissions do not.
    for folder in [tmp_path / "svmopt", *(tmp_path / "svmopt").glob("*/")]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "PYTHONPATH")}
    environment |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    done = python("print(so.__file__, so.SVM().solve(*noise(300)).certificate.ok)", cwd=tmp_path, env=environment)
    assert str(tmp_path) in done.stdout and done.stdout.endswith("True\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_requests_that_cannot_fit_are_refused_under_a_memory_cap():
    done = python("""
        import cvxpy, psutil, resource, scipy.sparse
        X, y = noise(200_000)
        so.SVM(so.Logistic(), kernel=so.RBF(1)).solve(X[:50], y[:50])
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 1_500_000_000,) * 2)
        wide = scipy.sparse.csr_array(([1.0, 2.0], [0, 2**40 - 1], [0, 1, 2]), shape=(2, 2**40))
        for request in (
            lambda: so.kernel_dual(X, y, so.RBF(1)),
            lambda: so.kernel_dual(X[:9000], y[:9000], so.RBF(1)),
            lambda: so.SVM(kernel=so.RBF(1)).primal(X, y),
            lambda: so.SVM(so.Logistic(), kernel=so.RBF(1)).solve(X, y),
            lambda: so.SVM().solve(wide, [0, 1]),
        ):
            try:
                request()
            except so.TooLargeError as error:
                print(error)
    """)
    assert [" GB of memory" in line for line in done.stdout.splitlines()] == [True] * 5
