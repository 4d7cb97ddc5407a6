"""Tell people, through one of Prefect's notification blocks."""

from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.blocks.abstract import NotificationError
from prefect.blocks.core import Block
from prefect.client.schemas import StateType
from prefect.events.actions import ChangeFlowRunState, SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture

from eigenflow.config import Monitor
from eigenflow.errors import InputError, TransientError, suggest
from eigenflow.schedules.health import SILENCE
from eigenflow.servers.paging import every
from eigenflow.servers.signals import ALIVE, ENDED, FAILED, MESSAGE

_LOST = "The worker was lost: this run gave no more signs of life."
_STALLED = "A run is overdue, and no worker has taken it. `eigenflow doctor` says more."


def notifier_id(slug: str) -> UUID:
    """Of the block that `monitor.notify` names."""
    with get_client(sync_client=True) as client:
        known = {
            f"{document.block_type.slug}/{document.name}": document
            for document in every(client.read_block_documents, include_secrets=False)
            if document.block_type
            and document.block_schema
            and "notify" in document.block_schema.capabilities
        }
    if slug not in known:
        hint = suggest(slug, known) if known else "Create one under Blocks in Prefect's UI."
        raise InputError(f"monitor.notify: Prefect has no notification block {slug!r}. {hint}")
    return known[slug].id


def send(slug: str, subject: str, body: str) -> None:
    notifier_id(slug)  # Says what to do if the block is gone.
    block: Any = Block.load(slug)
    try:
        with block.raise_on_failure():
            block.notify(body, subject)
    except Exception as error:
        # The error's own text may quote the webhook's address, which is a secret.
        cause = "it was refused" if isinstance(error, NotificationError) else type(error).__name__
        raise TransientError(f"Cannot notify {slug} ({cause}).") from None


def watch(deployment_id: UUID, monitor: Monitor, grace: timedelta, is_local: bool) -> None:
    """Have the server see to what no run can do itself: one that was killed, or never starts."""
    deployment = f"prefect.deployment.{deployment_id}"
    on = partial(EventTrigger, match_related={"prefect.resource.id": deployment})
    each_run = partial(on, for_each={"prefect.resource.id"})
    rules: dict[str, tuple[EventTrigger, list[Any]]] = {}
    when_lost: list[Any] = [ChangeFlowRunState(state=StateType.CRASHED, message=_LOST)]
    if not is_local:  # A local worker closes its predecessor's runs as it starts.
        silence = each_run(
            after={ALIVE}, expect={ALIVE, ENDED, FAILED}, posture=Posture.Proactive, within=SILENCE
        )
        rules["lost-runs"] = (silence, when_lost)
    if monitor.notify and "failure" in monitor.notify_on:
        tell = partial(SendNotification, block_document_id=notifier_id(monitor.notify))
        subject, run = "Eigenflow: {{ deployment.name }}", "Flow run {{ flow_run.name }}"
        when_lost.append(tell(subject=f"{subject} crashed", body=f"{_LOST}\n{run}"))
        failure = each_run(
            expect={FAILED, *_events("Failed", "Crashed")},
            match={MESSAGE: f"!{_LOST}"},
            within=timedelta(minutes=30),  # In which a run's further events send nothing more.
        )
        state, message = "{{ flow_run.state.name | lower }}", "{{ flow_run.state.message }}"
        rules["failures"] = (
            failure,
            [tell(subject=f"{subject} {state}", body=f"{message}\n{run}")],
        )
        stall = on(
            # Without `for_each`, Prefect does not wait for `after`, and fires in any lull.
            for_each={"related:deployment:prefect.resource.id"},
            after=_events("Late"),
            expect={ALIVE, *_events("Pending", "Cancelled")},
            posture=Posture.Proactive,
            within=grace,
        )
        rules["stalls"] = (stall, [tell(subject=f"{subject} has stalled", body=_STALLED)])
    with get_client(sync_client=True) as client:
        client.delete_resource_owned_automations(deployment)
        for name, (trigger, actions) in rules.items():
            client.create_automation(
                AutomationCore(
                    name=f"eigenflow-{name}-{deployment_id}",
                    trigger=trigger,
                    actions=actions,
                    owner_resource=deployment,
                )
            )


def _events(*names: str) -> set[str]:
    return {f"prefect.flow-run.{name}" for name in names}
