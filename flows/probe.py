"""The flow that a worker runs to say whether a study could be scheduled on it."""

from typing import Any

from prefect import State
from prefect.runtime import deployment
from prefect.states import Completed, Failed

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError
from eigenflow.runtime.redaction import redact
from eigenflow.schedules import credentials
from eigenflow.schedules.probing import REFUSED, check
from eigenflow.tasks.policy import flow


@flow(name="eigenflow-probe")
def probe(config: Config) -> State[Any]:
    """Check that this worker can read a study's table and reach MLflow."""
    try:
        return Completed(message=check(credentials.restore(deployment.name, config)))
    except EigenflowError as error:
        name = REFUSED if isinstance(error, InputError) else "Failed"
        return Failed(name=name, message=redact(str(error)))
