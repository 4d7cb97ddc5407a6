"""Send a study to MLflow, so that doing it again after a failure adds nothing twice.

Nothing in MLflow is idempotent by itself. So each run and model is looked up before it is created,
all metric points of a run carry its start time, and `FINISHED` is set last: on a child when it is
whole, and on the parent when all children are.
"""

import json
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModelOutput,
    Metric,
    Param,
    Run,
    RunTag,
)
from mlflow.models import Model
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import ArmName
from eigenflow.errors import InputError
from eigenflow.report.page import Report
from eigenflow.runtime.claims import claim
from eigenflow.runtime.home import folder, replacing
from eigenflow.shipping import packaging
from eigenflow.study.result import Result, Tracked
from eigenflow.tables.records import Table
from eigenflow.tracking import contents, tags, training_rows
from eigenflow.tracking.contents import RunContents
from eigenflow.tracking.markdown import flow_run_link
from eigenflow.tracking.naming import new_label
from eigenflow.tracking.recall import stored_settings
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import STUDIES, holding

_MAX_TEXT = 5000  # MLflow cuts params at 6,000 characters and refuses tags past 8,000.


@dataclass(frozen=True)
class Origin:
    """The flow run behind a study, and more tags and files for its parent run."""

    flow_run_id: str
    flow_run_url: str | None
    start_time: int
    """In milliseconds."""
    tags: dict[str, str]
    files: dict[str, bytes]


def write_study(store: Store, result: Result, report: Report, origin: Origin) -> Tracked:
    with claim(store.claims, origin.flow_run_id):
        experiment = store.experiment_name(result.config.experiment)
        writer = _Writer(store, result.table, store.experiment_id(experiment), origin)
        label = writer.label(result)
        study = contents.of_study(result, report, experiment, label)
        study.tags.update(origin.tags)
        study.files.update(origin.files)
        parent = writer.run(study, label)
        pca_uri = writer.model(parent, "pca", result.pipelines.pca)
        uris: dict[str, dict[ArmName, str]] = {}
        if comparison := result.comparison:
            for name, model in comparison.models.items():
                uris[name] = {}
                for arm in model.arms:
                    held = contents.of_arm(result, comparison, name, arm, label)
                    child = writer.run(held, label, parent)
                    if arm in model.shipped:
                        pipeline = result.pipelines.get(name, arm)
                        uris[name][arm] = writer.model(child, f"{name}-{arm}", pipeline)
                    store.client.set_terminated(child.info.run_id)
        run_id = parent.info.run_id
        with replacing(page := folder("reports") / f"{run_id}.html") as draft:
            draft.write_text(report.html, encoding="utf-8")
        if comparison and (rows := result.pipelines.training_rows):
            training_rows.keep(run_id, rows)
        store.client.set_terminated(run_id)
    return Tracked(
        run_id, origin.flow_run_id, store.address, store.run_url(parent), page, uris, pca_uri
    )


class _Writer:
    def __init__(self, store: Store, table: Table, experiment_id: str, origin: Origin) -> None:
        self.store, self.table, self.experiment_id, self.origin = (
            store,
            table,
            experiment_id,
            origin,
        )
        earlier = store.runs_of_flow(origin.flow_run_id, [experiment_id])
        self.earlier = {run.data.tags.get(tags.PART): run for run in earlier}

    def label(self, result: Result) -> str:
        """The study's name, with what sets it apart from those of that name in the experiment."""
        name = result.table.name
        if study := self.earlier.get("study"):
            return str(study.data.tags.get(tags.LABEL, name))
        condition = f"{STUDIES} AND {holding(f'tags.`{tags.NAME}`', name)}"
        found = self.store.runs(
            f"{condition} AND attributes.status = 'FINISHED'", [self.experiment_id]
        )
        namesakes = [run for run in found if run.data.tags[tags.NAME] == name]
        first = None
        if namesakes:
            # Its files may be out of reach, and no study is lost for the sake of its label.
            with suppress(InputError, OSError):
                first = stored_settings(self.store, namesakes[-1])
        taken = {run.data.tags.get(tags.LABEL, name) for run in namesakes}
        return new_label(name, result.config, result.settings(), first, taken)

    def run(self, held: RunContents, label: str, parent: Run | None = None) -> Run:
        client = self.store.client
        run = self.earlier.get(held.part) or self._create(held, label, parent)
        if run.info.status == "FINISHED":
            return run
        run_id, moment = run.info.run_id, run.info.start_time
        labels = held.tags | {"mlflow.note.content": self._description(held)}
        client.log_batch(
            run_id,
            [Metric(key, float(value), moment, step) for key, value, step in held.metrics],
            [Param(key, _text(value)) for key, value in held.params.items()],
            [RunTag(key, _text(value)) for key, value in labels.items()],
            synchronous=True,
        )
        client.log_inputs(run_id, [self._dataset()])
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in held.files.items():
                path = Path(scratch, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            client.log_artifacts(run_id, scratch)
        return run

    def model(self, run: Run, name: str, pipeline: Pipeline) -> str:
        client, run_id = self.store.client, run.info.run_id
        name = re.sub("""[/:.%"']""", "_", name)  # MLflow refuses these.
        found = self.store.models_of(run) if run in self.earlier.values() else []
        logged = found[0] if found else client.create_logged_model(self.experiment_id, name, run_id)
        if logged.status != "READY":
            model = Model(
                logged.artifact_location,
                run_id,
                model_uuid=logged.model_id,
                model_id=logged.model_id,
            )
            with tempfile.TemporaryDirectory() as scratch:
                packaging.save(pipeline, self.table, model, Path(scratch, "model"))
                client.log_model_artifacts(logged.model_id, f"{scratch}/model")
            outputs = client.get_run(run_id).outputs if found else None
            if not (outputs and outputs.model_outputs):
                client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
            client.finalize_logged_model(logged.model_id, "READY")
        return f"models:/{logged.model_id}"

    def _description(self, held: RunContents) -> str:
        link = flow_run_link(self.origin.flow_run_url)
        return held.description[: _MAX_TEXT - len(link)] + link

    def _create(self, held: RunContents, label: str, parent: Run | None) -> Run:
        name = held.name[-250:]
        above = parent.info.run_id if parent else self.store.enclosing_run(self.experiment_id)
        labels = {
            tags.FORMAT: str(tags.FORMAT_VERSION),
            tags.KIND: held.tags[tags.KIND],
            tags.PART: held.part,
            tags.LABEL: _text(label),
            tags.RUN_NAME: None if parent else name,
            tags.FLOW_RUN: self.origin.flow_run_id,
            tags.FLOW_RUN_URL: self.origin.flow_run_url,
            "mlflow.user": self.store.author,
            "mlflow.source.name": "eigenflow",
            "mlflow.parentRunId": above,
        }
        return self.store.client.create_run(
            self.experiment_id,
            start_time=None if parent else self.origin.start_time,
            tags={key: value for key, value in labels.items() if value},
            run_name=name,
        )

    def _dataset(self) -> DatasetInput:
        """With our digest of the whole content: MLflow's own reads only the first 10,000 rows."""
        source = self.table.address
        kind, key = (
            ("http", "url") if source.startswith(("http://", "https://")) else ("local", "uri")
        )
        profile = {"num_rows": self.table.total_rows, "num_columns": len(self.table.schema.columns)}
        dataset = Dataset(
            name=self.table.name[:250],
            digest=self.table.digest[:32],
            source_type=kind,
            source=json.dumps({key: source}),
            profile=json.dumps(profile),
        )
        return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _text(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return text[:_MAX_TEXT]
