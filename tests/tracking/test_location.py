"""Inside the user's own MLflow set-up."""

import os
import re
import shutil
from unittest.mock import patch

import mlflow
import pytest
import requests
import yaml
from shipped import QUICK, invoke, record

import eigenflow
from eigenflow.errors import InputError
from eigenflow.runtime.addresses import url_of
from eigenflow.tracking import location
from eigenflow.tracking.archive.exporting import export_experiment, export_study
from eigenflow.tracking.archive.file import open_archive
from eigenflow.tracking.listing import Filters, list_studies
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import PARENT, children, find_study, read_file


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    mlflow.MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture
def own(empty, tmp_path, monkeypatch):
    """A working folder with MLflow's default store in it, and nothing chosen yet."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(empty, tmp_path)
    monkeypatch.setattr("mlflow.tracking.fluent._active_experiment_id", None)
    with patch.dict(os.environ):
        yield f"sqlite:///{tmp_path}/mlflow.db"
        mlflow.set_tracking_uri(None)
        mlflow.set_registry_uri(None)


def test_a_store_is_the_users_only_once_they_use_it(own):
    assert location.tracking_uri() == location.local_uri()
    assert location.serving_command(location.tracking_uri()) == "eigenflow ui"
    mlflow.set_experiment("mine")
    assert location.tracking_uri() == own
    assert location.serving_command(own) == f"MLFLOW_TRACKING_URI={own} eigenflow ui"


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("sqlite:///a.db", "sqlite:///{}/a.db"),
        ("./runs", "file://{}/runs"),
        ("file:runs", "file://{}/runs"),
        ("file:///runs", "file:///runs"),
        ("postgresql://ada:pw@db/runs", "postgresql://ada:pw@db/runs"),
    ],
)
def test_a_store_is_the_same_from_any_folder(own, tmp_path, given, found):
    os.environ["MLFLOW_TRACKING_URI"] = given
    assert location.tracking_uri() == found.format(tmp_path)
    assert "pw" not in location.serving_command(location.tracking_uri())


def test_the_experiment_is_the_given_one_then_the_runs_then_the_active_one(own):
    mlflow.set_tracking_uri(own)
    with connect() as store:
        assert store.experiment_name(None) == "eigenflow"
        os.environ["MLFLOW_EXPERIMENT_NAME"] = "named"
        assert store.experiment_name(None) == "named"
        mlflow.set_experiment("active")
        assert store.experiment_name(None) == "active"
        with mlflow.start_run(experiment_id=store.experiment_id("running")):
            assert store.experiment_name(None) == "running"
            assert store.experiment_name("given") == "given"
            assert store.enclosing_run(store.experiment_id("given")) is None
        os.environ["MLFLOW_EXPERIMENT_ID"] = "99"
        with pytest.raises(InputError, match="no experiment with the id 99"):
            store.experiment_id(None)


def test_a_study_under_the_users_run_is_found_listed_and_exported(own, table, tmp_path):
    mlflow.set_experiment("mine")
    with mlflow.start_run() as outer, connect() as store:
        tracked = record(store, table, target="plan", models="linear").tracked
        study = find_study(store, "latest")
        arms = children(store, study)
        assert study.data.tags[PARENT] == outer.info.run_id
        assert find_study(store, arms[0].info.run_id).info.run_id == tracked.run_id
        assert [(s.run_id, s.experiment) for s in list_studies(store, Filters())] == [
            (tracked.run_id, "mine")
        ]
        assert yaml.safe_load(read_file(store, study, "config.yaml"))["experiment"] == "mine"
        assert not tracked.url.startswith(f"{url_of('mlflow')}/")
        assert export_study(store, study, tmp_path / "one.zip").runs == 1 + len(arms)
    with connect() as store:
        assert export_experiment(store, "mine", tmp_path / "all.zip").runs == 2 + len(arms)
    with open_archive(tmp_path / "one.zip") as archive:
        assert archive.run(tracked.run_id).parent is None
    assert "Runs added" in (said := invoke("import", tmp_path / "all.zip").output)
    assert "Imported" not in said


@pytest.mark.slow
def test_run_nests_under_the_active_run_and_autologging_adds_nothing(own, empty, table, tmp_path):
    registry = f"sqlite:///{shutil.copy(empty, tmp_path / 'registry.db')}"
    mlflow.set_tracking_uri(own)
    mlflow.set_registry_uri(registry)
    mlflow.set_experiment("mine")
    options = QUICK | {"target": "plan", "models": "linear,tree", "workers": 2}
    mlflow.sklearn.autolog()
    try:
        eigenflow.compare(table, **options).pipeline()
        assert mlflow.search_runs().empty
        with mlflow.start_run() as outer:
            result = eigenflow.run(table, register="plans", **options)
            eigenflow.predict(result.tracked.run_id, table)
            assert mlflow.active_run() is outer
            after = mlflow.get_run(outer.info.run_id)
    finally:
        mlflow.sklearn.autolog(disable=True)
    assert (after.info.status, after.data.to_dictionary()) == (
        "RUNNING",
        outer.data.to_dictionary(),
    )
    runs = mlflow.search_runs().set_index("run_id")
    assert list(runs.index[runs["tags.eigenflow.kind"].isna()]) == [outer.info.run_id]
    assert runs.loc[result.tracked.run_id, f"tags.{PARENT}"] == outer.info.run_id
    assert mlflow.MlflowClient(own, registry).get_registered_model("plans").latest_versions


@pytest.mark.slow
def test_the_printed_command_serves_the_printed_link(own, home, table):
    flags = ("--target", "plan", "--models", "linear", "--components", 2, "--repeats", 1)
    said = home.run("run", table, *flags, MLFLOW_TRACKING_URI="sqlite:///mlflow.db").stdout
    link = re.search(r"MLflow  (\S+)/#/\S+/runs/(\w+).*`(\w+)=(\S+) eigenflow ui`", said)
    server, run_id, variable, value = link.groups()
    assert value == own
    os.environ[variable] = value
    with home.ui() as served:
        visitor = requests.Session()
        assert visitor.get(served).url.startswith(f"{server}/#/experiments/1/runs?")
        answer = visitor.get(f"{server}/get-artifact?path=study.json&run_uuid={run_id}")
    assert answer.json()["name"] == "customers"
