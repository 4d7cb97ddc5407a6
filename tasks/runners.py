"""Run one task for each piece or fold: on this machine's threads, or on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

import cloudpickle
from prefect import Task, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.runtime import flow_run
from prefect.settings import Settings, get_current_settings
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from eigenflow.errors import EigenflowError, InputError
from eigenflow.evaluation import workers
from eigenflow.runtime.addresses import is_own
from eigenflow.runtime.secret import proof_of_reading, secret_file
from eigenflow.servers.cluster import WAIT_SECONDS, connected
from eigenflow.tasks.policy import step

R = TypeVar("R")
Work: TypeAlias = Callable[[int], R]


def numbered_step(
    name: str, each: str, lines: Callable[[Any], Iterable[str]] | None = None
) -> Task[..., Any]:
    """A task that does `work(index)`, and logs the `lines` of its result.

    All its runs share the `work`, with the data inside it.
    """

    def do(work: Work[R], index: int) -> R:
        result = work(index)
        for line in lines(result) if lines else ():
            get_run_logger().info("%s", line)
        return result

    return step(name, task_run_name=f"{name}-{each}-{{index}}")(do)


def on_threads(task: Task[..., Any], work: Work[R], count: int, threads: int) -> Iterator[R]:
    """The results of `work(0)` to `work(count - 1)`, in order."""
    with ThreadPoolTaskRunner[Any](threads) as runner:
        yield from _results(runner, task, work, count)


def on_cluster(task: Task[..., Any], work: Work[R], count: int, address: str) -> Iterator[R]:
    """`on_threads` on Dask. `work` is sent once, and outlives any worker."""
    with connected(address) as runner:
        from distributed import KilledWorker

        client = runner.client
        with warnings.catch_warnings():
            # Dask's advice is to scatter, but scattered data dies with the worker that holds it.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
        if isinstance(error := shared.exception(), ImportError | AttributeError):
            raise InputError(
                f"A Dask worker cannot load this study's code ({error}). Install your package on "
                "every worker, or put your module on their PYTHONPATH."
            )

        def remotely(index: int) -> R:
            result: R = client.submit(_apply, shared, index, pure=False).result()
            return result

        try:
            if _can_run_tasks(client):
                yield from _results(runner, task, shared, count)
            else:
                # As with a Prefect server on our loopback: the tasks stay, and their work travels.
                yield from on_threads(task, remotely, count, 2 * sum(client.nthreads().values()))
        except KilledWorker:
            raise EigenflowError(
                "Several Dask workers died on the same task, most likely for lack of memory. "
                "Give each thread more, or lower sample_rows."
            ) from None


def _can_run_tasks(client: Any) -> bool:
    """A task travels with Prefect's settings. So the home's secret goes to none who lack it."""
    settings = get_current_settings()
    if is_own(str(settings.api.url)):
        proofs = client.run(proof_of_reading, secret_file())
        if set(proofs.values()) != {proof_of_reading(secret_file())}:
            return False
    return all(client.run(sees_flow_run, settings, flow_run.id).values())


def sees_flow_run(settings: Settings, run_id: str) -> bool:
    """Whether this process reaches the Prefect server that holds the flow run."""
    api = settings.api
    with (
        suppress(Exception),
        SyncPrefectClient(
            str(api.url),
            auth_string=api.auth_string.get_secret_value() if api.auth_string else None,
            api_key=api.key.get_secret_value() if api.key else None,
            httpx_settings={"timeout": WAIT_SECONDS},
        ) as client,
    ):
        return bool(client.read_flow_run(UUID(run_id)))
    return False


def _results(runner: TaskRunner[Any], task: Task[..., Any], work: Any, count: int) -> Iterator[Any]:
    futures = deque(runner.submit(task, {"work": work, "index": i}) for i in range(count))
    try:
        while futures:
            while not futures[0].wrapped_future.done():
                futures[0].wait(workers.WAKE_SECONDS)
            yield futures[0].result()
            futures.popleft()  # A result that was handed on is no longer held.
    finally:
        if futures:  # After Ctrl-C or a failure, the runner would wait for all that is left.
            for future in futures:
                future.wrapped_future.cancel()
            workers.stop()


def _apply(work: Work[R], index: int) -> R:
    return work(index)
