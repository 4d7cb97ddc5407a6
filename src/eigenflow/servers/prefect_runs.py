"""Leave no Prefect run open: wait for our own records, and close those of dead commands."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from uuid import UUID

import httpx
from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)
from prefect.states import Crashed

from eigenflow.errors import EigenflowError
from eigenflow.runtime.addresses import url_of
from eigenflow.runtime.claims import abandoned, claim, claims_on
from eigenflow.runtime.redaction import redact
from eigenflow.servers.paging import every
from eigenflow.servers.shared import Server
from eigenflow.servers.signals import report_failure

_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_SETTLE_SECONDS = 10


def prefect_claims() -> Path:
    """Claims on the current Prefect server. A claim's name is a flow run's id, or its tag."""
    url = get_current_settings().api.url
    return claims_on("prefect" if url == f"{url_of('prefect')}/api" else f"prefect {url}")


@contextmanager
def supervised(tag: str) -> Iterator[None]:
    """Answer for the flow runs that carry `tag`, after closing what dead commands left open."""
    with get_client(sync_client=True) as client:
        _require_answer(client)
        close_abandoned(client)
        try:
            with claim(prefect_claims(), tag):
                try:
                    yield
                finally:
                    # Task runs and logs travel in the background, and a local server stops soon.
                    EventsWorker.drain_all(timeout=_SETTLE_SECONDS)
                    APILogWorker.drain_all(timeout=_SETTLE_SECONDS)
                _await_records(client, tag)
        finally:
            with suppress(httpx.HTTPError):
                close_abandoned(client)


def pointed_at(server: Server) -> AbstractContextManager[object]:
    """Make Prefect's clients in this context talk to the local server."""
    return temporary_settings({PREFECT_API_URL: f"{server.url}/api", PREFECT_UI_URL: server.url})


def close_abandoned(client: SyncPrefectClient) -> None:
    for name in abandoned(prefect_claims()):
        state: State[None] = Crashed(message="The process that ran this was stopped.")
        runs = _selection(name)
        for task_run in _open_task_runs(client, runs):
            client.set_task_run_state(task_run, state, force=True)
        for run in every(client.read_flow_runs, flow_run_filter=FlowRunFilter(**runs, state=_OPEN)):
            client.set_flow_run_state(run.id, state, force=True)
            report_failure(run)


def _require_answer(client: SyncPrefectClient) -> None:
    try:
        client.read_flows(limit=1)  # Unlike the health check, this needs the credentials.
    except httpx.HTTPError as error:
        raise EigenflowError(
            redact(f"Cannot use the Prefect server at {client.api_url} ({error}). ")
            + "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING, or unset them to work locally."
        ) from None


def _selection(name: str) -> dict[str, dict[str, list[str]]]:
    try:
        return {"id": {"any_": [str(UUID(name))]}}
    except ValueError:
        return {"tags": {"all_": [name]}}


def _open_task_runs(client: SyncPrefectClient, runs: dict[str, dict[str, list[str]]]) -> list[UUID]:
    found = every(
        client.read_task_runs,
        flow_run_filter=FlowRunFilter(**runs),
        task_run_filter=TaskRunFilter(state=_OPEN),
    )
    return [task_run.id for task_run in found]


def _await_records(client: SyncPrefectClient, tag: str) -> None:
    deadline = time.monotonic() + _SETTLE_SECONDS
    with suppress(httpx.HTTPError):
        while _open_task_runs(client, _selection(tag)) and time.monotonic() < deadline:
            time.sleep(0.05)
