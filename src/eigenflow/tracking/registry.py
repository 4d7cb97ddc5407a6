"""Names for shipped pipelines, in MLflow's model registry."""

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from eigenflow.errors import InputError, suggest
from eigenflow.tracking.markdown import as_text
from eigenflow.tracking.paging import paged
from eigenflow.tracking.store import Store

CHAMPION = "champion"
# Tags of a version.
DECISION = "eigenflow.decision"
"""Why it did or did not become the champion."""
REPLACED = "eigenflow.replaced"
"""The version that was the champion before it."""
ROLLED_BACK = "eigenflow.rolled_back"


def register(store: Store, name: str, model_uri: str) -> ModelVersion:
    """Make a logged model a version of `name`, unless it is one already."""
    client = store.client
    logged = client.get_logged_model(model_uri.removeprefix("models:/"))
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    for version in versions_of(store, str(logged.source_run_id)):
        if version.name == name:
            return version
    # A database would look a `models:/` URI up in MLflow's default store, ./mlflow.db.
    source = model_uri if store.is_server else logged.artifact_location
    return client.create_model_version(name, source, logged.source_run_id, model_id=logged.model_id)


def uri_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def versions_of(store: Store, run_id: str) -> list[ModelVersion]:
    """The registered versions of a run's model. A search leaves their aliases out."""
    found = paged(store.client.search_model_versions, f"run_id = '{run_id}'")
    return [store.client.get_model_version(one.name, str(one.version)) for one in found]


def champion_of(store: Store, name: str) -> ModelVersion | None:
    try:
        number = store.client.get_registered_model(name).aliases.get(CHAMPION)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return store.client.get_model_version(name, str(number)) if number else None


def apply_decision(
    store: Store, version: ModelVersion, promote: bool, reason: str, against: str | None
) -> str:
    """Record the outcome of a contest `against` that version, once, and return the reason."""
    if DECISION in version.tags:
        return str(version.tags[DECISION])
    client, name, number = store.client, version.name, str(version.version)
    holder = champion_of(store, name)
    if promote and (holder and str(holder.version)) not in (against, number):
        reason = "The champion changed while this model was being tested, and is left as it is."
    elif promote:
        if against:
            client.set_model_version_tag(name, number, REPLACED, against)
        client.set_registered_model_alias(name, CHAMPION, number)
    client.update_model_version(name, number, as_text(reason))
    client.set_model_version_tag(name, number, DECISION, reason)
    return reason


def roll_back(store: Store, name: str, to: int | None = None) -> tuple[str, str]:
    """Move the alias to the champion before, or to a version. Returns the old and new holder."""
    client = store.client
    if not (holder := champion_of(store, name)):
        known = paged(client.search_registered_models)
        names = [model.name for model in known if CHAMPION in model.aliases]
        hint = suggest(name, names) if names else "A schedule with --register names one."
        raise InputError(f"There is no model {name!r} with a champion. {hint}")
    old, new = str(holder.version), str(to or holder.tags.get(REPLACED, ""))
    if not new:
        raise InputError(
            f"Version {old} of {name!r} replaced no champion. Name a version with --to."
        )
    if new == old:
        raise InputError(f"Version {old} is the champion of {name!r} already.")
    client.get_model_version(name, new)  # Raises if there is none, before anything has changed.
    if int(new) > int(old):
        client.set_model_version_tag(name, new, REPLACED, old)
    reason = f"{store.author} moved the alias from this version to version {new}."
    if DECISION not in holder.tags:  # Or a run that was cut short would promote it again.
        client.set_model_version_tag(name, old, DECISION, reason)
    client.set_registered_model_alias(name, CHAMPION, new)
    client.set_model_version_tag(name, old, ROLLED_BACK, reason)
    return old, new
