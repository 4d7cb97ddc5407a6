import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from populations import sample
from typer.testing import CliRunner

from eigenflow.cli.app import app
from eigenflow.errors import InputError

STUDY = ["--target", "y", "--models", "mine.Model", "--components", "2", "--repeats", "1"]
DAILY = ["--cron", "0 6 * * *"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either --cron"),
        (["--cron", "daily"], "no cron expression"),
        ([*DAILY, "--timezone", "Mars"], "no time zone"),
        ([*DAILY, "--name", "a/b"], "cannot name a schedule"),
        ([*DAILY, "--models", "lineal"], "Did you mean 'linear'"),
        ([*DAILY, "--models", "lineal", "--no-check"], "Did you mean 'linear'"),
        ([*DAILY, "--data", "absent.csv"], "There is no file"),
    ],
)
def test_mistakes_are_refused_before_a_server_starts(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, ["schedule", "digits", *arguments], catch_exceptions=False)
    assert not (tmp_path / "servers").exists()


@contextmanager
def started(home, *arguments):
    with subprocess.Popen(
        [Path(sys.executable).with_name("eigenflow"), *arguments],
        env=os.environ | {"EIGENFLOW_HOME": str(home)},
        cwd=home.parent,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def next_outcome(process):
    """Of the next run, other than one that the test has killed."""
    outcomes = (line.split()[-1] for line in process.stdout if "  sales: " in line)
    return next(outcome for outcome in outcomes if outcome != "Crashed")


def leaves_nothing(process, stop):
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    process.wait(60)
    for member in family:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            member.wait(5)
    return not [m for m in family if m.is_running() and m.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.slow
def test_a_schedule_fires_skips_unchanged_data_and_flags_drift_after_a_restart(tmp_path):
    home, table = tmp_path / "home", tmp_path / "sales.csv"
    sample().to_csv(table, index=False)
    (tmp_path / "mine.py").write_text("from sklearn.naive_bayes import GaussianNB as Model")
    (tmp_path / "sklearn.py").write_text("raise SystemExit('The working folder came first.')")
    with started(home, "schedule", table, *STUDY, "--interval", "10s") as command:
        assert next_outcome(command) == "Completed"
        assert next_outcome(command) == "Unchanged"
        assert leaves_nothing(command, signal.SIGKILL)

    sample(seed=1, drifted=True).to_csv(table, index=False)
    (home / "servers/prefect/port").write_text("0")  # Any free port, as if the last were taken.
    with started(home, "schedules", "serve") as command:
        assert next_outcome(command) == "Drifted"
        assert leaves_nothing(command, signal.SIGTERM)
        assert command.returncode == 0
