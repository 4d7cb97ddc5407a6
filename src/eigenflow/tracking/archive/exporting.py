"""Write a study, or a whole experiment, to an archive."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from mlflow.entities import DatasetInput, LoggedModel, Metric, Run
from pydantic import ValidationError

from eigenflow.errors import InputError
from eigenflow.runtime.home import replacing
from eigenflow.runtime.progress import announce
from eigenflow.tracking import artifacts, tags
from eigenflow.tracking.archive.file import MANIFEST, ArchiveWriter, artifacts_of, files_of, reason
from eigenflow.tracking.archive.records import (
    IMPORTING,
    ORIGIN,
    Curves,
    DatasetRecord,
    ModelRecord,
    RunRecord,
)
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import PARENT, children, read_file


@dataclass(frozen=True)
class Exported:
    experiment: str
    studies: int
    runs: int
    models: int
    unfinished: int
    """Runs left out because they, or their parents, are still being written."""


def export_study(store: Store, study: Run, path: Path) -> Exported:
    experiment = store.client.get_experiment(study.info.experiment_id)
    return _export(store, [study, *children(store, study)], experiment.name, {}, path)


def export_experiment(store: Store, name: str, path: Path) -> Exported:
    store.require_active(experiment := store.named_experiment(name))
    runs = list(store.runs("", [experiment.experiment_id]))
    return _export(store, runs[::-1], name, experiment.tags, path)


def _export(
    store: Store, found: list[Run], experiment: str, labels: dict[str, str], path: Path
) -> Exported:
    _require_replaceable(path)
    busy = {run.info.run_id for run in found if _is_busy(run)}
    runs = [
        run
        for run in found
        if run.info.run_id not in busy
        and (_stands_alone(run) or run.data.tags.get(PARENT) not in busy)
    ]
    ids = {run.info.run_id for run in runs}
    for run in filter(_stands_alone, runs):
        if run.data.tags.get(PARENT) not in ids:
            run.data.tags.pop(PARENT, None)
    if not runs:
        raise InputError(f"There is no finished run to export from {experiment!r}.")
    try:
        with replacing(path) as draft, ZipFile(draft, "w", strict_timestamps=False) as file:
            writer, models = ArchiveWriter(file), 0
            for number, run in enumerate(runs, 1):
                announce(f"Exporting: run {number} of {len(runs)}")
                models += _add(store, run, writer)
            writer.finish(experiment, labels)
    except (InputError, ValidationError) as error:
        raise InputError(f"Cannot export to {path}: {reason(error)}") from None
    studies = sum(run.data.tags.get(tags.KIND) == "study" for run in runs)
    return Exported(experiment, studies, len(runs), models, len(found) - len(runs))


def _stands_alone(run: Run) -> bool:
    return run.data.tags.get(tags.KIND) in tags.TOP_KINDS


def _is_busy(run: Run) -> bool:
    return run.info.status in ("RUNNING", "SCHEDULED") or IMPORTING in run.data.tags


def _require_replaceable(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: -o takes a file's name in a folder that exists.")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if is_zipfile(path):
        with ZipFile(path) as file:
            if MANIFEST in file.namelist() and b"eigenflow_archive" in file.read(MANIFEST):
                return
    raise InputError(f"{path} exists and is not an archive. Remove it, or choose another name.")


def _add(store: Store, run: Run, writer: ArchiveWriter) -> int:
    """Add the run with its files and models, and return the number of models."""
    if run.data.tags.get(tags.KIND) == "study" and run.info.status == "FINISHED":
        read_file(store, run, "study.json")  # Files out of reach would pass for none at all.
    models = [model for model in store.models_of(run) if model.status == "READY"]
    writer.add_run(_run_record(store, run, models))
    folders = {artifacts_of(run.info.run_id): run.info.artifact_uri}
    folders |= {files_of(model.model_id): model.artifact_location for model in models}
    for folder, location in folders.items():
        with tempfile.TemporaryDirectory() as scratch:
            artifacts.download(store, location, Path(scratch))
            writer.add_folder(folder, Path(scratch))
    return len(models)


def _run_record(store: Store, run: Run, models: list[LoggedModel]) -> RunRecord:
    info, labels = run.info, dict(run.data.tags)
    datasets = run.inputs.dataset_inputs if run.inputs else []
    histories = (store.client.get_metric_history(info.run_id, key) for key in run.data.metrics)
    return RunRecord(
        id=info.run_id,
        origin=labels.pop(ORIGIN, info.run_id),
        name=info.run_name or "",
        status=info.status,
        start_time=info.start_time,
        end_time=info.end_time,
        params=run.data.params,
        tags=labels,
        metrics=_curves(point for history in histories for point in history),
        datasets=[_dataset_record(used) for used in datasets],
        models=[_model_record(model, run) for model in models],
    )


def _model_record(model: LoggedModel, run: Run) -> ModelRecord:
    labels = dict(model.tags)
    labels.pop("mlflow.modelVersions", None)  # The registry stays behind.
    outputs = run.outputs.model_outputs if run.outputs else []
    return ModelRecord(
        id=model.model_id,
        origin=labels.pop(ORIGIN, model.model_id),
        name=model.name,
        model_type=model.model_type,
        step=next((output.step for output in outputs if output.model_id == model.model_id), 0),
        params=model.params,
        tags=labels,
        metrics=_curves(point for point in model.metrics or [] if point.run_id == run.info.run_id),
    )


def _dataset_record(used: DatasetInput) -> DatasetRecord:
    dataset = used.dataset
    return DatasetRecord(
        name=dataset.name,
        digest=dataset.digest,
        source_type=dataset.source_type,
        source=dataset.source,
        columns=dataset.schema,
        profile=dataset.profile,
        tags={tag.key: tag.value for tag in used.tags},
    )


def _curves(points: Iterable[Metric]) -> Curves:
    curves: Curves = defaultdict(list)
    for point in points:
        curves[point.key].append((point.step, point.timestamp, point.value))
    return curves
