"""Events of our own, which a schedule's automations listen for.

Prefect's events of a run's states will not do alone: the server holds one back for 15 minutes if
it has not seen the one before, as after a restart or in a schedule's first minutes.
"""

import time
from datetime import timedelta
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.events import emit_event
from prefect.events.filters import EventFilter

ALIVE, ENDED, FAILED = (f"eigenflow.flow-run.{name}" for name in ("alive", "ended", "failed"))
MESSAGE = "prefect.state-message"
"""A label that automations match on, which they do only where an event has it."""
_DELIVERY_SECONDS = 30


def signal(event: str, flow_run_id: UUID, deployment_id: UUID) -> None:
    deployment = {
        "prefect.resource.id": f"prefect.deployment.{deployment_id}",
        "prefect.resource.role": "deployment",
    }
    run = {"prefect.resource.id": f"prefect.flow-run.{flow_run_id}", MESSAGE: ""}
    emit_event(event, run, related=[deployment])


def report_failure(run: FlowRun) -> None:
    """Have a failed run notified, and wait for that: a local server may stop with this command."""
    if not run.deployment_id:
        return
    with get_client(sync_client=True) as client:
        related = client.read_resource_related_automations(
            f"prefect.deployment.{run.deployment_id}"
        )
        listeners = [one for one in related if FAILED in getattr(one.trigger, "expect", ())]
        if not (listeners and (state := client.read_flow_run(run.id).state)):
            return
        signal(FAILED, run.id, run.deployment_id)
        acted = EventFilter(
            occurred={"since": state.timestamp, "until": state.timestamp + timedelta(days=1)},
            event={"name": [f"prefect.automation.action.{end}" for end in ("executed", "failed")]},
            resource={"id": [f"prefect.automation.{one.id}" for one in listeners]},
        )
        deadline = time.monotonic() + _DELIVERY_SECONDS
        while not client.read_events(acted, limit=1).events and time.monotonic() < deadline:
            time.sleep(0.5)
