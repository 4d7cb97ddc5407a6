"""Find a recorded study from what the user typed, and read what it holds."""

import re
import tempfile
from itertools import islice
from pathlib import Path

from mlflow.entities import LifecycleStage, Run, ViewType
from mlflow.exceptions import MlflowException

from eigenflow.errors import InputError
from eigenflow.tracking import tags
from eigenflow.tracking.naming import label_of, name_of
from eigenflow.tracking.store import Store

PARENT = "mlflow.parentRunId"
STUDIES = f"tags.`{tags.KIND}` = 'study'"
"""The search condition for parent runs."""
RUN_ID = re.compile(r"[0-9a-fA-F]{1,32}")
"""A run's id, or the start of one."""
_SHOWN_ID = 8
"""Characters of an id in a listing."""
_OFFERED = 10


class NoSuchStudyError(InputError):
    """Nothing in the store goes by what the user typed."""


def find_study(store: Store, run: str, view: int = ViewType.ACTIVE_ONLY) -> Run:
    """A study's run, from its name, its id or a child's, a unique start of either, or `latest`."""
    found = find_run(store, run, view)
    if found.data.tags[tags.KIND] == "arm":
        return find_run(store, found.data.tags[PARENT], view)
    return found


def find_run(store: Store, run: str, view: int = ViewType.ACTIVE_ONLY) -> Run:
    """As `find_study`, but a child's id gives that child. `latest` is the last to have finished."""
    run = run.strip()
    found = _matching(store, run, view)
    if not found and run == "latest" and view == ViewType.ACTIVE_ONLY:
        raise InputError(f"{store.address} holds no study yet. Start one with `eigenflow run`.")
    if not found and view == ViewType.ACTIVE_ONLY:
        for deleted in _matching(store, run, ViewType.DELETED_ONLY):
            store.require_active(store.client.get_experiment(deleted.info.experiment_id))
            command = store.command("restore", deleted.info.run_id)
            raise InputError(f"The run {run} was deleted. Bring it back with `{command}`.")
    if not found:
        raise NoSuchStudyError(
            f"There is no study {run!r} in {store.address}. See `eigenflow runs`."
        )
    if len(found) > 1:
        lines = "".join(f"\n  {one.info.run_id}  {one.info.run_name}" for one in found[:_OFFERED])
        advice = "Give more of the id" if found[0].info.run_id.startswith(run) else "Give an id"
        raise InputError(f"Several runs go by {run!r}. {advice}. The newest are:{lines}")
    require_format(found[0].data.tags.get(tags.FORMAT), f"The run {found[0].info.run_id}")
    return found[0]


def holding(field: str, text: str) -> str:
    """A condition that all runs meet whose `field` holds the user's text, and some others too.

    MLflow's search has no escapes, so all but plain letters and digits become wildcards.
    """
    return f"{field} ILIKE '%{re.sub('[^A-Za-z0-9]+', '%', text[:100])}%'"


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


def children(store: Store, parent: Run, view: int = ViewType.ACTIVE_ONLY) -> list[Run]:
    """One run per model and arm, in the order in which they were written."""
    condition = f"tags.`{PARENT}` = '{parent.info.run_id}'"
    found = store.runs(condition, [parent.info.experiment_id], run_view_type=view)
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


def _matching(store: Store, text: str, view: int) -> list[Run]:
    if text == "latest":
        return _first(store, f"{STUDIES} AND attributes.status = 'FINISHED'", view, 1)
    # A short name, such as `a`, may be the start of another study's id by chance.
    first, second = (_starting_with, _named) if len(text) >= _SHOWN_ID else (_named, _starting_with)
    return first(store, text, view) or second(store, text, view)


def _named(store: Store, text: str, view: int) -> list[Run]:
    """By a name given in MLflow, or else by ours, with or without what sets it apart."""
    if not text:
        return []
    found = store.runs(f"{STUDIES} AND {holding('attributes.run_name', text)}", run_view_type=view)
    named = [run for run in found if text in (name_of(run), label_of(run), run.info.run_name)]
    return [run for run in named if run.info.status == "FINISHED"] or named


def _starting_with(store: Store, start: str, view: int) -> list[Run]:
    if not RUN_ID.fullmatch(start := start.lower()):
        return []
    if len(start) < 32:  # Listings show studies' ids, so those win over children's.
        for kind in ("study", "arm"):
            condition = f"tags.`{tags.KIND}` = '{kind}' AND attributes.run_id LIKE '{start}%'"
            if found := _first(store, condition, view, _OFFERED):
                return found
        return []
    try:
        run = store.client.get_run(start)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return []
    in_view = LifecycleStage.matches_view_type(view, run.info.lifecycle_stage)
    return [run] if in_view and run.data.tags.get(tags.KIND) in ("study", "arm") else []


def _first(store: Store, condition: str, view: int, count: int) -> list[Run]:
    return list(islice(store.runs(condition, run_view_type=view, max_results=count), count))
