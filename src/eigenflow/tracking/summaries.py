"""A matrix's summary, as a run of its own beside the studies."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import yaml

from eigenflow.config import Config
from eigenflow.runtime.claims import claim
from eigenflow.shipping.spreadsheet import escape_formulas
from eigenflow.study.matrix import Summary
from eigenflow.tracking import tags
from eigenflow.tracking.markdown import as_table, as_text, flow_run_link
from eigenflow.tracking.store import Store

MATRIX = "eigenflow.matrix"
"""On each study of a matrix, and on its summary: the summary's run id."""

_MAX_DESCRIPTION = 7500  # MLflow refuses a tag past 8,000 characters.


def write_summary(
    store: Store, summary: Summary, config: Config, flow_run_id: str, flow_run_url: str | None
) -> Summary:
    """The summary with its run's id and address. Writing it again adds no second run."""
    experiment = store.experiment_name(config.experiment)
    client, experiment_id = store.client, store.experiment_id(experiment)
    settings = config.to_dict() | {"experiment": experiment}
    labels = {
        tags.FORMAT: str(tags.FORMAT_VERSION),
        tags.KIND: "matrix",
        tags.NAME: summary.name,
        tags.HEADLINE: summary.headline,
        tags.COMPLETE: "false" if summary.failed else "true",
        tags.FLOW_RUN: flow_run_id,
        tags.FLOW_RUN_URL: flow_run_url,
        "mlflow.user": store.author,
        "mlflow.source.name": "eigenflow",
        "mlflow.parentRunId": store.enclosing_run(experiment_id),
        "mlflow.note.content": _shortened(as_markdown(summary)) + flow_run_link(flow_run_url),
    }
    with claim(store.claims, flow_run_id):
        earlier = store.runs_of_flow(flow_run_id, [experiment_id])
        run = next(iter(earlier), None) or client.create_run(
            experiment_id,
            tags={key: value for key, value in labels.items() if value},
            run_name=f"{summary.name}, matrix of {summary.headline}"[-250:],
        )
        run_id = run.info.run_id
        summary = replace(summary, run_id=run_id, url=store.run_url(run))
        files = {
            "summary.csv": escape_formulas(summary.to_frame()).to_csv(index=False),
            "summary.json": json.dumps({"format": tags.FORMAT_VERSION} | summary.to_dict()),
            "config.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
        }
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in files.items():
                Path(scratch, name).write_text(content, encoding="utf-8")
            client.log_artifacts(run_id, scratch)
        for member in (run_id, *(str(cell.study.run_id) for cell in summary.cells if cell.study)):
            client.set_tag(member, MATRIX, run_id)
        client.set_terminated(run_id)
    return summary


def as_markdown(summary: Summary) -> str:
    """The overview, with a link to each study, and why any failed."""
    table = summary.overview().map(as_text)
    if "run" in table:
        urls = {str(c.study.run_id)[:8]: c.study.url for c in summary.cells if c.study}
        table["run"] = [run and f"[{run}]({urls[run]})" for run in table["run"]]
    table = table.add_suffix("&emsp;") + "&emsp;"  # MLflow's tables have no padding.
    lines = [f"**{summary.headline}**", "", as_table(table), ""]
    lines += [f"- {as_text(f'{cell.name}: {cell.error}')}" for cell in summary.failed]
    return "\n".join(lines)


def _shortened(markdown: str) -> str:
    if len(markdown) <= _MAX_DESCRIPTION:
        return markdown
    return markdown[:_MAX_DESCRIPTION].rpartition("\n")[0] + "\n\nThe rest is in summary.csv."
