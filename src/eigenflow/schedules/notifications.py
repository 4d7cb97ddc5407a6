"""Tell people, through one of Prefect's notification blocks."""

from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.blocks.abstract import NotificationError
from prefect.blocks.core import Block
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.events.schemas.events import ResourceSpecification

from eigenflow.config import Monitor
from eigenflow.errors import InputError, TransientError, suggest
from eigenflow.servers.paging import every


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


def report_failures(deployment_id: UUID, monitor: Monitor) -> None:
    """Have the server tell of failed runs: one that was killed cannot do so itself."""
    deployment = f"prefect.deployment.{deployment_id}"
    with get_client(sync_client=True) as client:
        client.delete_resource_owned_automations(deployment)
        if not monitor.notify or "failure" not in monitor.notify_on:
            return
        trigger = EventTrigger(
            expect={"prefect.flow-run.Failed", "prefect.flow-run.Crashed"},
            match_related=ResourceSpecification({"prefect.resource.id": deployment}),
            for_each={"prefect.resource.id"},
        )
        action = SendNotification(
            block_document_id=notifier_id(monitor.notify),
            subject="Eigenflow: {{ deployment.name }} {{ flow_run.state.name | lower }}",
            body="{{ flow_run.state.message }}\nFlow run {{ flow_run.name }}",
        )
        client.create_automation(
            AutomationCore(
                name=f"eigenflow-failures-{deployment_id}",
                trigger=trigger,
                actions=[action],
                owner_resource=deployment,
            )
        )
