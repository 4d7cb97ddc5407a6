"""The worker behind local schedules: one per home, alive as long as the command that started it.

`python -m eigenflow.servers.worker` leads a process group of its own, with its flow runs in it.
Its standard input is a pipe from the command, which closes however the command ends.
"""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from eigenflow.errors import EigenflowError
from eigenflow.runtime.guest import NO_TELEMETRY
from eigenflow.runtime.home import folder
from eigenflow.runtime.secret import home_secret
from eigenflow.servers.paging import every
from eigenflow.servers.shared import Server
from eigenflow.tracking.location import tracking_uri

POOL = "eigenflow-local"
UNDER_WAY = ["PENDING", "RUNNING", "CANCELLING"]


@contextmanager
def working(server: Server) -> Iterator[Callable[[], None]]:
    """Keep a worker on the local pool. Yields a function that raises if it has stopped."""
    state = folder("servers", "worker")
    settings = {
        "EIGENFLOW_HOME": str(folder()),
        # All of our path, in its order: the working folder alone would come before the libraries.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "MLFLOW_TRACKING_URI": tracking_uri(),
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_API_AUTH_STRING": home_secret(),
        "PREFECT_UI_URL": server.url,
        "PREFECT_WORKER_QUERY_SECONDS": "2",
        "PREFECT_WORKER_PREFETCH_SECONDS": "1",
    }
    child = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=state,
        env=NO_TELEMETRY | dict(os.environ) | settings,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )

    def require_running() -> None:
        if child.poll() is not None:
            raise EigenflowError(f"The local worker stopped. Its log is {state / 'log'}.")

    with child:
        try:
            yield require_running
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def is_working() -> bool:
    try:
        with _turn().acquire(timeout=0):
            return False
    except Timeout:
        return True


def create_pool() -> None:
    """Create the local pool, or bring it up to date with where Python is now."""
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    # Without a command of ours, Prefect would start each run in a process group of its own.
    command = shlex.join([sys.executable, "-m", "prefect.engine"])
    template["variables"]["properties"]["command"]["default"] = command
    pool = WorkPoolCreate(name=POOL, type="process", base_job_template=template)
    with get_client(sync_client=True) as client:
        client.create_work_pool(pool, overwrite=True)


def _turn() -> FileLock:
    return FileLock(folder("servers", "worker") / "lock")


def _work() -> None:
    threading.Thread(target=_leave_with_command, daemon=True).start()
    with _turn(), (folder("servers", "worker") / "log").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        from prefect.workers.process import ProcessWorker

        create_pool()
        close_leftovers()
        asyncio.run(ProcessWorker(POOL, name="local").start())


def _leave_with_command() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def close_leftovers() -> None:
    """End the last worker's runs, which would keep their schedules' only slots."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
    from prefect.states import Crashed

    from eigenflow.servers.prefect_runs import close_abandoned, prefect_claims
    from eigenflow.servers.signals import report_failure

    with get_client(sync_client=True) as client:
        close_abandoned(client)
        for run in every(
            client.read_flow_runs,
            flow_run_filter=FlowRunFilter(state={"type": {"any_": UNDER_WAY}}),
            work_pool_filter=WorkPoolFilter(name={"any_": [POOL]}),
        ):
            if not (prefect_claims() / str(run.id)).exists():  # It died before it laid a claim.
                why = "The worker was stopped as this run started."
                client.set_flow_run_state(run.id, Crashed(message=why), force=True)
                report_failure(run)


if __name__ == "__main__":
    _work()
