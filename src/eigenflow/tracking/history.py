"""A schedule's studies in MLflow: finding them, and what each leaves for the next."""

import json
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import yaml
from mlflow.entities import Metric, Run

from eigenflow.config import Config
from eigenflow.config.trust import package
from eigenflow.errors import EigenflowError, InputError
from eigenflow.evaluation.records import Verdict
from eigenflow.monitoring.reference import DriftReference, ReferenceStudy
from eigenflow.report.history import Point
from eigenflow.runtime.redaction import redact
from eigenflow.sources.addresses import address, default_name
from eigenflow.streaming.intake import load_table
from eigenflow.study.provenance import study_key
from eigenflow.tracking import studies, tags
from eigenflow.tracking.loading import Kind, load
from eigenflow.tracking.store import Store

MEMORY = "schedule/memory.npz"
REVIEW = "schedule/review.json"

SCHEDULE = "eigenflow.schedule"
"""A hash of the schedule's name, as users' text has no place in a search condition."""
REPEAT_KEY = "eigenflow.schedule.key"
SETTLED = "eigenflow.schedule.settled"
"""Set last, once the history, the registry and the notifications are seen to."""
DRIFT = "eigenflow.drift"
"""`alarm`, `none`, or `reference` on the study that the later ones are compared with."""
CHAMPION = "eigenflow.champion"

MAX_POINTS = 200
_VERDICT_CODES = {
    "hurts": -1.0,
    "no-gain": -0.5,
    "equivalent": 0.0,
    "inconclusive": 0.5,
    "helps": 1.0,
}
_CURVES = ("components", "gain", "gain_low", "gain_high", "drift_angle", "drift_alarm")


@dataclass(frozen=True)
class Past:
    """What a scheduled run starts from."""

    studies: tuple[Run, ...]
    """The schedule's finished studies, oldest first."""

    @property
    def latest(self) -> Run | None:
        return self.studies[-1] if self.studies else None

    @property
    def unsettled(self) -> list[str]:
        """The studies whose run was cut short after recording them."""
        return [run.info.run_id for run in self.studies if SETTLED not in run.data.tags]

    def repeated_by(self, key: str) -> Run | None:
        """The latest study, if it is complete and has this `repeat_key`."""
        labels = self.latest.data.tags if self.latest else {}
        same = labels.get(REPEAT_KEY) == key and labels.get(tags.COMPLETE) == "true"
        return self.latest if same else None


def schedule_id(config: Config) -> str:
    return _digest(config.name or default_name(address(config)))


def repeat_key(digest: str, config: Config) -> str:
    """The study's key, with the settings that change only what a scheduled run adds or records."""
    extras = (config.register_as, config.monitor.reference, config.log_rows, config.test)
    return _digest([study_key(digest, config), *extras])


def past_of(store: Store, config: Config) -> Past:
    return _past(store, schedule_id(config), store.experiment_id(config.experiment))


def chosen_reference(store: Store, config: Config) -> ReferenceStudy | None:
    """The study that `monitor.reference` names, if it names one."""
    if config.monitor.reference is None:
        return None
    study = studies.find_study(store, config.monitor.reference)
    return recall(store, study, config, "transform", f"study {study.info.run_id[:8]}")


def recall(
    store: Store, study: Run, config: Config, kind: Kind, name: str, model: str = ""
) -> ReferenceStudy:
    """A study's memory, with `model` or else the study's own pipeline of this kind."""
    loaded = load(store, model or study.info.run_id, kind, _trusted(config))
    return ReferenceStudy(name, loaded.pipeline, loaded.schema, _memory(store, study, config))


def point(study: Run) -> Point:
    values = study.data.metrics
    return Point(
        time=datetime.fromtimestamp(study.info.start_time / 1000, UTC),
        run_id=study.info.run_id,
        components=int(values["components"]),
        gain=values.get("gain"),
        interval=(values["gain_low"], values["gain_high"]) if "gain" in values else None,
        verdict=cast(Verdict | None, study.data.tags.get(tags.VERDICT)),
        drift_angle=values.get("drift_angle"),
        drift_alarm=study.data.tags.get(DRIFT) == "alarm",
    )


def log_history(store: Store, study: Run, own: dict[str, float]) -> None:
    """Give a study its `own` metrics, and the schedule's curves up to it: a step is a study."""
    past = _past(store, study.data.tags[SCHEDULE], study.info.experiment_id).studies
    ids = [run.info.run_id for run in past]
    points = [(key, value, 0) for key, value in own.items()]
    for step, run in list(enumerate(past[: ids.index(study.info.run_id) + 1], 1))[-MAX_POINTS:]:
        values = run.data.metrics | (own if run.info.run_id == study.info.run_id else {})
        points += [(f"history_{key}", values[key], step) for key in _CURVES if key in values]
        if verdict := run.data.tags.get(tags.VERDICT):
            points.append(("history_verdict", _VERDICT_CODES[verdict], step))
    # With the same timestamp, a point that is logged again does not double.
    metrics = [Metric(key, value, study.info.start_time, step) for key, value, step in points]
    store.client.log_batch(study.info.run_id, metrics, synchronous=True)


def note_champion(store: Store, run_id: str, reason: str) -> None:
    store.client.set_tag(run_id, CHAMPION, reason)


def mark_settled(store: Store, run_id: str) -> None:
    store.client.set_tag(run_id, SETTLED, "true")


def _trusted(config: Config) -> set[str]:
    """A schedule runs the code that its own config names in any case."""
    return {*map(package, config.import_paths()), *config.trust}


def _past(store: Store, schedule: str, experiment_id: str) -> Past:
    mine = f"tags.`{SCHEDULE}` = '{schedule}' AND attributes.status = 'FINISHED'"
    # A catch-up run starts, by its record, when it was due. Runs end in their true order.
    return Past(tuple(sorted(store.runs(mine, [experiment_id]), key=lambda r: r.info.end_time)))


def _memory(store: Store, study: Run, config: Config) -> DriftReference:
    """A study that no schedule ran has none, and gets one now if its table is still the same."""
    run_id, (inside, _, name) = study.info.run_id, MEMORY.partition("/")
    if MEMORY in (entry.path for entry in store.client.list_artifacts(run_id, inside)):
        return DriftReference.from_bytes(studies.read_file(store, study, MEMORY))
    settings = yaml.safe_load(studies.read_file(store, study, "config.yaml"))
    # A stored query is someone else's text.
    ours = {key: getattr(config, key) for key in ("query", "labels") if settings.get(key)}
    for data in dict.fromkeys([config.data, settings["data"]]):
        try:
            table = load_table(stored := Config.parse(settings | ours | {"data": data}))
        except EigenflowError:
            continue
        if table.digest == study.data.tags[tags.DIGEST]:
            pca = load(store, run_id, "transform", _trusted(config)).pipeline
            memory = DriftReference.of(table, pca, stored.seed)
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, name).write_bytes(memory.to_bytes())
                store.client.log_artifacts(run_id, scratch, inside)
            return memory
    raise InputError(
        f"No schedule ran the study {run_id[:8]}, so its table must be read once more, but "
        f"{redact(str(settings['data']))} has changed or is out of reach. Name another study."
    )


def _digest(facts: Any) -> str:
    return sha256(json.dumps(facts).encode()).hexdigest()[:32]
