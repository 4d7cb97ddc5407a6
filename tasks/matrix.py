"""Before and after the studies of a matrix."""

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from eigenflow.config import Config
from eigenflow.runtime.redaction import redact
from eigenflow.study.matrix import Cell, Summary, expand, matrix_name
from eigenflow.tasks.policy import step
from eigenflow.tracking.store import connect
from eigenflow.tracking.summaries import as_markdown, write_summary


@step("expand", "Opening MLflow")
def plan_cells(config: Config) -> list[Config]:
    """The studies to run. A store that cannot take them fails once here, not once in each."""
    with connect() as store:
        store.experiment_id(config.experiment)
    return expand(config)


@step("summarise", "Summarising the matrix")
def summarise(config: Config, cells: list[Cell]) -> Summary:
    summary = Summary(matrix_name(config), tuple(cells))
    url = flow_run.ui_url and redact(flow_run.ui_url)
    with connect(sweep=False) as store:
        summary = write_summary(store, summary, config, str(flow_run.id), url)
    page = f"{as_markdown(summary)}\n\n[Open the summary in MLflow]({summary.url})"
    create_markdown_artifact(page, "matrix", summary.headline)
    return summary
