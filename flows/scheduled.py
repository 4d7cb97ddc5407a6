"""The flow behind a schedule: the study, unless nothing has changed, and what has changed."""

from typing import Any

from prefect import State
from prefect.runtime import deployment, flow_run
from prefect.states import Completed, Failed

from eigenflow.config import Config
from eigenflow.errors import EigenflowError
from eigenflow.runtime.claims import claim
from eigenflow.runtime.redaction import redact
from eigenflow.schedules import credentials
from eigenflow.schedules.deployments import FLOW, cover_missed, name_of
from eigenflow.servers.prefect_runs import prefect_claims
from eigenflow.study.sequence import examine
from eigenflow.tasks.ingest import ingest
from eigenflow.tasks.monitor import challenge, look_back, measure_changes, review, settle, unchanged
from eigenflow.tasks.policy import flow
from eigenflow.tasks.record import draw, record
from eigenflow.tasks.study import TASKS


@flow(name=FLOW)
def scheduled_study(config: Config) -> State[Any]:
    """Repeat a study, measure drift against the reference, and challenge the champion."""
    with claim(prefect_claims(), str(flow_run.id)):
        if deployment.id:
            cover_missed(deployment.id)
        try:
            name_of(config)  # Prefect's form lets a run have any config.
            return _repeat(credentials.restore(str(deployment.name), config))
        except EigenflowError as error:
            return Failed(message=redact(str(error)))


def _repeat(config: Config) -> State[Any]:
    past = look_back(config)
    for run_id in past.unsettled:
        settle(run_id, config)
    table = ingest(config)
    if message := unchanged(table, config, past):
        return Completed(name="Unchanged", message=message)

    changes = measure_changes(table, config, past)
    result = examine(table, config, TASKS)
    added = review(result, past, changes, challenge(result))
    tracked = record(result, draw(result, added.history), added.tags, added.files).tracked
    assert tracked
    settled = settle(tracked.run_id, config)
    name = "Drifted" if settled.review.drift == "alarm" else "Completed"
    return Completed(name=name, message=settled.summary)
