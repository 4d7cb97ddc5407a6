"""Where a store keeps artifacts. MLflow fixes that for each experiment, as it is created."""

import os
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri
from sqlalchemy import make_url

from eigenflow.errors import InputError
from eigenflow.runtime.home import home
from eigenflow.runtime.redaction import redact
from eigenflow.tracking import local_store, location

SETTING = "EIGENFLOW_ARTIFACT_ROOT"
DEFAULT_EXPERIMENT = "0"
_REMEDY = f"{SETTING} to a folder or an s3:// address that all who use this database can write to"


def is_database(uri: str) -> bool:
    return uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith("sqlite"):
        return None
    return Path(str(make_url(uri).database).removeprefix("file:")).absolute()


def root_of(uri: str, client: MlflowClient) -> str | None:
    """For new experiments. `None` where the store decides, as a server or a folder does."""
    if uri == location.local_uri():
        return local_store.artifact_root()
    if not is_database(uri):
        return None
    if chosen := os.environ.get(SETTING):
        return (
            chosen.rstrip("/") if "://" in chosen else Path(chosen).expanduser().resolve().as_uri()
        )
    if database := sqlite_file(uri):  # Whoever reaches the file reaches the folder beside it.
        return database.with_name(f"{database.stem}-artifacts").as_uri()
    # Whoever set the database up chose this, if only as MLflow's default, ./mlruns.
    root = _default_root(client)
    path = _path(root)
    private = path and any(path.is_relative_to(own) for own in (home(), Path.home()))
    if private or root.startswith("mlflow-artifacts:"):
        raise InputError(
            f"A database holds no files, and the default place of {redact(uri)} for reports and "
            f"models, {redact(root)}, is not open to its other users. Set {_REMEDY}."
        )
    return root


def browser_root(uri: str, client: MlflowClient) -> str:
    """For experiments that are created in MLflow's UI, which opens even where none should be."""
    with suppress(InputError):
        return root_of(uri, client) or uri
    return _default_root(client)


def require_writable(experiment: str, artifacts: str) -> None:
    """Or a whole study would be computed, only to fail as it is recorded."""
    if path := _path(artifacts):
        nearest = next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"The experiment {experiment!r} keeps its files in {path}, where you cannot write. "
                f"Get access, or name a new experiment with --experiment and set {_REMEDY}."
            )


def _default_root(client: MlflowClient) -> str:
    return str(client.get_experiment(DEFAULT_EXPERIMENT).artifact_location).rpartition("/")[0]


def _path(address: str) -> Path | None:
    local = is_local_uri(address, is_tracking_or_registry_uri=False)
    return Path(local_file_uri_to_path(address)) if local else None
