import os
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from evaluation.studies import make_table, signal
from threadpoolctl import threadpool_info

from eigenflow.config import Config
from eigenflow.errors import TransientError
from eigenflow.evaluation import workers
from eigenflow.evaluation.plan import plan_study

TABLE = make_table(*signal(), models="linear,tree", repeats=1)
PLAN = plan_study(TABLE)
HEAVY = replace(PLAN, seconds=1000)

UNGUARDED_SCRIPT = """
import os, sys, time
from eigenflow.config import Config
from eigenflow.evaluation import workers
from eigenflow.evaluation.plan import Plan

def report():
    print(os.getpid(), "prefect" in sys.modules or "mlflow" in sys.modules, flush=True)
    time.sleep(60)

workers._machine_cores = lambda: 2
workers.on_worker(Plan(Config(folds=2), None, seconds=1000), report)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_machine_cores", lambda: 2)
    yield
    workers.stop()


@pytest.mark.parametrize(
    ("settings", "count"), [({"repeats": 1}, 3), ({"repeats": 2}, 2), ({"workers": 1}, 1)]
)
def test_no_core_idles_in_the_last_round(settings, count):
    assert workers.count(Config(**settings)) == count


def test_light_work_stays_here_on_one_thread():
    assert workers.on_worker(PLAN, os.getpid) == os.getpid()
    assert {pool["num_threads"] for pool in workers.on_worker(PLAN, threadpool_info)} == {1}


@pytest.mark.slow
def test_results_do_not_depend_on_the_workers():
    def curves(plan):
        folds = workers.score_folds(TABLE, plan)
        return [model.inner_curve.tolist() for fold in folds for model in fold.models.values()]

    alone = replace(PLAN, config=PLAN.config.model_copy(update={"workers": 1}))
    assert curves(HEAVY) == curves(PLAN) == curves(alone)


@pytest.mark.slow
def test_a_dead_worker_is_a_passing_fault():
    with pytest.raises(TransientError, match="worker process died"):
        workers.on_worker(HEAVY, os._exit, 1)
    assert workers.on_worker(HEAVY, os.getpid) != os.getpid()


@pytest.mark.slow
def test_workers_of_an_unguarded_script_die_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as parent:
        pid, heavy_imports = parent.stdout.readline().split()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        # The pipe closes once every process that inherited it has ended.
        parent.communicate(timeout=30)
    assert int(pid) in [child.pid for child in children]
    assert heavy_imports == "False"
