"""Eigenflow as a library, each time in a fresh process."""

import os
import subprocess
import sys
import threading

import pytest

from eigenflow.runtime.guest import NO_TELEMETRY, as_guest

WATCH = """
import gc, logging, os, signal, sys, warnings

def state():
    loggers = map(logging.getLogger, ("", "mine", "uvicorn", "alembic"))
    found = {
        "environment": {k: v for k, v in os.environ.items() if sys.platform != "darwin"},
        "gc": (gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "logging": [(x.level, x.handlers[:], x.propagate, x.disabled) for x in loggers],
        "signals": [signal.getsignal(number) for number in signal.Signals],
        "folder": (os.getcwd(), sorted(os.listdir())),
        "path": sys.path[:],
    }
    if watch_libraries:
        found["matplotlib"] = (matplotlib.rcParams.copy(), matplotlib.get_backend())
        found["mlflow"] = (mlflow.get_tracking_uri(), mlflow.active_run())
    return found

def unchanged(by):
    changed = {k: (before[k], v) for k, v in state().items() if v != before[k]}
    assert not changed, (by, changed)

watch_libraries = False
QUICK = dict(models="linear", components=2, folds=2, repeats=1)
"""


@pytest.fixture
def python(tmp_path):
    def run(script):
        (folder := tmp_path / "work").mkdir()
        settings = {
            k: v for k, v in os.environ.items() if k not in NO_TELEMETRY and "KMP_" not in k
        }
        done = subprocess.run(
            [sys.executable, "-c", WATCH + script],
            cwd=folder,
            # MLflow takes CI for a no to telemetry, and Prefect too: a fault here sends nothing.
            env=settings | {"EIGENFLOW_HOME": str(tmp_path / "home"), "CI": "true"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done

    return run


def test_importing_and_comparing_change_nothing(python):
    python("""
before = state()
import eigenflow
unchanged("import")
result = eigenflow.compare("breast-cancer", **QUICK)
unchanged("compare")
result.pipeline()
unchanged("pipeline")
assert not {"prefect", "mlflow"} & sys.modules.keys()
""")


@pytest.mark.slow
def test_running_and_predicting_change_nothing(python):
    done = python("""
before = state()
import eigenflow
result = eigenflow.run("breast-cancer", **QUICK)
unchanged("run")
eigenflow.predict(result.tracked.run_id, "sklearn:breast_cancer")
unchanged("predict")
""")
    assert done.stdout == done.stderr == ""


@pytest.mark.slow
def test_the_callers_log_file_plots_and_unused_mlflow_are_left_alone(python, tmp_path):
    python("""
import matplotlib, mlflow
matplotlib.use("svg")
matplotlib.rcParams["font.size"] = 23
logging.basicConfig(filename="../log", filemode="w", level=logging.INFO)
logging.getLogger("mine").disabled = watch_libraries = True
before = state()
import eigenflow
result = eigenflow.run("breast-cancer", **QUICK)
unchanged("run")
assert os.environ["EIGENFLOW_HOME"] in result.tracked.tracking_uri
logging.info("still heard")
""")
    assert "still heard" in (tmp_path / "log").read_text()


@pytest.mark.slow
def test_a_subflow_has_telemetry_off_wherever_the_libraries_ask(python):
    python("""
answers = []
class Spy(type(os.environ)):
    def get(self, key, default=None):
        if key in ("DO_NOT_TRACK", "MLFLOW_DISABLE_TELEMETRY"):
            answers.append(super().get(key))
        return super().get(key, default)
os.environ.__class__ = Spy

from eigenflow.flows.study import study
assert answers and all(answers) and "DO_NOT_TRACK" not in os.environ

import eigenflow
from prefect._internal import analytics
from prefect.settings import PREFECT_SERVER_ANALYTICS_ENABLED, temporary_settings
analytics.try_mark_milestone = lambda name: answers.append(os.environ.get("DO_NOT_TRACK"))
answers.clear()
with temporary_settings({PREFECT_SERVER_ANALYTICS_ENABLED: False}):
    study(eigenflow.Config(data="sklearn:iris", target="target", **QUICK))
assert answers and all(answers) and "DO_NOT_TRACK" not in os.environ
""")


def test_a_thread_that_leaves_undoes_nothing_for_one_that_stays(monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK")
    inside, leave = threading.Event(), threading.Event()

    @as_guest()
    def stay():
        inside.set()
        leave.wait(10)

    with as_guest():
        (thread := threading.Thread(target=stay)).start()
        inside.wait(10)
    assert os.environ["DO_NOT_TRACK"] == "1"
    leave.set()
    thread.join()
    assert "DO_NOT_TRACK" not in os.environ
