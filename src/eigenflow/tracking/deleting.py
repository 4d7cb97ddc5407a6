"""Delete a study with its child runs and models, and bring it back. MLflow erases nothing yet.

The study's own run goes and comes last, so a command that was cut short can be given again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from eigenflow.errors import EigenflowError, InputError
from eigenflow.tracking import local_store, tags
from eigenflow.tracking.artifact_roots import is_database
from eigenflow.tracking.registry import uri_of, versions_of
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import STUDIES, NoSuchStudyError, children, find_run, find_study


@dataclass(frozen=True)
class Deletion:
    """A study that may be deleted."""

    study: Run
    arms: list[Run]
    kept: dict[str, str]
    """The run of each registered version, whose model stays: something may be serving it."""


def plan_deletion(store: Store, study: Run, force: bool = False) -> Deletion:
    arms = children(store, study, ViewType.ALL)
    versions = [one for run in (study, *arms) for one in versions_of(store, run.info.run_id)]
    reasons = [f"holds {one.name}@{alias}" for one in versions for alias in one.aliases]
    if study.info.status == "RUNNING":
        reasons.append("is still being recorded")
    if reasons and not force:
        raise InputError(
            f"The study {study.info.run_id[:8]} {' and '.join(reasons)}. Nothing was deleted. "
            "To delete it all the same, pass --force."
        )
    return Deletion(study, arms, {uri_of(one): str(one.run_id) for one in versions})


def delete(store: Store, deletion: Deletion) -> None:
    client, study = store.client, deletion.study
    with _as_owner():
        for arm in deletion.arms:
            client.delete_run(arm.info.run_id)
        client.set_tag(study.info.run_id, tags.DELETED, "true")
        for run in (*deletion.arms, study):
            for model in [] if run.info.run_id in deletion.kept.values() else store.models_of(run):
                client.set_logged_model_tags(model.model_id, {tags.DELETED: "true"})
                if is_database(store.uri):  # A server has no way to bring a model back.
                    client.delete_logged_model(model.model_id)
        client.delete_run(study.info.run_id)


def find_deleted(store: Store, run: str) -> Run:
    """Of several that go by a name, the deleted one is meant. An active one may lack its parts."""
    try:
        found = find_run(store, run, ViewType.DELETED_ONLY)
    except NoSuchStudyError:
        found = find_run(store, run, ViewType.ALL)
    return find_study(store, found.info.run_id, ViewType.ALL)


def restore(store: Store, study: Run) -> None:
    """This also completes what MLflow's UI has restored, which is only the study's own run."""
    client = store.client
    store.require_active(client.get_experiment(study.info.experiment_id))
    runs = [*children(store, study, ViewType.ALL), study]
    if is_database(store.uri):
        local_store.restore_models(store.uri, [run.info.run_id for run in runs])
    with _as_owner():
        for run in runs:
            for model in store.models_of(run):
                if tags.DELETED in model.tags:
                    client.delete_logged_model_tag(model.model_id, tags.DELETED)
            if run.info.lifecycle_stage != "active":
                client.restore_run(run.info.run_id)
        if tags.DELETED in study.data.tags:
            client.delete_tag(study.info.run_id, tags.DELETED)


def restore_experiment(store: Store, name: str) -> None:
    """MLflow brings back all of its runs, so those that were deleted before need their models."""
    experiment = store.named_experiment(name)
    if experiment.lifecycle_stage == "active":
        raise InputError(f"The experiment {name!r} is not deleted.")
    with _as_owner():
        store.client.restore_experiment(experiment.experiment_id)
    condition = f"{STUDIES} AND tags.`{tags.DELETED}` = 'true'"
    for study in list(store.runs(condition, [experiment.experiment_id])):
        restore(store, study)


@contextmanager
def _as_owner() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.get_http_status_code() != 403:
            raise
        raise EigenflowError(
            "On this server, only an experiment's owner or an administrator may delete and "
            "restore in it. Ask one of them."
        ) from None
