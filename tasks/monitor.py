"""The steps that a scheduled run adds to a study."""

from dataclasses import dataclass
from datetime import UTC, datetime

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.monitoring.changes import Changes, compare_with
from eigenflow.monitoring.contest import Decision, contest
from eigenflow.monitoring.reference import DriftReference, require_watchable
from eigenflow.monitoring.review import Review
from eigenflow.report.history import History, Point
from eigenflow.schedules.deployments import name_of
from eigenflow.study.result import Result
from eigenflow.tables.records import Table
from eigenflow.tasks.notify import notify
from eigenflow.tasks.policy import step
from eigenflow.tracking import history, registry, studies, tags
from eigenflow.tracking.history import Past
from eigenflow.tracking.loading import recommended_uri
from eigenflow.tracking.markdown import as_text
from eigenflow.tracking.store import Store, connect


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


@step("look-back", "Opening MLflow")
def look_back(config: Config) -> Past:
    with connect() as store:
        return history.past_of(store, config)


@step("unchanged")
def unchanged(table: Table, config: Config, past: Past) -> str | None:
    """A message that points at the latest study, if this one would only repeat it."""
    study = past.repeated_by(history.repeat_key(table.digest, config))
    if not study:
        return None
    with connect(sweep=False) as store:
        url = store.run_url(study)
    message = (
        f"Data, config and version are unchanged since study {study.info.run_id[:8]}. "
        f"{study.data.tags[tags.HEADLINE]}"
    )
    page = f"{as_text(message)}\n\n[Open the study in MLflow]({url})"
    create_markdown_artifact(page, "verdict", as_text(message))
    return f"{message}\n{url}"


@step("drift", "Measuring drift")
def measure_changes(table: Table, config: Config, past: Past) -> Changes | None:
    """`None` if this study is the first, and so becomes the reference."""
    require_watchable(table)
    with connect(sweep=False) as store:
        reference = history.chosen_reference(store, config)
        if not reference and past.studies:
            first = past.studies[0]
            name = f"study {first.info.run_id[:8]}"
            reference = history.recall(store, first, config, "transform", name)
    return compare_with(reference, table, config.seed) if reference else None


@step("challenge", "Testing against the champion")
def challenge(result: Result) -> tuple[Decision, str | None] | None:
    """The decision, and the version that it was reached against; `None` without `register`."""
    if not (name := result.config.register_as) or not result.comparison:
        return None
    if not result.comparison.worth_shipping:
        return Decision(False, "Nothing is registered: no model clearly beats a constant."), None
    with connect(sweep=False) as store:
        if not (holder := registry.champion_of(store, name)):
            return Decision(True, "This model becomes the champion, as there was none."), None
        number = str(holder.version)
        stays = f"The champion, version {number}, stays:"
        try:
            study = studies.find_study(store, str(holder.run_id))
            champion = history.recall(
                store, study, result.config, "predict", f"version {number}", f"{name}/{number}"
            )
        except InputError as error:
            return Decision(False, f"{stays} it cannot be tested fairly. {error}"), number
    if study.data.params.get("threshold") != str(result.config.threshold):
        return Decision(False, f"{stays} it was trained for another threshold."), number
    return contest(champion, result), number


@step("review")
def review(
    result: Result,
    past: Past,
    changes: Changes | None,
    outcome: tuple[Decision, str | None] | None,
) -> Additions:
    notes = {"drift": changes.note if changes else "This study is the reference for drift."}
    before = past.latest and past.latest.data.tags.get(tags.VERDICT)
    if before and result.comparison and before != result.comparison.verdict:
        notes["verdict"] = f"The verdict has changed from {before} to {result.comparison.verdict}."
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
    points = (*map(history.point, past.studies), _point(result, found))
    return Additions(
        History(points, tuple(notes.values())),
        tags={
            history.SCHEDULE: history.schedule_id(result.config),
            history.REPEAT_KEY: history.repeat_key(result.table.digest, result.config),
            history.DRIFT: found.drift,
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
    settled = _apply(run_id)
    news = [kind for kind in settled.review.news if kind in config.monitor.notify_on]
    if config.monitor.notify and news:
        what = " and ".join(kind.replace("verdict", "a changed verdict") for kind in news)
        try:
            subject = f"Eigenflow: {name_of(config)} has {what}"
            notify(config.monitor.notify, subject, settled.summary)
        except EigenflowError as error:  # The study stands; the next run tries again.
            get_run_logger().warning("%s", error)
            return Settled(settled.review, f"{settled.summary}\n{error}")
    _close(run_id)
    return settled


@step("settle", "Updating the history")
def _apply(run_id: str) -> Settled:
    with connect(sweep=False) as store:
        study = studies.find_run(store, run_id)
        found = Review.from_bytes(studies.read_file(store, study, history.REVIEW))
        history.log_history(store, study, found.metrics)
        notes = found.notes | _promote(store, run_id, found)
        url = store.run_url(study)
    page = "\n\n".join([*map(as_text, notes.values()), f"[Open the study in MLflow]({url})"])
    create_markdown_artifact(page, "review", as_text(notes["drift"]))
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
    reason = found.notes["champion"]
    reason = registry.apply_decision(store, version, found.promote, reason, found.against)
    history.note_champion(store, run_id, reason)
    return {"champion": reason}


def _point(result: Result, found: Review) -> Point:
    comparison = result.comparison
    gain = comparison.models[comparison.recommended[0]].gain if comparison else None
    return Point(
        time=datetime.now(UTC),
        run_id="this run",  # It gets its id once the report is drawn and recorded.
        components=result.components,
        gain=gain.mean if gain else None,
        interval=gain.interval if gain else None,
        verdict=comparison.verdict if comparison else None,
        drift_angle=found.metrics.get("drift_angle"),
        drift_alarm=found.drift == "alarm",
    )
