"""What all our tasks and flows have in common: retries, progress, and no telemetry."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun

from eigenflow.errors import TransientError
from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.progress import announce

P = ParamSpec("P")
R = TypeVar("R")

BACKOFF_SECONDS = [1.0, 2.0, 4.0, 8.0, 16.0]
MAX_RETRY_AFTER = 120


class _GuestFlow(Flow[P, R]):
    """Prefect reports a flow's first run after its function has returned."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with as_guest():
            return super().__call__(*args, **kwargs)


def flow(name: str, **options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """A Prefect flow that stores no result, and that users may call from their own."""

    @as_guest()
    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        return _GuestFlow(function, name=name, persist_result=False, **options)

    return decorate


def step(
    name: str, doing: str | None = None, **options: Any
) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A Prefect task that retries transient failures with backoff, and fails at once on others.

    Prefect's own cache is off: it would hash every input, yet not be reused by the next run.
    """

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @functools.wraps(function)
        def attempt(*args: P.args, **kwargs: P.kwargs) -> R:
            if doing:
                announce(doing)
            with as_guest(), _heeding_retry_after():
                return function(*args, **kwargs)

        return task(
            name=name,
            retries=len(BACKOFF_SECONDS),
            retry_delay_seconds=BACKOFF_SECONDS,
            retry_condition_fn=_is_transient,
            cache_policy=NO_CACHE,
            persist_result=False,
            **options,
        )(attempt)

    return decorate


@contextmanager
def _heeding_retry_after() -> Iterator[None]:
    try:
        yield
    except TransientError as error:
        announce(f"Retrying: {error}")
        time.sleep(min(error.retry_after or 0, MAX_RETRY_AFTER))
        raise


def _is_transient(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError | ConnectionError | TimeoutError)
