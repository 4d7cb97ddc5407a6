"""The flow behind a schedule: the study, unless nothing has changed, and what has changed."""

from dataclasses import replace
from typing import Any

from prefect import State
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from eigenflow.config import Config
from eigenflow.errors import EigenflowError
from eigenflow.runtime.claims import claim
from eigenflow.runtime.redaction import redact
from eigenflow.schedules import form, runs
from eigenflow.schedules.deployments import FLOW, admit, name_of, settings_of
from eigenflow.schedules.turns import turn
from eigenflow.servers.prefect_runs import prefect_claims
from eigenflow.servers.signals import report_failure
from eigenflow.study.sequence import examine
from eigenflow.tasks import monitor
from eigenflow.tasks.ingest import ingest
from eigenflow.tasks.policy import flow
from eigenflow.tasks.record import draw, record
from eigenflow.tasks.study import TASKS
from eigenflow.tracking.history import SIDE_STUDY_OF

_SIDE_FAILED = "SideFailed"
"""Under a name of its own, it sets off none of the schedule's notifications."""


def _report(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    if state.name != _SIDE_FAILED:
        report_failure(flow_run)


# Prefect's own validation would log typed credentials, and end the run before they are masked.
@flow(name=FLOW, validate_parameters=False, on_failure=[_report], on_crashed=[_report])
def scheduled_study(config: Config) -> State[Any]:
    """Repeat a study, measure drift against the reference, and challenge the champion.

    A run with other settings is a side study, which leaves the schedule as it is.
    """
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run) and run.deployment_id):
        return Failed(message="Only a schedule runs this flow. See `eigenflow schedule`.")
    with claim(prefect_claims(), str(run.id)):
        name, is_side = admit(scheduled_study, run)
        try:
            with turn(run.id, run.deployment_id, stands_in=not is_side):
                config = form.config_of(name, run.parameters)
                name_of(config)  # Refuses a matrix.
                if is_side:
                    return _side_study(config, settings_of(name))
                return _repeat(config.model_copy(update={"name": name}))
        except EigenflowError as error:
            return Failed(name=_SIDE_FAILED if is_side else "Failed", message=redact(str(error)))


def _repeat(config: Config) -> State[Any]:
    past = monitor.look_back(config)
    for run_id in past.unsettled:
        if not monitor.settle(run_id, config).is_sent:
            break  # Each of the others would wait for the same broken block.
    table = ingest(config)
    key = monitor.repeat_key(table, config)
    if message := monitor.unchanged(key, config, past):
        runs.set_tag(flow_run.id, runs.ALARM, past.alarm)
        return Completed(name="Unchanged", message=message)

    changes = monitor.measure_changes(table, config, past)
    result = examine(table, config, TASKS)
    result = replace(result, config=monitor.follow(config))
    added = monitor.review(result, config, key, past, changes, monitor.challenge(result, past))
    tracked = record(result, draw(result, added.history), added.tags, added.files).tracked
    assert tracked
    settled = monitor.settle(tracked.run_id, config)
    runs.set_tag(flow_run.id, runs.ALARM, alarm := settled.review.drift == "alarm")
    return Completed(name="Drifted" if alarm else "Completed", message=settled.summary)


def _side_study(config: Config, scheduled: Config) -> State[Any]:
    result = examine(ingest(config), config, TASKS)
    update = {"experiment": monitor.follow(scheduled).experiment}
    update = update if config.experiment == scheduled.experiment else {}
    # The form comes filled in with the schedule's model, which is not this study's to add to.
    update |= {"register_as": None} if config.register_as == scheduled.register_as else {}
    result = replace(result, config=config.model_copy(update=update))
    tracked = record(result, draw(result), {SIDE_STUDY_OF: str(scheduled.name)}).tracked
    assert tracked
    note = "A side study: the schedule's history, reference and champion are as they were."
    return Completed(name="SideStudy", message=f"{result.headline}\n{note}\n{tracked.url}")
