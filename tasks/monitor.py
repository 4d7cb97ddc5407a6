"""The steps that a scheduled run adds to a study."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.monitoring.changes import Changes, LostReference, compare_with
from eigenflow.monitoring.contest import Decision, contest
from eigenflow.monitoring.reference import DriftReference, require_watchable
from eigenflow.monitoring.review import Review
from eigenflow.report.history import History, Point
from eigenflow.schedules import runs
from eigenflow.schedules.deployments import how_to_accept, name_of
from eigenflow.study.held_rows import digest_of_test
from eigenflow.study.result import Result
from eigenflow.tables.records import Table
from eigenflow.tasks.notify import notify
from eigenflow.tasks.policy import step
from eigenflow.tracking import history, registry, studies, tags
from eigenflow.tracking.history import Past
from eigenflow.tracking.loading import recommended_uri
from eigenflow.tracking.markdown import as_text
from eigenflow.tracking.store import Store, connect

_VERSION = "VERSION"
"""Stands for the number that a study's model gets once it is registered."""


@dataclass(frozen=True)
class Additions:
    """What a scheduled study's report and parent run hold beyond a single one's."""

    history: History
    tags: dict[str, str]
    files: dict[str, bytes]


@dataclass(frozen=True)
class Settled:
    review: Review
    summary: str
    is_sent: bool = True
    """Whether its news, if any, have reached the notification block."""


@step("look-back", "Opening MLflow")
def look_back(config: Config) -> Past:
    with connect() as store:
        past = history.past_of(store, config)
        if past.latest:  # An earlier Eigenflow marked nothing.
            history.mark(store, config, past.latest, None)
    return past


@step("follow")
def follow(config: Config) -> Config:
    with connect(sweep=False) as store:
        return history.follow(store, config)


@step("fingerprint")
def repeat_key(table: Table, config: Config) -> str:
    """Equal for runs that would record the same. The table's digest covers its `labels`."""
    return history.repeat_key(table.digest, digest_of_test(config), config)


@step("unchanged")
def unchanged(key: str, config: Config, past: Past) -> str | None:
    """A message that points at the latest study, if this one would only repeat it."""
    if not (study := past.repeated_by(key)):
        return None
    with connect(sweep=False) as store:
        url, found = store.run_url(study), history.review_of(store, study)
        model = found.register and history.follow(store, config).register_as
        if model and not registry.champion_of(store, model):
            return None  # A new study fills the place, and says so.
    lines = [
        f"Data, config and version are unchanged since study {study.info.run_id[:8]}. "
        f"{study.data.tags[tags.HEADLINE]}"
    ]
    if past.alarm:
        lines += [f"The drift alarm stands. {found.notes['drift']}", how_to_accept(name_of(config))]
    create_markdown_artifact(_page(lines, url), "verdict", as_text(lines[0]))
    return "\n".join([*lines, url])


@step("drift", "Measuring drift")
def measure_changes(table: Table, config: Config, past: Past) -> Changes | LostReference | None:
    """`None` if this study is the first, and so becomes the reference."""
    require_watchable(table)
    if not past.reference:
        return LostReference(past.lost) if past.lost else None
    with connect(sweep=False) as store:
        try:
            reference = history.as_reference(store, past.reference, config)
        except InputError as error:
            return LostReference(str(error))
    return compare_with(reference, table, config.seed)


@step("challenge", "Testing against the champion")
def challenge(result: Result, past: Past) -> tuple[Decision, str | None] | None:
    """The decision, and the version that it was reached against; `None` without `register`."""
    if not (name := result.config.register_as) or not result.comparison:
        return None
    if not result.comparison.worth_shipping:
        return Decision(False, "Nothing is registered: no model clearly beats a constant."), None
    rollback = shlex.join(["eigenflow", "rollback", name, "--to"])
    with connect(sweep=False) as store:
        if not (holder := registry.champion_of(store, name)):
            reason = "This model becomes the champion, as there was none."
            if (last := past.latest_shipped) and history.review_of(store, last).register == name:
                reason = (
                    "The champion is lost: its version or alias was deleted. This model becomes "
                    f"the champion untested. To choose another, run `{rollback} N`."
                )
            return Decision(True, reason), None
        number = str(holder.version)
        stays = f"The champion, version {number}, stays:"
        try:
            study = studies.find_study(store, str(holder.run_id))
            champion = history.recall(
                store, study, result.config, "predict", f"version {number}", f"{name}/{number}"
            )
        except InputError as error:
            champion, decision = (
                None,
                Decision(False, f"{stays} it cannot be tested. {error}", True),
            )
    if champion and study.data.params.get("threshold") != str(result.config.threshold):
        decision = Decision(False, f"{stays} it was trained for another threshold.", True)
    elif champion:
        decision = contest(champion, result)
    if decision.untestable:
        remedy = f"To make this model the champion untested, run `{rollback} {_VERSION}`."
        decision = replace(decision, reason=f"{decision.reason} {remedy}")
    return decision, number


