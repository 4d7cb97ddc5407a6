import pytest
from team.archives import record_study, store_in

from eigenflow.errors import InputError
from eigenflow.tracking.archive import file as archive
from eigenflow.tracking.archive.exporting import Exported, export_experiment, export_study
from eigenflow.tracking.archive.file import open_archive
from eigenflow.tracking.studies import PARENT


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with store_in(tmp_path_factory.mktemp("home")) as store:
        yield store


@pytest.fixture(scope="module")
def study(store, tmp_path_factory):
    return record_study(store, "iris", tmp_path_factory.mktemp("scratch"))


def test_an_experiment_leaves_out_what_is_deleted_or_still_running(store, tmp_path):
    client, experiment_id = store.client, store.experiment_id("mixed")
    client.set_experiment_tag(experiment_id, "mlflow.note.content", "Ours.")
    record_study(store, "mixed", tmp_path)
    client.set_terminated(client.create_run(experiment_id).info.run_id, "FAILED")
    client.delete_run(client.create_run(experiment_id).info.run_id)
    running = client.create_run(experiment_id).info.run_id
    client.set_terminated(client.create_run(experiment_id, tags={PARENT: running}).info.run_id)

    done = export_experiment(store, "mixed", tmp_path / "a")
    assert done == Exported("mixed", studies=1, runs=3, models=1, unfinished=2)
    with open_archive(tmp_path / "a") as opened:
        assert opened.manifest.experiment_tags["mlflow.note.content"] == "Ours."


def test_an_unknown_or_empty_experiment(store, study, tmp_path):
    with pytest.raises(InputError, match=r"no experiment 'iriss'\. Did you mean 'iris'"):
        export_experiment(store, "iriss", tmp_path / "a")
    with pytest.raises(InputError, match="no finished run"):
        export_experiment(store, "Default", tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_only_an_archive_is_replaced(store, study, tmp_path):
    for _ in range(2):
        assert export_study(store, study, tmp_path / "a").runs == 2
    (table := tmp_path / "table.csv").write_text("a,b")
    with pytest.raises(InputError, match="exists and is not an archive"):
        export_study(store, study, table)
    assert table.read_text() == "a,b"
    with pytest.raises(InputError, match="in a folder that exists"):
        export_study(store, study, tmp_path / "nowhere" / "a")


def test_what_could_not_be_imported_is_not_written(store, study, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="Export the studies one by one"):
        export_study(store, study, tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_a_study_whose_files_are_out_of_reach_is_not_exported_without_them(store, tmp_path):
    study = record_study(store, "moved", tmp_path)
    (files,) = tmp_path.parent.glob(f"home[0-9]/artifacts/*/{study.info.run_id}")
    files.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="moved or deleted, or are on another machine"):
        export_study(store, study, tmp_path / "a")
