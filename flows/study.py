"""The main flow: does PCA help?"""

from prefect.runtime import flow_run

from eigenflow.config import Config
from eigenflow.runtime.redaction import redact
from eigenflow.study.checks import check_storable
from eigenflow.study.result import Result
from eigenflow.study.sequence import examine
from eigenflow.tasks.ingest import ingest
from eigenflow.tasks.policy import flow
from eigenflow.tasks.record import draw, record, require_store
from eigenflow.tasks.study import TASKS


def _run_name() -> str:
    config = flow_run.parameters["config"]
    return str(config.name or redact(str(config.data)).rpartition("/")[2])


@flow(name="eigenflow-study", flow_run_name=_run_name)
def study(config: Config) -> Result:
    """Compare each model with and without PCA on one table, and record the answer in MLflow."""
    check_storable(config)
    require_store(config)
    result = examine(ingest(config), config, TASKS)
    return record(result, draw(result))
