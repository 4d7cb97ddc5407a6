import json
import math
import shutil
from pathlib import Path
from urllib.request import url2pathname

import pytest
import yaml
from team.archives import EIGENVALUES, FORMAT_1, entries_of, record_study, store_in, write_zip

from eigenflow.errors import InputError
from eigenflow.tracking.archive.exporting import export_experiment, export_study
from eigenflow.tracking.archive.file import open_archive
from eigenflow.tracking.archive.importing import import_archive
from eigenflow.tracking.archive.records import IMPORTING
from eigenflow.tracking.studies import children, find_study, read_file


@pytest.fixture(scope="module")
def empty_home(tmp_path_factory):
    with store_in(home := tmp_path_factory.mktemp("empty")) as store:
        store.client._tracking_client.store.engine.dispose()  # Or the copies lack its journal.
    return home


@pytest.fixture
def store(empty_home, tmp_path):
    with store_in(shutil.copytree(empty_home, tmp_path / "home")) as store:
        yield store


def load(store, path=FORMAT_1, experiment=None):
    with open_archive(path) as archive:
        return import_archive(store, archive, experiment)


def require_whole(store):
    """The store holds `record_study` once, and every reference in it is one of this store."""
    assert len(list(store.runs(""))) == 2
    parent = find_study(store, "latest")
    (child,) = children(store, parent)
    (model,) = store.client.search_logged_models(store.experiment_ids())
    info = parent.info
    assert (info.run_name, info.user_id, info.start_time, info.end_time) == (
        "iris: héllo", "analyst", 1000, 4000
    )  # fmt: skip
    assert IMPORTING not in parent.data.tags | child.data.tags
    assert parent.data.params == {"target": "espèce", "empty": ""}
    curve = store.client.get_metric_history(info.run_id, "eigenvalue")
    assert sorted((p.step, p.value) for p in curve) == list(enumerate(EIGENVALUES, 1))
    assert math.isnan(parent.data.metrics["undefined"])
    assert parent.data.metrics["tiny"] == 0.1 + 2e-17
    (used,) = parent.inputs.dataset_inputs
    assert (used.dataset.profile, used.tags[0].value) == ('{"num_rows": 150}', "training")
    assert read_file(store, parent, "tables/é x.csv") == b"k,eigenvalue\n1,2.938\n"

    assert (model.status, model.params, model.tags["a"]) == ("READY", {"k": "2"}, "b")
    assert [(point.key, point.value) for point in model.metrics] == [("accuracy", 0.96)]
    outputs = store.client.get_run(child.info.run_id).outputs.model_outputs
    assert [(output.model_id, output.step) for output in outputs] == [(model.model_id, 3)]
    assert parent.data.tags["best"] == model.model_uri
    summary = json.loads(read_file(store, parent, "study.json"))
    assert summary == {"run_id": info.run_id, "model_uri": model.model_uri}
    files = Path(url2pathname(model.artifact_location.removeprefix("file://")))
    assert (files / "model.skops").read_bytes() == bytes(range(256))
    assert yaml.safe_load((files / "MLmodel").read_text()) == {
        "artifact_path": model.artifact_location,
        "model_id": model.model_id,
        "run_id": child.info.run_id,
    }


def test_format_1_imports_whole_and_a_second_import_changes_nothing(store):
    first = load(store)
    require_whole(store)
    second = load(store, experiment="another")
    assert (first.added, second.added, second.present, second.ids) == (2, 0, 2, first.ids)
    assert store.client.get_experiment_by_name("another") is None
    require_whole(store)


def test_a_study_goes_away_and_comes_home_unchanged(store, empty_home, tmp_path):
    study = record_study(store, "iris", tmp_path)
    export_study(store, study, tmp_path / "out")
    with store_in(shutil.copytree(empty_home, tmp_path / "away")) as away:
        load(away, tmp_path / "out", "renamed")
        require_whole(away)
        export_experiment(away, "renamed", tmp_path / "back")
    for name in ("out", "back"):
        done = load(store, tmp_path / name)
        assert (done.added, done.studies[0].run_id) == (0, study.info.run_id)
    assert len(list(store.runs(""))) == 2


@pytest.mark.parametrize(
    "call",
    [
        "create_run",
        "create_logged_model",
        "log_batch",
        "log_outputs",
        "finalize_logged_model",
        "set_terminated",
        "log_inputs",
    ],
)
def test_an_interrupted_import_is_completed_by_the_next(store, monkeypatch, call):
    real = getattr(store.client, call)

    def then_interrupted(*arguments, **options):
        real(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(store.client, call, then_interrupted)
        with pytest.raises(KeyboardInterrupt):
            load(store)
    with pytest.raises(InputError, match="holds no study yet"):
        find_study(store, "latest")
    load(store)
    require_whole(store)


def test_a_deleted_study_comes_back_with_children_of_its_own(store):
    (old,) = load(store).studies
    store.client.delete_run(old.run_id)
    (new,) = load(store).studies
    assert new.new
    assert len(children(store, find_study(store, new.run_id))) == 1
    assert load(store).added == 0


def test_nothing_in_an_archive_is_executed(store, tmp_path):
    entries, mark = entries_of(FORMAT_1), tmp_path / "executed"
    card = next(name for name in entries if name.endswith("MLmodel"))
    entries[card] = f"flavors: !!python/object/apply:os.mkdir ['{mark}']".encode()
    entries[card.replace("MLmodel", "model.pkl")] = f"cos\nmkdir\n(V{mark}\ntR.".encode()
    assert load(store, write_zip(tmp_path / "a", entries)).added == 2
    assert not mark.exists()
