"""Draw the report, write the study to MLflow, and link the flow run to it."""

from contextlib import suppress
from dataclasses import replace

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from eigenflow.config import Config
from eigenflow.errors import TransientError
from eigenflow.report.page import Report, render
from eigenflow.runtime.redaction import redact
from eigenflow.study.result import Result
from eigenflow.tasks.policy import step
from eigenflow.tracking.markdown import as_table, as_text
from eigenflow.tracking.registry import register, uri_of
from eigenflow.tracking.store import connect
from eigenflow.tracking.writer import Origin, write_study

draw = step("report", "Drawing the report")(render)


def require_store(config: Config) -> None:
    """Refuse a store that can never take this study. One that is down may be back in time."""
    with suppress(TransientError), connect(sweep=False) as store:
        store.experiment_id(config.experiment)


@step("record", "Recording in MLflow")
def record(
    result: Result,
    report: Report,
    tags: dict[str, str] | None = None,
    files: dict[str, bytes] | None = None,
) -> Result:
    """The result with its `tracked` set. `tags` and `files` are added to the parent run."""
    origin = Origin(
        flow_run_id=str(flow_run.id),
        flow_run_url=flow_run.ui_url and redact(flow_run.ui_url),
        start_time=int(flow_run.scheduled_start_time.timestamp() * 1000),
        tags=tags or {},
        files=files or {},
    )
    with connect(sweep=False) as store:  # A sweep would take our last attempt for abandoned.
        tracked = write_study(store, result, report, origin)
        comparison = result.comparison
        if (name := result.config.register_as) and comparison and comparison.worth_shipping:
            model, arm = comparison.recommended
            version = register(store, name, tracked.model_uris[model][arm])
            tracked = replace(tracked, registered=uri_of(version))
    get_run_logger().info("Recorded as %s", tracked.url)
    create_markdown_artifact(_summary(result, tracked.url), "verdict", as_text(result.headline))
    return replace(result, tracked=tracked)


def _summary(result: Result, url: str) -> str:
    lines = [f"**{as_text(result.headline)}**", ""]
    for table in result.tables():
        lines += [as_table(table.reset_index().astype(str).map(as_text)), ""]
    if found := result.comparison or result.neighbours:
        lines += [as_text(found.advice), ""]
    if result.test:
        lines += [as_text(result.test.headline), ""]
    return "\n".join([*lines, f"[Open the study in MLflow]({url})"])
