"""Schedules as Prefect deployments: create, list, pause, trigger and remove them."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import UUID

from prefect import Flow, State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyOptions
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import SCHEDULE_TYPES
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Pending

from eigenflow import __version__
from eigenflow.config import Config
from eigenflow.errors import InputError, suggest
from eigenflow.runtime.claims import claim
from eigenflow.schedules import credentials
from eigenflow.schedules.notifications import report_failures
from eigenflow.schedules.timetable import in_words
from eigenflow.servers.paging import every
from eigenflow.servers.prefect_runs import close_abandoned, prefect_claims
from eigenflow.servers.worker import UNDER_WAY
from eigenflow.tracking.markdown import as_text

FLOW = "eigenflow-scheduled-study"
_ENDED = ["COMPLETED", "FAILED", "CRASHED"]


@dataclass(frozen=True)
class Schedule:
    """One line of `eigenflow schedules list`."""

    name: str
    when: str
    pool: str | None
    paused: bool
    next_run: datetime | None
    last_run: datetime | None
    last_state: str | None
    last_message: str | None


def name_of(config: Config) -> str:
    """What the study's schedule is called, if it can have one."""
    from eigenflow.sources.addresses import address, default_name

    if config.matrix:
        raise InputError("A matrix cannot be scheduled. Schedule each of its studies by itself.")
    name = default_name(address(config)) if config.name is None else config.name
    if not re.fullmatch(r"[^/%&<>]{1,200}", name) or not name.strip():
        raise InputError(
            f"Prefect cannot name a schedule {name!r}: it takes 1 to 200 characters, and none of "
            "/ % & < >. Choose another with --name."
        )
    return name


def deploy(
    flow: Flow[..., Any], name: str, config: Config, pool: str, when: SCHEDULE_TYPES | None = None
) -> UUID:
    """Create or replace a deployment. Workers import the flow from their own Eigenflow."""
    credentials.deposit(name, config)
    with get_client(sync_client=True) as client:
        return client.create_deployment(
            client.create_flow(flow),
            name,
            version=__version__,
            description=as_text(config.description) if config.description else flow.description,
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            work_pool_name=pool,
            schedules=[DeploymentScheduleCreate(schedule=when)] if when else [],
            paused=False,
            parameters={"config": config.model_dump(mode="json", exclude_defaults=True)},
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            enforce_parameter_schema=True,
            concurrency_limit=1,
            concurrency_options=ConcurrencyOptions(collision_strategy="CANCEL_NEW"),
            pull_steps=[],
        )


def schedule(flow: Flow[..., Any], config: Config, when: SCHEDULE_TYPES, pool: str) -> bool:
    """Schedule the study under its name, and say whether that replaced another schedule."""
    name = name_of(config)
    with get_client(sync_client=True) as client:
        replaces = name in _deployments(client)
    report_failures(deploy(flow, name, config, pool, when), config.monitor)
    return replaces


def schedules() -> list[Schedule]:
    with get_client(sync_client=True) as client:
        return [_describe(client, found) for _, found in sorted(_deployments(client).items())]


def set_paused(name: str, paused: bool) -> None:
    with _opened(name) as (client, deployment):
        (client.pause_deployment if paused else client.resume_deployment)(deployment.id)


def remove(name: str) -> None:
    """Delete the schedule and its credentials. Its studies stay in MLflow."""
    with _opened(name) as (client, deployment):
        client.delete_resource_owned_automations(f"prefect.deployment.{deployment.id}")
        client.delete_deployment(deployment.id)
    credentials.forget(name)


def trigger(name: str) -> FlowRun:
    """Ask for one run now. If one is under way, that one is returned."""
    with _opened(name) as (client, deployment):
        under_way = _runs(client, deployment.id, UNDER_WAY, FlowRunSort.START_TIME_DESC, limit=1)
        return under_way[0] if under_way else client.create_flow_run_from_deployment(deployment.id)


def run_here(flow: Flow[..., Any], run: FlowRun) -> None:
    """Do a worker's job for one run, in this process."""
    with get_client(sync_client=True) as client, claim(prefect_claims(), str(run.id)):
        if client.set_flow_run_state(run.id, Pending()).status.value == "ACCEPT":
            run_flow(flow, client.read_flow_run(run.id), return_type="state")


