"""A schedule's studies in MLflow: finding them, and what each leaves for the next."""

import json
import re
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import yaml
from mlflow.entities import Experiment, Metric, Run, ViewType

from eigenflow.config import Config
from eigenflow.config.trust import package
from eigenflow.errors import EigenflowError, InputError
from eigenflow.evaluation.records import Verdict
from eigenflow.monitoring.reference import DriftReference, ReferenceStudy
from eigenflow.monitoring.review import Review
from eigenflow.report.history import Point
from eigenflow.runtime.redaction import redact
from eigenflow.sources.addresses import address, default_name
from eigenflow.streaming.intake import load_table
from eigenflow.study.provenance import study_key
from eigenflow.tracking import studies, tags
from eigenflow.tracking.loading import Kind, load
from eigenflow.tracking.markdown import as_text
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
ACCEPTED_OVER = "eigenflow.schedule.accepted_over"
"""The `monitor.reference` that an accepted study replaces. Naming another one overrides it."""
UNMEASURED = "eigenflow.schedule.unmeasured"
"""`true` on a study whose alarm is for a lost reference."""
SAVING = "eigenflow.schedule.saving"
"""Under the goal `compress`: `shown` or `not shown`."""
SIDE_STUDY_OF = "eigenflow.side_study_of"
CHAMPION = "eigenflow.champion"

_DESCRIPTION = "mlflow.note.content"
_DRIFT_HEADING = "**Drift:**"
_MAX_TAG = 8000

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
    reference: Run | None
    """`None` before the first study, and if it is lost."""
    lost: str | None = None
    """What became of the reference."""

    @property
    def alarm(self) -> bool:
        return bool(self.latest and self.latest.data.tags.get(DRIFT) == "alarm")

    @property
    def latest(self) -> Run | None:
        return self.studies[-1] if self.studies else None

    @property
    def latest_shipped(self) -> Run | None:
        worthy = (s for s in self.studies[::-1] if s.data.tags.get(tags.WORTH_SHIPPING) != "false")
        return next(worthy, None)

    @property
    def unsettled(self) -> list[str]:
        """The studies whose run was cut short after recording them."""
        return [run.info.run_id for run in self.studies if SETTLED not in run.data.tags]

    def verdict_change(self, verdict: Verdict | None, saving: str | None) -> str | None:
        """A sentence, if the latest study had the same goal and another answer."""
        labels = self.latest.data.tags if self.latest else {}
        if saving or SAVING in labels:
            if saving and labels.get(SAVING, saving) != saving:
                return (
                    f"The verdict has changed: a saving was {labels[SAVING]}, and now is {saving}."
                )
            return None
        before = labels.get(tags.VERDICT)
        # Format 1 said `inconclusive` for `no-gain` too.
        was_split = (labels.get(tags.FORMAT), before, verdict) == ("1", "inconclusive", "no-gain")
        if before and verdict and before != verdict and not was_split:
            return f"The verdict has changed from {before} to {verdict}."
        return None

    def repeated_by(self, key: str) -> Run | None:
        """The latest study, if it is complete, has this key, and no reference was lost or found."""
        labels = self.latest.data.tags if self.latest else {}
        same = labels.get(REPEAT_KEY) == key and labels.get(tags.COMPLETE) == "true"
        was_lost = self.alarm and labels.get(UNMEASURED) == "true"
        return self.latest if same and was_lost == bool(self.lost) else None


def schedule_id(config: Config) -> str:
    return _digest(config.name or default_name(address(config)))


def repeat_key(digest: str, test_digest: str | None, config: Config) -> str:
    """The study's key, with what changes only what a scheduled run adds or records."""
    extras = (config.register_as, config.monitor.reference, config.log_rows, config.test)
    return _digest([study_key(digest, config), test_digest, *extras])


def follow(store: Store, config: Config) -> Config:
    """The config with the names that the schedule's experiment and model have now."""
    update = {"experiment": store.experiment_name(config.experiment)}
    if experiment := _marked_experiment(store, config):
        update["experiment"] = experiment.name
    if config.register_as:
        marked = f"tags.`{_mark(config, config.register_as)}` = 'true'"
        for model in store.client.search_registered_models(marked, max_results=1):
            update["register_as"] = model.name
    return config.model_copy(update=update)


def with_reference_id(store: Store, config: Config) -> Config:
    """A study's name, or `latest`, would come to stand for another study than today's."""
    if not (name := config.monitor.reference) or re.fullmatch("[0-9a-f]{8,32}", name):
        return config
    update = {"reference": studies.find_study(store, name).info.run_id}
    return config.model_copy(update={"monitor": config.monitor.model_copy(update=update)})


def mark(store: Store, config: Config, study: Run, model: str | None) -> None:
    """Tag a study's experiment and model as the schedule's, to know them under any name."""
    if not _marked_experiment(store, config):
        key = _mark(config, store.experiment_name(config.experiment))
        store.client.set_experiment_tag(study.info.experiment_id, key, "true")
    if model and model == follow(store, config).register_as:
        store.client.set_registered_model_tag(model, _mark(config, config.register_as), "true")


