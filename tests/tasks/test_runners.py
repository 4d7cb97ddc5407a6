import os
import uuid

import pytest
from large_tables import awkward, save, shrink
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import get_current_settings

import eigenflow.flows.study  # Before any test patches what it imports.
from benchmarks.local_cluster import local_cluster
from eigenflow.errors import InputError
from eigenflow.runtime import progress
from eigenflow.servers.session import session
from eigenflow.tasks import runners

pytestmark = pytest.mark.slow

OPTIONS = {"target": "y", "models": ["linear", "tree"], "repeats": 1, "stream": True}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with session(), local_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shrink(monkeypatch, sample=400)
    return save(awkward(), tmp_path / "parts")


def assert_same_study(ours, theirs):
    assert ours.table.digest == theirs.table.digest
    assert ours.spectrum.eigenvalues == pytest.approx(theirs.spectrum.eigenvalues, abs=1e-9)
    assert ours.to_frame()[list(theirs.to_frame())].equals(theirs.to_frame())


def task_runs(result):
    flow_runs = FlowRunFilter(id={"any_": [result.tracked.flow_run_id]})
    with get_client(sync_client=True) as client:
        return {r.name: r.state.name for r in client.read_task_runs(flow_run_filter=flow_runs)}


def test_workers_elsewhere_do_the_work_without_the_homes_secret(cluster, folder, monkeypatch):
    monkeypatch.setattr(runners, "proof_of_reading", lambda path: os.getpid())
    monkeypatch.delattr(runners, "sees_flow_run")  # It would be sent Prefect's settings.
    result = eigenflow.run(folder, dask=cluster[0], **OPTIONS)
    assert_same_study(result, eigenflow.compare(folder, **OPTIONS))
    assert task_runs(result)["evaluate-fold-4"] == "Completed"


def test_another_prefect_server_is_told_from_ours(cluster):
    assert not runners.sees_flow_run(get_current_settings(), str(uuid.uuid4()))


def test_a_workers_input_error_reaches_the_user(cluster, folder):
    awkward(100).drop(columns="count").to_parquet(folder / "part-2.parquet")
    with pytest.raises(InputError, match=r"'part-2\.parquet' has other columns.*lacks 'count'"):
        eigenflow.run(folder, dask=cluster[0], **OPTIONS)


def test_a_module_that_the_workers_lack_is_named(cluster, folder, tmp_path, monkeypatch):
    source = "from sklearn import linear_model\nclass Own(linear_model.LogisticRegression): ..."
    (tmp_path / "only_here.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"Dask worker cannot load .*only_here"):
        eigenflow.run(folder, dask=cluster[0], **OPTIONS | {"models": "only_here.Own"})


def test_killing_a_worker_midway_gives_the_same_study(cluster, folder, monkeypatch):
    address, (victim, survivor) = cluster
    monkeypatch.delattr(runners, "on_threads")  # The tasks themselves have to run on Dask.

    def kill(record):
        if record.getMessage() == "Scoring the folds" and record.count.done == 1:
            victim.kill()
        return True

    progress.logger.addFilter(kill)
    try:
        result = eigenflow.run(folder, dask=address, **OPTIONS | {"repeats": 3})
    finally:
        progress.logger.removeFilter(kill)

    assert victim.wait(5) != 0
    assert survivor.poll() is None
    assert_same_study(result, eigenflow.compare(folder, **OPTIONS | {"repeats": 3}))
    states = task_runs(result)
    assert {"read-piece-5", "evaluate-fold-14"} <= states.keys()
    assert set(states.values()) == {"Completed"}
