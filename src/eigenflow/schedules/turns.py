"""One run of a schedule at a time, in a way that no reboot can block.

A deployment has one concurrency slot. Prefect frees a dead run's slot by a lease, which a restart
of the server forgets. So our slot decays, which is stored in the database, and a live run keeps
taking it anew.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.objects import ConcurrencyOptions
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from eigenflow import __version__
from eigenflow.schedules import form, runs
from eigenflow.servers.prefect_runs import close_abandoned, prefect_claims
from eigenflow.servers.signals import ALIVE, ENDED, signal
from eigenflow.servers.worker import UNDER_WAY

QUEUEING = ConcurrencyOptions(collision_strategy="ENQUEUE")
SLOT_SECONDS = 60
BEAT_SECONDS = 10
_MISSED_BEATS = 4


def let_slot_decay(client: SyncPrefectClient, deployment_id: UUID, **more: int) -> None:
    change = GlobalConcurrencyLimitUpdate(slot_decay_per_second=1 / SLOT_SECONDS, **more)
    client.update_global_concurrency_limit(f"deployment:{deployment_id}", change)


@contextmanager
def turn(run_id: UUID, deployment_id: UUID, stands_in: bool) -> Iterator[None]:
    """Be the one run under way. With `stands_in`, runs that are or fall due are cancelled."""
    done = threading.Event()

    def beat(client: SyncPrefectClient) -> None:
        signal(ALIVE, run_id, deployment_id)
        # The server may be restarting, or the schedule removed.
        with suppress(httpx.HTTPError, ObjectNotFound):
            client.update_flow_run(run_id, flow_version=__version__)  # Which sets its `updated`.
            let_slot_decay(client, deployment_id, active_slots=1)
            if stands_in:
                cancel(client, due(client, deployment_id), "Another run stands in for this one.")

    def keep_beating() -> None:
        with get_client(sync_client=True) as client:
            while not done.wait(BEAT_SECONDS):
                beat(client)

    pulse = threading.Thread(target=copy_context().run, args=[keep_beating], daemon=True)
    pulse.start()
    try:
        with get_client(sync_client=True) as client:
            _outlast_earlier(client, run_id, deployment_id)
            beat(client)
        yield
    finally:
        done.set()
        pulse.join()
        signal(ENDED, run_id, deployment_id)


def due(client: SyncPrefectClient, deployment_id: UUID) -> list[FlowRun]:
    """By the timetable. A run that someone asked for is never given up."""
    waiting = runs.queued(client, deployment_id)
    return [run for run in waiting if run.auto_scheduled and runs.is_due(run)]


def cancel(client: SyncPrefectClient, unwanted: list[FlowRun], why: str) -> None:
    for run in unwanted:
        form.mask(client, run)
        client.set_flow_run_state(run.id, Cancelled(message=why))


def _outlast_earlier(client: SyncPrefectClient, run_id: UUID, deployment_id: UUID) -> None:
    """An earlier run that has lost the slot is dead, unless it only could not reach the server."""
    seen: dict[tuple[UUID, object], float] = {}
    while True:
        close_abandoned(client)
        under_way = runs.runs_of(client, deployment_id, UNDER_WAY)
        since = {run.id: run.state.timestamp for run in under_way if run.state}
        earlier = [run for run in under_way if run_id in since and since[run.id] < since[run_id]]
        if not earlier:
            return
        for run in earlier:
            silence = time.monotonic() - seen.setdefault((run.id, run.updated), time.monotonic())
            if silence > _MISSED_BEATS * BEAT_SECONDS:
                # A claim that nobody holds gets it closed. One that is held here stays held.
                (prefect_claims() / str(run.id)).touch()
        time.sleep(BEAT_SECONDS / 5)
