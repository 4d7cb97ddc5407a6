"""Many studies, one summary."""

from prefect.runtime import flow_run
from prefect.utilities.annotations import opaque

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.flows.study import study
from eigenflow.runtime.progress import announce
from eigenflow.runtime.redaction import redact
from eigenflow.study.matrix import Cell, Summary, matrix_name
from eigenflow.study.outcome import Outcome
from eigenflow.tasks.matrix import plan_cells, summarise
from eigenflow.tasks.policy import flow


def _run_name() -> str:
    return matrix_name(flow_run.parameters["config"])


@flow(name="eigenflow-matrix", flow_run_name=_run_name)
def matrix(config: Config) -> Summary:
    """Run one study per table, scaler and model as a subflow. One that fails stops no other."""
    configs, cells = plan_cells(config), []
    for number, one in enumerate(configs, start=1):
        announce(f"Study {number} of {len(configs)}: {one.name}")
        cells.append(_cell(one))
    return summarise(config, opaque(cells))  # type: ignore[call-overload]


def _cell(config: Config) -> Cell:
    name, data = str(config.name), redact(str(config.data))
    try:
        result = study(config)
    except Exception as error:
        message = str(error) if isinstance(error, EigenflowError) else repr(error)
        return Cell(name, data, config.scaler, None, redact(message), isinstance(error, InputError))
    return Cell(name, data, config.scaler, Outcome.of(result))
