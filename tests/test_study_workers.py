"""Studies in other processes: killed, crashing, and on a cluster."""

import os
import subprocess
import sys

import cvxpy as cp
import pandas as pd
import pytest

import svmopt as so
from svmopt.study import read_table, run_study

# A process is ended from inside a cell, so that no test depends on timing.
KILLED_STUDY = """
import os, signal, sys
import cvxpy as cp, svmopt as so

def cost(v, price):
    with open("calls", "a") as calls:
        print(price, file=calls)
    if price == 3 and "kill" in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    return price * cp.sum(cp.pos(v.w))

so.study.run_study({
    "data": {"iris": "sklearn:iris"}, "folds": 2, "variants": {"own": so.SVM(extra_cost=so.Cost(cost, price=1))},
    "parameters": {"extra_cost__price": [1, 2, 3, 4]},
}, "t.csv", n_jobs=1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_killed_study_resumes_with_nothing_lost_or_repeated(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_STUDY, "kill"], cwd=tmp_path).returncode == -9
    before = (tmp_path / "t.csv").read_text()
    assert before.count("\n") == 1 + 4
    (tmp_path / "calls").unlink()
    subprocess.run([sys.executable, "-c", KILLED_STUDY], cwd=tmp_path, check=True)
    assert set((tmp_path / "calls").read_text().split()) == {"3", "4"}
    assert (tmp_path / "t.csv").read_text().startswith(before)
    table = read_table(tmp_path / "t.csv")
    assert list(table.extra_cost__price) == [1, 1, 2, 2, 3, 3, 4, 4] and table.certified.all()


def test_a_cell_that_ends_its_worker_fails_alone(cancer):
    def crash(v):
        if len(v.y) == 44:  # the first fold's training rows
            os._exit(1)
        return 0 * v.norm

    spec = {"data": {"d": (cancer[0][:89], cancer[1][:89])}, "folds": 2}
    table = run_study(spec | {"variants": {"crash": so.SVM(extra_cost=crash)}, "solvers": ["clarabel"]}, n_jobs=2)
    assert list(table.status) == ["failed", "ok"] and "TerminatedWorkerError" in table.error[0]


def test_a_dask_cluster_gives_the_same_table(cancer, tmp_path):
    distributed = pytest.importorskip("distributed")
    own = so.SVM(so.MarginLoss(lambda m: cp.maximum(1 - m, 0.3 * (m - 1))), kernel=so.RBF(0.2))
    broken = so.SVM(constraints=[so.CovarianceFairness("absent")])
    spec = {"data": {"d": cancer}, "variants": {"own": own, "broken": broken}, "solvers": ["smo", "osqp"], "folds": 3}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        remote = run_study(spec, tmp_path / "t.csv", scheduler=cluster.scheduler_address)
        assert sum(x.state_counts["memory"] for x in cluster.scheduler.task_prefixes.values()) >= len(remote)
    assert list(remote.status) == ["ok"] * 6 + ["failed"] * 6
    pd.testing.assert_frame_equal(remote.drop(columns="seconds"), run_study(spec, n_jobs=1).drop(columns="seconds"))
