"""A schedule's flow runs, and the tags that tell them apart."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort

from eigenflow.servers.paging import every

SIDE_STUDY = "side-study"
"""It has other settings than its schedule."""
ALARM = "drift-alarm"
"""It ended with a drift alarm that nobody has accepted."""
UNSENT = "notification-failed"
"""It had news that it could not send."""
ENDED = ["COMPLETED", "FAILED", "CRASHED"]


def runs_of(client: SyncPrefectClient, deployment_id: UUID, states: list[str]) -> list[FlowRun]:
    """The latest first, and no more than the server gives at once."""
    return client.read_flow_runs(**_in(deployment_id, states), sort=FlowRunSort.START_TIME_DESC)


def own(runs: list[FlowRun]) -> list[FlowRun]:
    return [run for run in runs if SIDE_STUDY not in run.tags]


def queued(client: SyncPrefectClient, deployment_id: UUID) -> list[FlowRun]:
    """The first to be due comes first."""
    order = FlowRunSort.EXPECTED_START_TIME_ASC
    return every(client.read_flow_runs, **_in(deployment_id, ["SCHEDULED"]), sort=order)


def is_due(run: FlowRun) -> bool:
    return bool(run.expected_start_time and run.expected_start_time <= datetime.now(UTC))


def set_tag(flow_run_id: UUID, tag: str, present: bool = True) -> None:
    with get_client(sync_client=True) as client:
        others = set(client.read_flow_run(flow_run_id).tags) - {tag}
        client.update_flow_run(flow_run_id, tags=[*others, tag] if present else [*others])


def _in(deployment_id: UUID, states: list[str]) -> dict[str, Any]:
    return {
        "deployment_filter": DeploymentFilter(id={"any_": [deployment_id]}),
        "flow_run_filter": FlowRunFilter(state={"type": {"any_": states}}),
    }