def past_of(store: Store, config: Config) -> Past:
    experiment = store.experiment_id(follow(store, config).experiment)
    found = _studies(store, schedule_id(config), experiment)
    kept = tuple(filter(_is_kept, found))
    has_begun = bool(found or _marked_experiment(store, config))
    try:
        return Past(kept, _reference(store, config, found) if has_begun else _chosen(store, config))
    except InputError as error:
        return Past(kept, None, lost=str(error))


def accept(store: Store, config: Config) -> Run:
    """Make the schedule's latest study its reference, which ends that study's alarm."""
    past = past_of(store, config)
    if not (study := past.latest):
        raise InputError(
            f"The schedule {config.name!r} has no study to accept. `eigenflow schedules trigger` "
            "makes one."
        )
    store.client.set_tag(study.info.run_id, ACCEPTED_OVER, config.monitor.reference or "")
    store.client.set_tag(study.info.run_id, DRIFT, "reference")
    describe(store, study, f"{store.author} accepted this study as the reference for drift.")
    return study


def describe(store: Store, study: Run, note: str) -> None:
    """Open the study's description with this note on drift, in place of an earlier one."""
    description = study.data.tags.get(_DESCRIPTION, "")
    if description.startswith(_DRIFT_HEADING):
        description = description.partition("\n\n")[2]
    description = f"{_DRIFT_HEADING} {as_text(note[:1000])}\n\n{description}"
    store.client.set_tag(study.info.run_id, _DESCRIPTION, description[:_MAX_TAG])


def review_of(store: Store, study: Run) -> Review:
    return Review.from_bytes(studies.read_file(store, study, REVIEW))


def as_reference(store: Store, study: Run, config: Config) -> ReferenceStudy:
    return recall(store, study, config, "transform", f"study {study.info.run_id[:8]}", _pca(study))


def recall(
    store: Store, study: Run, config: Config, kind: Kind, name: str, model: str
) -> ReferenceStudy:
    """A study's memory, with one of its models."""
    loaded = load(store, model, kind, _trusted(config))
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
        drift_alarm=study.data.tags.get(DRIFT) == "alarm" or bool(values.get("drift_alarm")),
    )


def log_history(store: Store, study: Run, own: dict[str, float]) -> None:
    """Give a study its `own` metrics, and the schedule's curves up to it: a step is a study."""
    found = _studies(store, study.data.tags[SCHEDULE], study.info.experiment_id)
    past = list(filter(_is_kept, found))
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


def _pca(study: Run) -> str:
    """The study's id alone would stand for a rival that it recommends."""
    return f"runs:/{study.info.run_id}/pca"


def _trusted(config: Config) -> set[str]:
    """A schedule runs the code that its own config names in any case."""
    return {*map(package, config.import_paths()), *config.trust}


def _mark(config: Config, name: str | None) -> str:
    """A tag's key. It holds the config's name for the thing, as another name means another one."""
    return f"{SCHEDULE}.{_digest([schedule_id(config), name])}"


def _marked_experiment(store: Store, config: Config) -> Experiment | None:
    marked = f"tags.`{_mark(config, store.experiment_name(config.experiment))}` = 'true'"
    return next(iter(store.client.search_experiments(ViewType.ALL, 1, marked)), None)


def _studies(store: Store, schedule: str, experiment_id: str) -> list[Run]:
    """Oldest first, the deleted ones too."""
    mine = f"tags.`{SCHEDULE}` = '{schedule}' AND attributes.status = 'FINISHED'"
    found = store.runs(mine, [experiment_id], run_view_type=ViewType.ALL)
    # A catch-up run starts, by its record, when it was due. Runs end in their true order.
    return sorted(found, key=lambda run: run.info.end_time)


def _is_kept(study: Run) -> bool:
    return bool(study.info.lifecycle_stage == "active")


def _chosen(store: Store, config: Config) -> Run | None:
    name = config.monitor.reference
    return None if name is None else studies.find_study(store, name)


def _reference(store: Store, config: Config, found: list[Run]) -> Run:
    """The study that was accepted last, or else the config's, or else the first."""
    named = config.monitor.reference
    marked = [
        run
        for run in found
        if run.data.tags.get(DRIFT) == "reference"
        and named in (None, run.data.tags.get(ACCEPTED_OVER))
    ]
    if not marked and (chosen := _chosen(store, config)):
        return chosen
    # A first study that had `monitor.reference` is not marked.
    if not marked and not (found and _had_reference(store, found[0])):
        raise InputError("It was deleted for good.")
    if not _is_kept(study := marked[-1] if marked else found[0]):
        run_id, undo = study.info.run_id, store.command("restore", study.info.run_id)
        raise InputError(f"Study {run_id[:8]} was deleted. Bring it back with `{undo}`.")
    return study


def _had_reference(store: Store, study: Run) -> bool:
    settings = yaml.safe_load(studies.read_file(store, study, "config.yaml"))
    return bool(settings["monitor"]["reference"])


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
            pca = load(store, _pca(study), "transform", _trusted(config)).pipeline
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
