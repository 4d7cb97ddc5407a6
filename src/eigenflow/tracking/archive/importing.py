"""Load an archive into a store, so that doing it again, also after a failure, adds nothing twice.

MLflow chooses ids itself. So all runs and models are first found or created, empty; then they are
filled, with every reference to an old id rewritten. A run's `IMPORTING` tag is removed last.
"""

import json
import re
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModel,
    LoggedModelOutput,
    Metric,
    Param,
    Run,
    RunTag,
)

from eigenflow.runtime.home import folder
from eigenflow.runtime.progress import announce
from eigenflow.tracking import artifacts, tags
from eigenflow.tracking.archive.file import MAX_RECORD_BYTES, Archive, artifacts_of, files_of
from eigenflow.tracking.archive.records import (
    IMPORTING,
    ORIGIN,
    Curves,
    DatasetRecord,
    ModelRecord,
    RunRecord,
)
from eigenflow.tracking.archive.turns import TURN, turn
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import PARENT
from eigenflow.tracking.views import is_outdated

_FIRST = ("mlflow.user", PARENT, tags.FORMAT, tags.KIND, tags.PART)
"""Tags that a run has from its creation. The others may name runs that do not exist yet."""
_ID = re.compile(r"\b(?:m-)?[0-9a-f]{32}\b")
_LOCATION = re.compile(r"^artifact_path:.*(?:\n .*)*", re.MULTILINE)


@dataclass(frozen=True)
class ImportedStudy:
    run_id: str
    name: str
    url: str
    new: bool


@dataclass(frozen=True)
class Imported:
    added: int
    """Runs that this import wrote or completed."""
    present: int
    studies: list[ImportedStudy]
    ids: dict[str, str]
    """The id here of each run and model, by its id in the archive."""


def import_archive(store: Store, archive: Archive, experiment: str | None = None) -> Imported:
    """New runs go to `experiment`, or else to one named as in the archive."""
    with FileLock(folder() / "import.lock"), ExitStack() as stack:
        importer = _Importer(store, archive, experiment or archive.manifest.experiment, stack)
        runs = {old: importer.reserve(archive.run(old)) for old in archive.run_ids}
        pending = [old for old, run in runs.items() if IMPORTING in run.data.tags]
        for number, old in enumerate(reversed(pending), 1):  # A parent finishes after its children.
            announce(f"Importing: run {number} of {len(pending)}")
            importer.fill(archive.run(old), runs[old])
    studies = [
        ImportedStudy(
            run.info.run_id, run.info.run_name, store.run_url(run), IMPORTING in run.data.tags
        )
        for run in runs.values()
        if run.data.tags.get(tags.KIND) == "study"
    ]
    return Imported(len(pending), len(runs) - len(pending), studies, importer.ids)


