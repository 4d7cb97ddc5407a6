"""Stores on ordinary machines: odd paths, old servers, shared databases and many experiments."""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
import requests
from mlflow.exceptions import MlflowException
from shipped import invoke
from team.archives import record_study, store_in
from web import serving

from eigenflow.errors import InputError, TransientError
from eigenflow.runtime.home import home as our_home
from eigenflow.tracking import artifact_roots, views
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import find_study, read_file

ODD = "a%20b?c#d é"
STUDY = ("run", "sklearn:iris", "--target", "target", "--models", "linear", "--repeats", "1")


@pytest.fixture
def database(store, tmp_path, monkeypatch):
    """A database of the user's, in use. It starts as a copy, which is quicker than creating it."""
    path = tmp_path / "shared" / "runs.db"
    path.parent.mkdir()
    with (
        closing(sqlite3.connect(our_home() / "mlflow.db")) as a,
        closing(sqlite3.connect(path)) as b,
    ):
        a.backup(b)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
    return path


def test_two_people_share_a_database_without_sharing_a_home(database, tmp_path):
    with store_in(tmp_path / "ann") as store:
        run_id = record_study(store, "ours", tmp_path).info.run_id
    shutil.rmtree(tmp_path / "ann")
    with store_in(tmp_path / "bob") as store:
        assert run_id.encode() in read_file(store, find_study(store, run_id), "study.json")
        assert "/shared/runs-artifacts/" in record_study(store, "ours", tmp_path).info.artifact_uri


def test_a_database_server_never_defaults_to_a_private_folder(store, tmp_path, monkeypatch):
    uri = "postgresql://ada:pw@db/runs"  # Only its kind is read: the client is the home's.
    with pytest.raises(InputError, match="Set EIGENFLOW_ARTIFACT_ROOT") as refused:
        artifact_roots.root_of(uri, store.client)
    assert "pw" not in str(refused.value).split("@db")[0]
    monkeypatch.setenv("EIGENFLOW_ARTIFACT_ROOT", str(tmp_path))
    assert artifact_roots.root_of(uri, store.client) == tmp_path.as_uri()


def test_an_experiment_whose_files_are_out_of_reach_is_refused(store, tmp_path):
    (tmp_path / "file").touch()
    store.client.create_experiment("out of reach", (tmp_path / "file" / "folder").as_uri())
    with pytest.raises(InputError, match="where you cannot write"):
        store.experiment_id("out of reach")


def test_a_study_is_listed_behind_a_thousand_newer_experiments(database, tmp_path):
    with connect() as store:
        run_id = record_study(store, "oldest", tmp_path).info.run_id
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executemany(
            "INSERT INTO experiments (name, lifecycle_stage, creation_time, last_update_time) "
            "VALUES (?, 'active', 9e12, 9e12)",
            [[f"filler {number}"] for number in range(1001)],
        )
    assert run_id in [study["run_id"] for study in json.loads(invoke("runs", "--json").stdout)]


def test_older_views_are_renewed_and_the_users_own_are_left(store, monkeypatch):
    studies, models, _ = views.saved_views()
    monkeypatch.setattr(views, "_OUTDATED", [views.sha256(b"ours").hexdigest()[:16]])
    number = store.client.create_experiment("viewed", tags={studies: "ours", models: "theirs"})
    store.update_views()
    labels = store.client.get_experiment(number).tags
    assert (labels[studies], labels[models]) == (views.saved_views()[studies], "theirs")
    store.client.delete_experiment_tag(number, studies)
    assert studies not in store.client.get_experiment(store.experiment_id("viewed")).tags


def test_an_mlflow_2_server_is_refused(monkeypatch):
    def answer(request):
        """As MLflow 2.22 does: it searches experiments, and has no logged models."""
        known = request.path.endswith("/experiments/search")
        return (200, b"{}") if known else (404, b"<title>404 Not Found</title>")

    with serving(answer) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        with pytest.raises(InputError, match="older than MLflow 3"):
            invoke("runs")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits a process that is running")
def test_an_odd_home_holds_everything_and_a_file_size_limit_is_named(home):
    odd = type(home)(home.path.with_name(ODD))
    with odd.ui() as link:
        run_id = json.loads(odd.run(*STUDY, "--json").stdout)["run_id"]
        with requests.Session() as browser:
            browser.get(link)
            address = f"{link.partition('/?')[0]}/get-artifact?path=study.json&run_uuid={run_id}"
            assert browser.get(address).json()["name"] == "iris"

        server, _ = json.loads((odd.path / "servers" / "prefect" / "process").read_text())
        psutil.Process(server).rlimit(resource.RLIMIT_FSIZE, (1 << 14, 1 << 14))
        by_prefect = odd.run(*STUDY).stderr
    assert odd.lingering(15) == []
    assert [path.name for path in odd.path.parent.iterdir()] == [ODD]
    assert f"The disk is full or failing at {odd.path}" in by_prefect

    limited = ["bash", "-c", 'ulimit -f 8; EIGENFLOW_HOME=$1 "$0" -m eigenflow tag latest a=b']
    by_mlflow = subprocess.run([*limited, sys.executable, odd.path], capture_output=True, text=True)
    assert f"disk at {odd.path}: files are limited to 8 kB" in by_mlflow.stderr
    assert odd.query("mlflow.db", "PRAGMA integrity_check") == [("ok",)]


def test_losing_a_race_to_insert_the_same_dataset_is_retried():
    lost = "(sqlite3.IntegrityError) UNIQUE constraint failed: datasets.experiment_id"
    with pytest.raises(TransientError, match="at the same moment"), connect():
        raise MlflowException.invalid_parameter_value(lost)
