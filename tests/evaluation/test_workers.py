import os
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from evaluation.studies import make_table, planned, signal
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

from eigenflow.errors import TransientError
from eigenflow.evaluation import workers
from eigenflow.evaluation.scoring import score_fold
from eigenflow.evaluation.workers import Workers

TABLE = make_table(*signal(), models="linear,tree", repeats=1)
PLAN = planned(TABLE)
POOLED = Workers(2, 1, False, "shared")

UNGUARDED_SCRIPT = """
import os, sys, time
from eigenflow.evaluation.workers import Workers

def report():
    print(os.getpid(), "prefect" in sys.modules or "mlflow" in sys.modules, flush=True)
    time.sleep(60)

Workers(2, 1, False, "shared").call(report)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_machine_cores", lambda: 2)
    yield
    workers.stop()


@pytest.mark.parametrize(("repeats", "cores", "count"), [(1, None, 3), (2, None, 2), (1, 1, 1)])
def test_no_core_idles_in_the_last_round(repeats, cores, count):
    assert Workers.here(planned(make_table(*signal(), repeats=repeats)), cores).count == count


def test_light_work_stays_here_on_one_thread():
    light = Workers.here(PLAN, None).with_processes(PLAN, reusable=True)
    assert light.call(os.getpid) == os.getpid()
    assert {pool["num_threads"] for pool in light.call(threadpool_info)} == {1}


@pytest.mark.slow
def test_results_do_not_depend_on_the_workers():
    def curves(pool):
        folds = pool.map(lambda index: pool.call(score_fold, TABLE, PLAN, index), 5)
        return [
            model.arms["with_pca"].inner.tolist()
            for fold in folds
            for model in fold.models.values()
        ]

    assert curves(POOLED) == curves(Workers.here(PLAN, None)) == curves(Workers.here(PLAN, 1))


class Unreachable(DecisionTreeClassifier):
    pass


@pytest.mark.slow
def test_a_model_that_cannot_be_sent_is_scored_here(monkeypatch):
    class Local(DecisionTreeClassifier):
        pass

    def pool(model):
        plan = replace(planned(make_table(*signal(), models=model)), seconds=1000)
        return Workers.here(plan, None).with_processes(plan, reusable=False).pool

    monkeypatch.setitem(sys.modules, "only_here", sys.modules[__name__])
    monkeypatch.setattr(Unreachable, "__module__", "only_here")
    assert pool(Unreachable()) is None
    assert None is not pool(Local()) != pool(Local())


@pytest.mark.slow
def test_a_dead_worker_is_a_passing_fault():
    with pytest.raises(TransientError, match="worker process died"):
        POOLED.call(os._exit, 1)
    assert POOLED.call(os.getpid) != os.getpid()


@pytest.mark.slow
def test_workers_of_an_unguarded_script_die_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, text=True) as parent:
        pid, heavy_imports = parent.stderr.readline().split()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        # The pipe closes once every process that inherited it has ended.
        parent.communicate(timeout=30)
    assert int(pid) in [child.pid for child in children]
    assert heavy_imports == "False"
