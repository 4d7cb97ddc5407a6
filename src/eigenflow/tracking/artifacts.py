"""Whole folders of artifacts, wherever a store keeps them."""

import tempfile
import uuid
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import requests
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from eigenflow.errors import EigenflowError
from eigenflow.tracking.artifact_roots import DEFAULT_EXPERIMENT, root_of
from eigenflow.tracking.store import Store


def download(store: Store, location: str, target: Path) -> None:
    repository = get_artifact_repository(location, tracking_uri=store.uri)
    if repository.list_artifacts():
        repository.download_artifacts("", str(target))


def upload(store: Store, source: Path, location: str) -> None:
    get_artifact_repository(location, tracking_uri=store.uri).log_artifacts(str(source))


def round_trip(store: Store) -> str:
    """Write a file where studies' artifacts go, read it back, and return that place.

    No run is created: a member may not delete one from a shared experiment.
    """
    root = root_of(store.uri, store.client)
    root = root or store.client.get_experiment(DEFAULT_EXPERIMENT).artifact_location
    name, token = sha256(store.author.encode()).hexdigest()[:12], uuid.uuid4().hex
    repository = get_artifact_repository(f"{root}/doctor", tracking_uri=store.uri)
    with tempfile.TemporaryDirectory() as sent, tempfile.TemporaryDirectory() as received:
        Path(sent, name).write_text(token)
        repository.log_artifact(f"{sent}/{name}")
        if Path(repository.download_artifacts(name, received)).read_text() != token:
            raise EigenflowError(f"A file written to {root} came back changed.")
    # Where deleting is not allowed, the same user's next check overwrites the file.
    with suppress(MlflowException, requests.HTTPError):
        repository.delete_artifacts(name)
    return str(root)