def final_state(flow_run_id: UUID, seconds: float = float("inf")) -> State[Any] | None:
    """Wait for a flow run to end; `None` if the time runs out first."""
    deadline = time.monotonic() + seconds
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            if (state := client.read_flow_run(flow_run_id).state) and state.is_final():
                return state
            time.sleep(0.5)
    return None


def ended_since(moment: datetime, pool: str) -> list[tuple[str, FlowRun]]:
    """The runs on a pool that have ended after `moment`, oldest first, with their schedules."""
    with get_client(sync_client=True) as client:
        names = {d.id: name for name, d in _deployments(client).items() if d.work_pool_name == pool}
        runs = every(
            client.read_flow_runs,
            flow_filter=FlowFilter(name={"any_": [FLOW]}),
            flow_run_filter=FlowRunFilter(
                state={"type": {"any_": _ENDED}}, end_time={"after_": moment}
            ),
            sort=FlowRunSort.END_TIME_DESC,
        )
    return [(names[run.deployment_id], run) for run in runs[::-1] if run.deployment_id in names]


def has_worker(pool: str) -> bool:
    """Whether a worker is online in this pool, which must exist."""
    with get_client(sync_client=True) as client:
        try:
            paused = client.read_work_pool(pool).is_paused
        except ObjectNotFound:
            names = [known.name for known in every(client.read_work_pools)]
            hint = suggest(pool, names) if names else "Start a worker, which creates its pool."
            raise InputError(f"The Prefect server has no work pool {pool!r}. {hint}") from None
        workers = client.read_workers_for_work_pool(pool)
    return not paused and any(worker.status.value == "ONLINE" for worker in workers)


def cover_missed(deployment_id: UUID) -> None:
    """Cancel the overdue runs, for which the one that is starting stands in."""
    with get_client(sync_client=True) as client:
        close_abandoned(client)
        for run in _runs(client, deployment_id, ["SCHEDULED"], FlowRunSort.EXPECTED_START_TIME_ASC):
            if run.expected_start_time and run.expected_start_time <= datetime.now(UTC):
                why = "Missed; one catch-up run stands in for all."
                client.set_flow_run_state(run.id, Cancelled(message=why))


@contextmanager
def _opened(name: str) -> Iterator[tuple[SyncPrefectClient, DeploymentResponse]]:
    with get_client(sync_client=True) as client:
        known = _deployments(client)
        if name not in known:
            hint = suggest(name, known) if known else "Create one with `eigenflow schedule`."
            raise InputError(f"There is no schedule {name!r}. {hint}")
        yield client, known[name]


def _deployments(client: SyncPrefectClient) -> dict[str, DeploymentResponse]:
    ours = FlowFilter(name={"any_": [FLOW]})
    found = every(client.read_deployments, flow_filter=ours)
    return {deployment.name: deployment for deployment in found}


def _runs(
    client: SyncPrefectClient,
    deployment_id: UUID,
    states: list[str],
    sort: FlowRunSort,
    limit: int | None = None,
) -> list[FlowRun]:
    read = partial(
        client.read_flow_runs,
        deployment_filter=DeploymentFilter(id={"any_": [deployment_id]}),
        flow_run_filter=FlowRunFilter(state={"type": {"any_": states}}),
        sort=sort,
    )
    return read(limit=limit) if limit else every(read)


def _describe(client: SyncPrefectClient, deployment: DeploymentResponse) -> Schedule:
    coming = _runs(client, deployment.id, ["SCHEDULED"], FlowRunSort.EXPECTED_START_TIME_ASC, 1)
    begun = _runs(client, deployment.id, UNDER_WAY + _ENDED, FlowRunSort.START_TIME_DESC, 1)
    state = begun[0].state if begun else None
    return Schedule(
        name=deployment.name,
        when=", ".join(in_words(entry.schedule) for entry in deployment.schedules),
        pool=deployment.work_pool_name,
        paused=deployment.paused or not any(entry.active for entry in deployment.schedules),
        next_run=coming[0].expected_start_time if coming else None,
        last_run=state.timestamp if state else None,
        last_state=state.name if state else None,
        last_message=state.message if state else None,
    )