@step("review")
def review(
    result: Result,
    config: Config,
    key: str,
    past: Past,
    changes: Changes | LostReference | None,
    outcome: tuple[Decision, str | None] | None,
) -> Additions:
    notes = {"drift": changes.note if changes else "This study is the reference for drift."}
    if changes and changes.alarm:
        notes["remedy"] = how_to_accept(name_of(config))
    point, saving = _point(result), _saving(result)
    if change := past.verdict_change(point.verdict, saving):
        notes["verdict"] = change
    if result.comparison and (failed := result.comparison.failed):
        notes["failed"] = f"The study is incomplete: {', '.join(failed)} failed."
    if outcome:
        notes["champion"] = outcome[0].reason
    ships = result.comparison and result.comparison.worth_shipping
    found = Review(
        notes,
        drift="alarm" if changes and changes.alarm else "none" if changes else "reference",
        measures=changes.drift.to_dict() if changes and changes.drift else {},
        register=result.config.register_as if ships else None,
        promote=bool(outcome and outcome[0].promote),
        against=outcome[1] if outcome else None,
    )
    angle = found.metrics.get("drift_angle")
    point = replace(point, drift_angle=angle, drift_alarm=found.drift == "alarm")
    points = (*map(history.point, past.studies), point)
    return Additions(
        History(points, tuple(notes.values())),
        tags={
            history.SCHEDULE: history.schedule_id(config),
            history.REPEAT_KEY: key,
            history.UNMEASURED: str(isinstance(changes, LostReference)).lower(),
            history.DRIFT: found.drift,
            **({history.SAVING: saving} if saving else {}),
        },
        files={
            history.REVIEW: found.to_bytes(),
            history.MEMORY: DriftReference.of(
                result.table, result.pipelines.pca, result.config.seed
            ).to_bytes(),
        },
    )


def settle(run_id: str, config: Config) -> Settled:
    """Act on a recorded study's review. Doing it twice can at most notify twice."""
    settled = _apply(run_id, config)
    news = [kind for kind in settled.review.news if kind in config.monitor.notify_on]
    if config.monitor.notify and news:
        what = " and ".join(kind.replace("verdict", "a changed verdict") for kind in news)
        try:
            subject = f"Eigenflow: {name_of(config)} has {what}"
            notify(config.monitor.notify, subject, settled.summary)
        except EigenflowError as error:  # The study stands; the next run tries again.
            get_run_logger().warning("%s", error)
            runs.set_tag(flow_run.id, runs.UNSENT)
            return Settled(settled.review, f"{settled.summary}\n{error}", is_sent=False)
    _close(run_id)
    return settled


@step("settle", "Updating the history")
def _apply(run_id: str, config: Config) -> Settled:
    with connect(sweep=False) as store:
        study = studies.find_run(store, run_id)
        found = history.review_of(store, study)
        history.log_history(store, study, found.metrics)
        notes = found.notes | _promote(store, run_id, found)
        history.mark(store, config, study, found.register)
        if study.data.tags[history.DRIFT] == "alarm":
            history.describe(store, study, f"{notes['drift']} {how_to_accept(name_of(config))}")
        url = store.run_url(study)
    create_markdown_artifact(_page(notes.values(), url), "review", as_text(notes["drift"]))
    return Settled(found, "\n".join([study.data.tags[tags.HEADLINE], *notes.values(), url]))


@step("close")
def _close(run_id: str) -> None:
    with connect(sweep=False) as store:
        history.mark_settled(store, run_id)


def _promote(store: Store, run_id: str, found: Review) -> dict[str, str]:
    if not found.register:
        if reason := found.notes.get("champion"):
            history.note_champion(store, run_id, reason)
        return {}
    version = registry.register(store, found.register, recommended_uri(store, run_id))
    reason = found.notes["champion"].replace(f"--to {_VERSION}", f"--to {version.version}")
    reason = registry.apply_decision(store, version, found.promote, reason, found.against)
    history.note_champion(store, run_id, reason)
    return {"champion": reason}


def _page(lines: Iterable[str], url: str) -> str:
    return "\n\n".join([*map(as_text, lines), f"[Open the study in MLflow]({url})"])


def _saving(result: Result) -> str | None:
    """The answer under the goal `compress`."""
    if result.config.goal != "compress":
        return None
    if result.comparison:
        return "shown" if result.comparison.compression.shown else "not shown"
    return "shown" if result.neighbours and result.neighbours.saves else "not shown"


def _point(result: Result) -> Point:
    comparison = result.comparison
    gain = comparison.models[comparison.recommended[0]].gain if comparison else None
    return Point(
        time=datetime.now(UTC),
        run_id="this run",  # It gets its id once the report is drawn and recorded.
        components=result.components,
        gain=gain.mean if gain else None,
        interval=gain.interval if gain else None,
        verdict=comparison.verdict if comparison else None,
    )
