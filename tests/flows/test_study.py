"""The main flow, on a real Prefect server and a real MLflow store."""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import requests
from own_parts import FailsOnAllRows
from populations import sample
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from shipped import customers, invoke
from web import serving

import eigenflow
from eigenflow.arms.arm import Trainer
from eigenflow.errors import InputError, TransientError
from eigenflow.runtime.home import home
from eigenflow.runtime.secret import home_secret
from eigenflow.servers.session import session
from eigenflow.servers.shared import shared
from eigenflow.tasks import study as study_tasks
from eigenflow.tasks.ingest import ingest
from eigenflow.tasks.record import record
from eigenflow.tracking import tags
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import children

QUICK = {"target": "y", "models": "linear", "components": 2, "folds": 2, "repeats": 1}


@pytest.fixture(scope="module", autouse=True)
def client():
    with session(), get_client(sync_client=True) as client:
        yield client


@pytest.fixture(scope="module")
def mlflow_server():
    with shared("mlflow") as server:
        server.wait()
        yield server


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    for task in (ingest, record):
        monkeypatch.setattr(task, "retry_delay_seconds", 0)


@pytest.fixture(scope="module")
def wine(client, data):
    return eigenflow.run("wine", data=data / "winequality-red.csv")


@pytest.fixture(scope="module")
def made_up(client):
    rows = sample(80, 5)
    return eigenflow.run(rows.iloc[[*range(80), *range(20)]], name="made up", **QUICK)


def curve(store, run_id, key):
    points = sorted(store.client.get_metric_history(run_id, key), key=lambda point: point.step)
    assert [point.step for point in points] == list(range(1, len(points) + 1))
    return [point.value for point in points]


def task_runs(client, result):
    ours = FlowRunFilter(id={"any_": [result.tracked.flow_run_id]})
    return client.read_task_runs(flow_run_filter=ours)


def assert_one_whole_study(experiment):
    with connect() as store:
        runs = list(store.runs("", [store.experiment_id(experiment)]))
        parts = sorted(run.data.tags[tags.PART] for run in runs)
        assert parts == ["linear/with_pca", "linear/without_pca", "study"]
        for run in runs:
            assert run.info.status == "FINISHED"
            assert [model.status for model in store.models_of(run)] == ["READY"]
            assert len(store.client.get_run(run.info.run_id).outputs.model_outputs) == 1
            is_study = run.data.tags[tags.PART] == "study"
            assert curve(store, run.info.run_id, "eigenvalue" if is_study else "fold_score")


def test_red_wine_reads_back_from_mlflow_as_published(wine, data):
    published = json.loads((data / "published_values.json").read_text())
    eigenvalues = published["red_wine"]["values"]["eigenvalues"]["published"]
    with connect() as store:
        run = store.client.get_run(wine.tracked.run_id)
        for key in ("eigenvalue", "sklearn_eigenvalue"):
            np.testing.assert_allclose(
                curve(store, run.info.run_id, key), eigenvalues, atol=1e-9, rtol=0
            )
        arms = {child.data.params["arm"]: child.data.metrics for child in children(store, run)}
    assert run.data.metrics["components"] == 6
    assert run.data.metrics["variance_kept"] == pytest.approx(0.8552, abs=5e-5)
    assert arms["without_pca"]["accuracy"] == pytest.approx(0.742, abs=0.005)
    assert arms["with_pca"]["accuracy"] == pytest.approx(0.726, abs=0.005)
    assert set(arms) == {"without_pca", "with_pca", "no_scaling", "rotation", "elimination"}
    saving = {"fewest_components", "dimensions", "loss_at_most", "loss_by_k", "loss_at_most_by_k"}
    assert saving < set(arms["with_pca"])
    assert len({frozenset(metrics) - saving for metrics in arms.values()}) == 1
    assert {"balanced_accuracy", "f1", "roc_auc", "log_loss", "fit_seconds"} < set(arms["with_pca"])


def test_every_step_is_a_task_and_the_runs_link_to_each_other(made_up, client):
    assert client.read_flow_run(made_up.tracked.flow_run_id).name == "made up"
    tasks = task_runs(client, made_up)
    names = Counter(task.name.rsplit("-", 1)[0] for task in tasks)
    once = "ingest preprocess manual-pca sklearn-pca conclude train report record"
    assert names == dict.fromkeys(once.split(), 1) | {"evaluate-fold": 2}
    assert all(task.state.is_completed() for task in tasks)
    with connect() as store:
        link = store.client.get_run(made_up.tracked.run_id).data.tags[tags.FLOW_RUN_URL]
    assert link.endswith(made_up.tracked.flow_run_id)
    (verdict,) = client.read_artifacts(flow_run_filter=FlowRunFilter(id={"any_": [link[-36:]]}))
    assert made_up.tracked.url in verdict.data


def test_a_result_reads_as_json_and_in_a_notebook(made_up):
    document = json.loads(json.dumps(made_up.to_dict(), allow_nan=False))
    assert document["models"]["linear"]["model_uri"].startswith("models:/m-")
    assert [finding["code"] for finding in document["findings"]] == ["duplicate-rows"]
    assert made_up.tracked.report == Path(document["report"])
    assert "made up" in Path(document["report"]).read_text()
    assert "<table" in made_up._repr_html_()


