"""The main flow: does PCA help?"""

from prefect.runtime import flow_run

from eigenflow.config import Config
from eigenflow.runtime.redaction import redact
from eigenflow.study.result import Result, Shipment
from eigenflow.tables.records import Table
from eigenflow.tasks.models import conclude, evaluate, train
from eigenflow.tasks.pca import manual_pca, sklearn_pca
from eigenflow.tasks.policy import flow
from eigenflow.tasks.prepare import ingest, preprocess
from eigenflow.tasks.record import draw, record


def _run_name() -> str:
    config = flow_run.parameters["config"]
    return str(config.name or redact(str(config.data)).rpartition("/")[2])


@flow(name="eigenflow-study", flow_run_name=_run_name)
def study(config: Config) -> Result:
    """Compare each model with and without PCA on one table, and record the answer in MLflow."""
    result, shipment = examine(ingest(config))
    return record(result, shipment, draw(result))


def examine(table: Table) -> tuple[Result, Shipment]:
    """The steps between reading a table and recording the answer."""
    plan, design = preprocess(table)
    spectrum = manual_pca(design)
    check = sklearn_pca(design, spectrum, plan.config.seed)
    folds = evaluate(table, plan)
    result = conclude(table, plan, design, spectrum, check, folds)
    return result, train(result, plan)