class _Importer:
    def __init__(self, store: Store, archive: Archive, experiment: str, stack: ExitStack) -> None:
        self.store, self.client, self.archive = store, store.client, archive
        self.experiment, self.stack = experiment, stack
        self.turns: set[str] = set()
        """The experiments that no other machine imports into, until `stack` closes."""
        self.searched = store.experiment_ids()
        self.ids: dict[str, str] = {}
        self.homes: dict[str | None, str] = {}
        """The experiment of each run, by its old id."""

    def reserve(self, record: RunRecord) -> Run:
        """Find or create the run and its models, and note their ids."""
        run = self._find(record)
        if run is None or IMPORTING in run.data.tags:
            turns = len(self.turns)
            self._take_turn(run.info.experiment_id if run else self._home(record))
            if len(self.turns) > turns:  # Whoever had the turn before may have done the work.
                run = self._find(record)
            run = run or self._create(record)
        self.ids[record.id], self.homes[record.id] = run.info.run_id, run.info.experiment_id
        present = self.store.models_of(run) if record.models else []
        known = {model.tags.get(ORIGIN, model.model_id): model for model in present}
        for model in record.models:
            if model.origin not in known and IMPORTING in run.data.tags:
                known[model.origin] = self._create_model(model, run)
            if model.origin in known:
                self.ids[model.id] = known[model.origin].model_id
        return run

    def fill(self, record: RunRecord, run: Run) -> None:
        """MLflow ignores a repeated param, dataset or metric point, and overwrites files."""
        run_id = run.info.run_id
        self.client.log_batch(
            run_id,
            _points(record.metrics),
            [Param(key, value) for key, value in record.params.items()],
            [RunTag(key, self._rewritten(value)) for key, value in _own(record.tags).items()],
            synchronous=True,
        )
        if record.datasets:
            self.client.log_inputs(run_id, [_dataset(dataset) for dataset in record.datasets])
        self._upload(artifacts_of(record.id), run.info.artifact_uri)
        for model in record.models:
            self._fill_model(model, run_id)
        self.client.set_terminated(run_id, record.status, record.end_time)
        self.client.delete_tag(run_id, IMPORTING)

    def _find(self, record: RunRecord) -> Run | None:
        """A copy or the original. A deleted study is imported anew, with new children."""
        alone = record.tags.get(tags.KIND) in tags.TOP_KINDS  # Maybe imported without parent.
        parent = None if alone else self.ids.get(record.parent or "")
        for field in (f"tags.`{ORIGIN}`", "attributes.run_id"):
            for run in self.store.runs(f"{field} = '{record.origin}'", self.searched):
                if parent in (None, run.data.tags.get(PARENT)):
                    return run
        return None

    def _create(self, record: RunRecord) -> Run:
        labels = {key: self._rewritten(record.tags[key]) for key in _FIRST if key in record.tags}
        return self.client.create_run(
            self._home(record),
            record.start_time,
            labels | {ORIGIN: record.origin, IMPORTING: "true"},
            record.name or None,
        )

    def _take_turn(self, experiment_id: str) -> None:
        if experiment_id not in self.turns:
            self.stack.enter_context(turn(self.store, experiment_id))
            self.turns.add(experiment_id)

    def _home(self, record: RunRecord) -> str:
        return self.homes.get(record.parent) or self._experiment_id

    @cached_property
    def _experiment_id(self) -> str:
        experiment_id = self.store.experiment_id(self.experiment)
        if experiment_id not in self.searched:
            self.searched.append(experiment_id)
            self._take_turn(experiment_id)
            for key, value in self.archive.manifest.experiment_tags.items():
                if not (is_outdated(value) or key.startswith(TURN)):
                    self.client.set_experiment_tag(experiment_id, key, value)
        return experiment_id

    def _create_model(self, record: ModelRecord, run: Run) -> LoggedModel:
        return self.client.create_logged_model(
            run.info.experiment_id,
            record.name,
            run.info.run_id,
            record.tags | {ORIGIN: record.origin},
            record.params,
            record.model_type,
        )

    def _fill_model(self, record: ModelRecord, run_id: str) -> None:
        model = self.client.get_logged_model(self.ids[record.id])
        if model.status == "READY":
            return
        self._upload(files_of(record.id), model.artifact_location)
        self.client.log_batch(run_id, _points(record.metrics, model.model_id), synchronous=True)
        outputs = self.client.get_run(run_id).outputs
        if not outputs or all(done.model_id != model.model_id for done in outputs.model_outputs):
            self.client.log_outputs(run_id, [LoggedModelOutput(model.model_id, record.step)])
        self.client.finalize_logged_model(model.model_id, "READY")

    def _upload(self, name: str, location: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.archive.unpack(name, Path(scratch))
            for path in (Path(scratch, "MLmodel"), Path(scratch, "study.json")):
                if path.is_file() and path.stat().st_size <= MAX_RECORD_BYTES:
                    # As text, and Latin-1 keeps any bytes: nothing from the archive is parsed.
                    text = self._rewritten(path.read_bytes().decode("latin-1"))
                    text = _LOCATION.sub(lambda _: f"artifact_path: {json.dumps(location)}", text)
                    path.write_bytes(text.encode("latin-1"))
            artifacts.upload(self.store, Path(scratch), location)

    def _rewritten(self, text: str) -> str:
        return _ID.sub(lambda old: self.ids.get(old[0], old[0]), text)


def _own(labels: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in labels.items() if key not in (ORIGIN, IMPORTING)}


def _points(curves: Curves, model_id: str | None = None) -> list[Metric]:
    return [
        Metric(key, value, moment, step, model_id)
        for key, curve in curves.items()
        for step, moment, value in curve
    ]


def _dataset(record: DatasetRecord) -> DatasetInput:
    dataset = Dataset(
        record.name,
        record.digest,
        record.source_type,
        record.source,
        record.columns,
        record.profile,
    )
    return DatasetInput(dataset, [InputTag(key, value) for key, value in record.tags.items()])
