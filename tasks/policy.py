"""What all our tasks have in common: which failures they retry, and how they show progress."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun

from eigenflow.errors import TransientError
from eigenflow.runtime.progress import announce

P = ParamSpec("P")
R = TypeVar("R")

BACKOFF_SECONDS = [1.0, 2.0, 4.0, 8.0, 16.0]
MAX_RETRY_AFTER = 120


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
            with _heeding_retry_after():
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
