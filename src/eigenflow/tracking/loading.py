"""From whatever names a model to its fitted pipeline."""

import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sklearn.pipeline import Pipeline

from eigenflow.errors import InputError, suggest
from eigenflow.shipping import unpacking
from eigenflow.shipping.components import projection
from eigenflow.tables.records import Schema
from eigenflow.tracking import studies, tags
from eigenflow.tracking.paging import paged
from eigenflow.tracking.registry import CHAMPION
from eigenflow.tracking.store import Store

Kind = Literal["predict", "transform"]

_MODEL_ID = re.compile(r"m-[0-9a-f]{32}")
_RUN_URI = re.compile(r"runs:/([^/]+)/?(.*)")
_REGISTERED = re.compile(r"(?P<name>[^/@:]+)(?:@(?P<alias>[^/@]+)|/(?P<version>\d{1,9}|latest))?")


@dataclass(frozen=True)
class Loaded:
    pipeline: Pipeline
    """For `transform`, it gives a DataFrame of components, as a study's `pca` pipeline does."""
    schema: Schema
    uri: str
    """`models:/ID` of the logged model, or the folder that it was read from."""
    run_id: str | None


def load(store: Store, model: str, kind: Kind = "predict", trust: Collection[str] = ()) -> Loaded:
    """The pipeline that a run, a model URI, a folder, `NAME@alias`, `NAME/3` or `NAME` stands for.

    A study stands for its recommended pipeline, or to transform for its `pca` pipeline or the
    arm that took its place. Any other model transforms by its own reducer, or by its study's
    where it has none. `trust` names the packages, beyond the stock ones, whose code it may import.
    """
    folder = Path(model).expanduser()
    if (folder / "MLmodel").is_file():
        package, uri = unpacking.read(folder, trust), str(folder)
        run_id = package.run_id
    else:
        logged = _find(store, model.strip(), kind)
        package = _download(store, logged, trust)
        uri, run_id = logged.model_uri, logged.source_run_id
    if kind == "predict":
        if not hasattr(package.pipeline, "predict"):
            raise InputError(f"{model} is PCA alone and predicts nothing. Use transform.")
        return Loaded(package.pipeline, package.schema, uri, run_id)
    if components := projection(package.pipeline, package.schema):
        return Loaded(components, package.schema, uri, run_id)
    try:
        study = studies.find_study(store, str(run_id))
    except InputError as error:
        raise InputError(f"{model} has no PCA step, so its study's is needed. {error}") from None
    return load(store, study.info.run_id, kind, trust)


def recommended_uri(store: Store, run_id: str) -> str:
    """Of a study's recommended pipeline, which is not loaded."""
    return str(_of_run(store, run_id, "predict").model_uri)


def _find(store: Store, model: str, kind: Kind) -> LoggedModel:
    if uri := _RUN_URI.fullmatch(model):
        return _of_run(store, uri[1], "pca" if uri[2] == "pca" else kind)
    name = model.removeprefix("models:/").removesuffix("/")
    if _MODEL_ID.fullmatch(name):
        logged = store.client.get_logged_model(name)
        if tags.DELETED in logged.tags:
            studies.find_run(store, str(logged.source_run_id))  # Says how to bring it back.
        return logged
    if model != "latest" and (version := _registered(store, name)):
        # A source is a model's URI or its artifacts' address, and both hold its id.
        if not (ids := _MODEL_ID.findall(version.model_id or str(version.source))):
            raise InputError(f"{model} was not registered from one of Eigenflow's logged models.")
        return store.client.get_logged_model(ids[-1])
    if not model.startswith("models:/"):
        with suppress(studies.NoSuchStudyError):
            return _of_run(store, model, kind)
    names = [known.name for known in paged(store.client.search_registered_models)]
    hint = suggest(re.split("[/@]", name)[0], names) if names else ""
    raise InputError(
        f"{model!r} is no study, model URI, model folder or registered name in "
        f"{store.address}. {hint or 'See `eigenflow runs`.'}"
    )


def _of_run(store: Store, run_id: str, kind: Kind | Literal["pca"]) -> LoggedModel:
    run = studies.find_run(store, run_id)
    studies.require_finished(run)
    if {"predict": tags.RECOMMENDED, "transform": tags.TRANSFORMER}.get(kind) in run.data.tags:
        run = _recommended(store, run)
    if found := [logged for logged in store.models_of(run) if logged.status == "READY"]:
        return found[0]
    raise InputError(
        f"The run {run.info.run_id} ({run.info.run_name}) holds no pipeline: it is a control, "
        "which is only scored, or its model was deleted."
    )


def _recommended(store: Store, study: Run) -> Run:
    part = study.data.tags[tags.RECOMMENDED]
    if child := studies.child(store, study, part):
        return child
    command = store.command("restore", study.info.run_id)
    raise InputError(f"The recommended run, {part}, was deleted. Bring it back with `{command}`.")


def _registered(store: Store, text: str) -> ModelVersion | None:
    if not (wanted := _REGISTERED.fullmatch(text)):
        return None
    name, alias, number = wanted.groups()
    try:
        known = store.client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    if alias not in (None, "latest"):
        if alias not in known.aliases:
            hint = suggest(alias, known.aliases) if known.aliases else "Set one in MLflow's UI."
            raise InputError(f"The model {name!r} has no alias {alias!r}. {hint}")
        number = known.aliases[alias]
    elif not alias and not number and CHAMPION in known.aliases:
        number = known.aliases[CHAMPION]  # The newest version may be a challenger that lost.
    elif number in (None, "latest"):
        if not known.latest_versions:
            raise InputError(f"The model {name!r} has no version left.")
        number = max(int(version.version) for version in known.latest_versions)
    return store.client.get_model_version(name, str(number))


def _download(store: Store, logged: LoggedModel, trust: Collection[str]) -> unpacking.Package:
    artifacts = get_artifact_repository(logged.artifact_location, tracking_uri=store.uri)
    if not set(unpacking.FILES) <= {entry.path for entry in artifacts.list_artifacts("")}:
        raise InputError(
            f"{logged.model_uri} is none of Eigenflow's models, or its files were moved or deleted."
        )
    with tempfile.TemporaryDirectory() as scratch:
        for name in unpacking.FILES:
            artifacts.download_artifacts(name, scratch)
        return unpacking.read(Path(scratch), trust)
