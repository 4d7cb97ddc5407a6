"""The MLflow store inside the home: created whole, upgraded with a backup, and free to move.

MLflow has no public way to move a store, to serve one in-process or to restore a model. Its private
names and all SQL on its tables are kept to this module.
"""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from sqlalchemy import NullPool, create_engine, text

from eigenflow.errors import EigenflowError
from eigenflow.runtime.home import folder, home, replacing
from eigenflow.tracking.location import sqlite_uri

# MLflow stores absolute addresses of artifacts in these columns.
_ADDRESSES = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def artifact_root() -> str:
    return folder("artifacts").as_uri()


def prepare() -> None:
    """Make the store ready to open. MLflow's own first open survives neither a race nor a kill."""
    database, note = folder() / "mlflow.db", home() / "mlflow.json"
    with FileLock(home() / "mlflow.lock"):
        for leftover in home().glob(".draft-*-mlflow.db*"):
            leftover.unlink()
        known = json.loads(note.read_text()) if note.exists() else {}
        if not database.exists() or not database.stat().st_size:
            _create(database)
        elif [known.get("mlflow"), known.get("schema")] != [mlflow.__version__, _schema(database)]:
            _upgrade(database)
        if known.get("artifacts", artifact_root()) != artifact_root():
            _relocate(database, known["artifacts"])
        facts = {
            "mlflow": mlflow.__version__,
            "schema": _schema(database),
            "artifacts": artifact_root(),
        }
        if facts != known:
            with replacing(note) as draft:
                draft.write_text(json.dumps(facts))


def restore_models(uri: str, run_ids: list[str]) -> None:
    """Undo `delete_logged_model` in any MLflow database, for all models of these runs."""
    sql = text("UPDATE logged_models SET lifecycle_stage = 'active' WHERE source_run_id = :run")
    with create_engine(uri, poolclass=NullPool).begin() as connection:
        connection.execute(sql, [{"run": run_id} for run_id in run_ids])


def web_app(uri: str, artifacts: str) -> Any:
    """MLflow's server on a store, as one ASGI app; `mlflow server` would start several."""
    # What `mlflow server` hands to its workers. They are read as `mlflow.server` is imported.
    os.environ["_MLFLOW_SERVER_FILE_STORE"] = uri
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = artifacts
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    from mlflow.server.fastapi_app import app

    return app


def _create(database: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    for journal in home().glob("mlflow.db-*"):  # Of a store that was deleted.
        journal.unlink()
    with replacing(database) as draft:
        SqlAlchemyStore(sqlite_uri(draft), artifact_root()).engine.dispose()


def _schema(database: Path) -> str:
    try:
        with closing(sqlite3.connect(database, timeout=20)) as connection:
            return str(connection.execute("SELECT version_num FROM alembic_version").fetchone()[0])
    except sqlite3.Error as error:
        raise EigenflowError(
            f"Cannot read the MLflow store {database}: {error}. Check that its disk is writable "
            "and not full; if the file is damaged, restore it or move it away."
        ) from None


def _upgrade(database: Path) -> None:
    """Migrate a copy, so that a failure or a kill midway leaves the store as it was."""
    old = _schema(database)
    copy = database.with_name(f".draft-upgrade-{database.name}")
    try:
        _copy(database, copy)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_uri(copy)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise EigenflowError(
                f"MLflow {mlflow.__version__} cannot upgrade {database}, which is unchanged. If a "
                f"newer MLflow wrote it, install that one. ({done.stderr.strip().splitlines()[-1]})"
            )
        if _schema(copy) != old:
            with replacing(folder("backups") / f"mlflow-{old}.db") as backup:
                _copy(database, backup)
            _copy(copy, database)
    finally:
        copy.unlink(missing_ok=True)


def _copy(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
        reader.backup(writer)


def _relocate(database: Path, old_root: str) -> None:
    roots = {"old": old_root, "new": artifact_root()}
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        for table, column in _ADDRESSES:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old) + 1) = :old || '/'",
                roots,
            )
