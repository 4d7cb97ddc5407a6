"""Schedules as Prefect deployments: create, list, pause, trigger and remove them."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import SCHEDULE_TYPES
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.states import Pending

from eigenflow import __version__
from eigenflow.config import Config
from eigenflow.errors import InputError, suggest
from eigenflow.runtime.claims import claim
from eigenflow.schedules import credentials, form, health, runs, turns
from eigenflow.schedules.notifications import watch
from eigenflow.schedules.timetable import grace, in_words
from eigenflow.servers.paging import every
from eigenflow.servers.prefect_runs import prefect_claims
from eigenflow.servers.worker import POOL, UNDER_WAY, is_working
from eigenflow.tracking.markdown import as_text

FLOW = "eigenflow-scheduled-study"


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
    alarm: bool
    """Whether a drift alarm stands."""
    problem: str | None
    """Why it has stopped producing studies, if it has."""
    unsent: bool
    """Whether a notification waits to be sent."""

    @property
    def warnings(self) -> Iterator[str]:
        if self.alarm:
            yield f"{self.name} has a drift alarm. {how_to_accept(self.name)}"
        if self.unsent:
            yield f"{self.name} could not send a notification. Check the block in monitor.notify."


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
            enforce_parameter_schema=True,
            **_settings(flow, config),
            pull_steps=[],
        )


def schedule(flow: Flow[..., Any], config: Config, when: SCHEDULE_TYPES, pool: str) -> bool:
    """Schedule the study under its name, and say whether that replaced another schedule."""
    name = name_of(config)
    with get_client(sync_client=True) as client:
        replaces = name in _deployments(client)
        deployment = client.read_deployment(deploy(flow, name, config, pool, when))
        _watch(client, deployment, config)
        missed = turns.due(client, deployment.id)
        stale = [r for r in missed if not form.is_same(name, r.parameters, deployment.parameters)]
        turns.cancel(client, stale, "The schedule has other settings now.")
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
    """Ask for one run now. If one of the schedule's own is under way, that one is returned."""
    with _opened(name) as (client, deployment):
        under_way = runs.own(runs.runs_of(client, deployment.id, UNDER_WAY))
        under_way = [run for run in under_way if not health.is_silent(run)]
        return under_way[0] if under_way else client.create_flow_run_from_deployment(deployment.id)


def run_here(flow: Flow[..., Any], run: FlowRun) -> None:
    """Do a worker's job for one run, in this process, once its turn has come."""
    with get_client(sync_client=True) as client, claim(prefect_claims(), str(run.id)):
        while (state := client.read_flow_run(run.id).state) and state.is_scheduled():
            if client.set_flow_run_state(run.id, Pending()).status.value == "ACCEPT":
                run_flow(flow, client.read_flow_run(run.id), return_type="state")
                return
            time.sleep(1)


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
        ended = every(
            client.read_flow_runs,
            flow_filter=FlowFilter(name={"any_": [FLOW]}),
            flow_run_filter=FlowRunFilter(
                state={"type": {"any_": runs.ENDED}}, end_time={"after_": moment}
            ),
            sort=FlowRunSort.END_TIME_DESC,
        )
    return [(names[run.deployment_id], run) for run in ended[::-1] if run.deployment_id in names]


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


def admit(flow: Flow[..., Any], run: FlowRun) -> tuple[str, bool]:
    """Mask a starting run's credentials. Returns its schedule, and whether it is a side study."""
    assert run.deployment_id
    with get_client(sync_client=True) as client:
        form.mask(client, run)
        deployment = client.read_deployment(run.deployment_id)
        with suppress(InputError):  # The schedule's own runs say what is wrong with its config.
            _bring_up_to_date(client, flow, deployment)
    # A side study that is retried has masked addresses, which may look like the schedule's.
    is_own = form.is_same(deployment.name, run.parameters, deployment.parameters)
    if is_side := runs.SIDE_STUDY in run.tags or not is_own:
        runs.set_tag(run.id, runs.SIDE_STUDY)
    return deployment.name, is_side


def settings_of(name: str) -> Config:
    """A schedule's config, with its credentials masked."""
    with _opened(name) as (_, deployment):
        return Config.parse(deployment.parameters["config"] | {"name": name})


def how_to_accept(name: str) -> str:
    command = shlex.join(["eigenflow", "schedules", "accept", name])
    return f"To make the latest study the reference, run `{command}`."


def clear_alarm(name: str) -> None:
    with _opened(name) as (client, deployment):
        if run := _last_completed(client, deployment.id):
            runs.set_tag(run.id, runs.ALARM, present=False)


def _settings(flow: Flow[..., Any], config: Config) -> dict[str, Any]:
    return {
        "parameters": form.parameters(config),
        "parameter_openapi_schema": form.schema(flow),
        "concurrency_limit": 1,
        "concurrency_options": turns.QUEUEING,
    }


def _watch(client: SyncPrefectClient, deployment: DeploymentResponse, config: Config) -> None:
    turns.let_slot_decay(client, deployment.id)
    watch(deployment.id, config.monitor, _grace(deployment), deployment.work_pool_name == POOL)


def _bring_up_to_date(
    client: SyncPrefectClient, flow: Flow[..., Any], deployment: DeploymentResponse
) -> None:
    """For one that an earlier Eigenflow made, or that got credentials through Prefect's UI."""
    options = deployment.concurrency_options
    is_current = options and options.collision_strategy == turns.QUEUEING.collision_strategy
    if is_current and not form.shows_credentials(deployment.parameters):
        return
    config = form.config_of(deployment.name, deployment.parameters)
    credentials.deposit(deployment.name, config)
    _watch(client, deployment, config)
    client.update_deployment(deployment.id, DeploymentUpdate(**_settings(flow, config)))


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


def _grace(deployment: DeploymentResponse) -> timedelta:
    return grace(deployment.schedules[0].schedule if deployment.schedules else None)


def _last_completed(client: SyncPrefectClient, deployment_id: UUID) -> FlowRun | None:
    """Its tags say what stands. A failure since then clears nothing."""
    return next(iter(runs.own(runs.runs_of(client, deployment_id, ["COMPLETED"]))), None)


def _is_served(pool: str | None) -> bool:
    with suppress(InputError):
        return is_working() if pool == POOL else has_worker(str(pool))
    return False


def _describe(client: SyncPrefectClient, deployment: DeploymentResponse) -> Schedule:
    coming = runs.queued(client, deployment.id)
    begun = runs.runs_of(client, deployment.id, UNDER_WAY + runs.ENDED)
    state = next((run.state for run in runs.own(begun)), None)
    standing = last.tags if (last := _last_completed(client, deployment.id)) else []
    pool = deployment.work_pool_name
    paused = deployment.paused or not any(entry.active for entry in deployment.schedules)
    return Schedule(
        name=deployment.name,
        when=", ".join(in_words(entry.schedule) for entry in deployment.schedules),
        pool=pool,
        paused=paused,
        next_run=coming[0].expected_start_time if coming else None,
        last_run=state.timestamp if state else None,
        last_state=state.name if state else None,
        last_message=state.message if state else None,
        alarm=runs.ALARM in standing,
        unsent=runs.UNSENT in standing,
        problem=None
        if paused
        else health.problem(begun, coming, pool, _is_served(pool), _grace(deployment)),
    )