def test_a_download_that_fails_twice_gives_one_study_and_keeps_its_secret(client):
    answers = [(503, b""), None, (200, sample(80, 1).to_csv(index=False).encode())]
    with serving(lambda request: answers.pop(0)) as url:
        secret = url.replace("//", "//ada:hunter2@") + "/t.csv?token=hunter2"
        result = eigenflow.run(secret, experiment="download", **QUICK)
    assert [t.run_count for t in task_runs(client, result) if t.name.startswith("ingest")] == [3]
    assert_one_whole_study("download")
    stored = [path for path in home().rglob("*") if path.is_file() and "ui" not in path.parts]
    assert [path for path in stored if b"hunter2" in path.read_bytes()] == []


def test_a_missing_page_is_not_retried():
    asked = []
    with (
        serving(lambda request: asked.append(request) or (404, b"")) as url,
        pytest.raises(InputError, match="404"),
    ):
        eigenflow.run(f"{url}/t.csv", **QUICK)
    assert len(asked) == 1


def test_one_failing_model_leaves_an_incomplete_study():
    options = QUICK | {"models": "linear,knn", "hyperparameters": {"knn": {"n_neighbors": 5000}}}
    result = eigenflow.run(sample(80, 2), **options)
    assert (list(result.comparison.models), list(result.comparison.failed)) == (["linear"], ["knn"])
    with connect() as store:
        assert store.client.get_run(result.tracked.run_id).data.tags[tags.COMPLETE] == "false"


def forward(request, server):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {home_secret()}"}
    reply = requests.request(
        request.command, server.url + request.path, data=request.body, headers=headers
    )
    return reply.status_code, reply.content


def test_answers_lost_after_the_write_leave_exactly_one_study(mlflow_server, monkeypatch):
    doomed = {"create", "log-batch", "logged-models", "outputs", "update"}

    def lossy(request):
        reply, call = forward(request, mlflow_server), request.path.rpartition("/")[2]
        if call in doomed and "experiments" not in request.path:
            return doomed.remove(call)
        return reply

    with serving(lossy) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        eigenflow.run(sample(80, 3), experiment="lossy", **QUICK)
        assert not doomed
        assert_one_whole_study("lossy")


def test_mlflow_lost_for_good_throws_no_computation_away(mlflow_server, monkeypatch):
    state = "doomed"

    def failing(request):
        nonlocal state
        if state == "doomed" and request.path.endswith("log-batch"):
            state = "gone"
        return None if state == "gone" else forward(request, mlflow_server)

    with serving(failing) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        with pytest.raises(TransientError, match="finished work is kept"):
            eigenflow.run(sample(80, 4), experiment="lost", **QUICK)
        monkeypatch.setattr(study_tasks, "score_fold", None)
        monkeypatch.setattr(Trainer, "preprocessed", None)
        state = "back"
        eigenflow.run(sample(80, 4), experiment="lost", **QUICK)
        with connect() as store:
            found = store.runs(f"tags.`{tags.KIND}` = 'study'", [store.experiment_id("lost")])
            assert [run.info.status for run in found] == ["FINISHED", "KILLED"]
    assert "MLFLOW_HTTP_REQUEST_MAX_RETRIES" not in os.environ


def test_nothing_useless_is_starred_or_registered():
    rows = customers().assign(plan=np.random.default_rng(3).choice(["good"] * 3 + ["bad"], 120))
    options = {"target": "plan", "metric": "recall", "positive": "good", "register": "useless"}
    result = eigenflow.run(rows, name="useless", **QUICK | options)
    assert (result.to_dict()["worth_shipping"], result.tracked.registered) == (False, None)
    assert "★" not in result.tracked.report.read_text(encoding="utf-8")
    with connect() as store:
        assert not store.client.search_registered_models("name = 'useless'")
    (listed,) = json.loads(invoke("runs", "--name", "useless", "--json").stdout)
    assert listed["worth_shipping"] is False
    assert "nothing" in invoke("runs", "--name", "useless").stdout


def test_a_final_fit_that_fails_stops_no_other_model():
    options = {"target": "plan", "models": {"own": FailsOnAllRows(), "tree": "tree"}}
    result = eigenflow.run(customers(), test=customers(seed=1), **QUICK | options)
    assert list(result.tracked.model_uris) == list(result.test.gains) == ["tree"]
    assert "final fit" in result.comparison.failed["own"]
    assert "Final check" in result.tracked.report.read_text(encoding="utf-8")
    with connect() as store:
        child, _ = children(store, store.client.get_run(result.tracked.run_id))
    chosen = result.comparison.models["tree"].chosen["without_pca"]["max_leaf_nodes"]
    assert child.data.params["chosen.max_leaf_nodes"] == str(chosen)
    with pytest.raises(InputError, match=r"own: Its final fit .* too many rows"):
        eigenflow.compare(customers(), **QUICK | options).pipeline("own")
