import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command
from alembic.script import ScriptDirectory
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

from eigenflow.errors import EigenflowError, InputError
from eigenflow.tracking.store import connect


def execute(database, sql):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


@pytest.mark.slow
def test_an_older_store_is_backed_up_and_upgraded_and_a_newer_one_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    database = tmp_path / "mlflow.db"
    config = _get_alembic_config(f"sqlite:///{database}")
    older = list(ScriptDirectory.from_config(config).walk_revisions())[15].revision
    Base.metadata.create_all(sqlalchemy.create_engine(f"sqlite:///{database}"))
    command.upgrade(config, older)
    execute(
        database,
        "INSERT INTO experiments (experiment_id, name, lifecycle_stage) "
        "VALUES (7, 'kept', 'active')",
    )
    with connect() as store:
        assert store.experiment_id("kept") == "7"
    backup = tmp_path / "backups" / f"mlflow-{older}.db"
    assert execute(backup, "SELECT * FROM alembic_version") == [(older,)]

    execute(database, "UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(EigenflowError, match="which is unchanged"), connect():
        pass


def test_artifacts_are_found_after_the_home_moves(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "old home"))
    with connect() as store:
        run_id = store.client.create_run(store.experiment_id("moved")).info.run_id
        store.client.log_text(run_id, "kept", "note.txt")
    (tmp_path / "old home").rename(tmp_path / "new")
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "new"))
    with connect() as store:
        address = store.client.get_run(run_id).info.artifact_uri
    assert Path(address.removeprefix("file://"), "note.txt").read_text() == "kept"


def test_a_deleted_experiment_is_explained():
    with connect() as store:
        store.client.delete_experiment(store.experiment_id("deleted"))
        with pytest.raises(InputError, match="--experiment"):
            store.experiment_id("deleted")
