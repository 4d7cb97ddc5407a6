"""Find a recorded study from what the user typed, and read what it holds."""

import re
import tempfile
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from eigenflow.errors import InputError
from eigenflow.tracking import tags
from eigenflow.tracking.store import Store

PARENT = "mlflow.parentRunId"
STUDIES = f"tags.`{tags.KIND}` = 'study'"
"""The search condition for parent runs."""
RUN_ID = re.compile(r"[0-9a-fA-F]{1,32}")
"""A run's id, or the start of one."""


def find_study(store: Store, run: str) -> Run:
    """A study's parent run, from its id or a child's, a unique start of either, or `latest`."""
    found = find_run(store, run)
    if found.data.tags[tags.KIND] == "arm":
        return find_run(store, found.data.tags[PARENT])
    return found


def find_run(store: Store, run: str) -> Run:
    """As `find_study`, but a child's id gives that child. `latest` is the last to have finished."""
    run = run.strip()
    if run == "latest":
        found = _first(store, f"{STUDIES} AND attributes.status = 'FINISHED'", 1)
        if not found:
            raise InputError(f"{store.address} holds no study yet. Start one with `eigenflow run`.")
    else:
        found = _starting_with(store, run.lower()) if RUN_ID.fullmatch(run) else []
    if not found:
        raise InputError(f"There is no study {run!r} in {store.address}. See `eigenflow runs`.")
    if len(found) > 1:
        ids = ", ".join(other.info.run_id for other in found)
        raise InputError(f"Several runs start with {run!r}, such as {ids}. Give more of the id.")
    require_format(found[0].data.tags.get(tags.FORMAT), f"The run {found[0].info.run_id}")
    return found[0]


def require_format(version: object, subject: str) -> None:
    """Refuse what a later Eigenflow stored, whose meaning this one cannot know."""
    if not str(version).isdecimal() or int(str(version)) > tags.FORMAT_VERSION:
        raise InputError(
            f"{subject} has format {version}, and this Eigenflow reads up to "
            f"{tags.FORMAT_VERSION}. Upgrade Eigenflow."
        )


def require_finished(study: Run) -> None:
    if study.info.status != "FINISHED":
        raise InputError(
            f"The study {study.info.run_id} is {study.info.status.lower()}, so only a part of it "
            "is recorded. Choose a finished one from `eigenflow runs`."
        )


def children(store: Store, parent: Run) -> list[Run]:
    """One run per model and arm, in the order in which they were written."""
    found = store.runs(f"tags.`{PARENT}` = '{parent.info.run_id}'", [parent.info.experiment_id])
    return sorted(found, key=lambda run: run.info.start_time)


def child(store: Store, parent: Run, part: str) -> Run | None:
    """The run of `MODEL/ARM`, unless it was deleted."""
    found = (run for run in children(store, parent) if run.data.tags.get(tags.PART) == part)
    return next(found, None)


def read_file(store: Store, run: Run, name: str) -> bytes:
    """One of a run's artifacts, such as `config.yaml` or `tables/eigenvalues.csv`."""
    run_id, inside = run.info.run_id, name.rpartition("/")[0] or None
    if name not in (entry.path for entry in store.client.list_artifacts(run_id, inside)):
        require_finished(run)
        raise InputError(
            f"The run {run_id} has no {name}: its artifacts were moved or deleted, or are on "
            "another machine's disk."
        )
    with tempfile.TemporaryDirectory() as scratch:
        return Path(store.client.download_artifacts(run_id, name, scratch)).read_bytes()


def _starting_with(store: Store, start: str) -> list[Run]:
    if len(start) < 32:  # Listings show studies' ids, so those win over children's.
        for kind in ("study", "arm"):
            condition = f"tags.`{tags.KIND}` = '{kind}' AND attributes.run_id LIKE '{start}%'"
            if found := _first(store, condition, 2):
                return found
        return []
    try:
        run = store.client.get_run(start)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return []
    if run.info.lifecycle_stage != "active":
        raise InputError(f"The run {start} was deleted. Restore it in MLflow's UI first.")
    return [run] if run.data.tags.get(tags.KIND) in ("study", "arm") else []


def _first(store: Store, condition: str, count: int) -> list[Run]:
    experiments = store.experiment_ids()
    if not experiments:
        return []
    return list(store.client.search_runs(experiments, condition, max_results=count))
