"""Process-wide settings that several threads may need at once."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


class Shared:
    """A process-wide setting that holds from the first thread's entry to the last one's exit.

    Threads that each saved and restored it would undo one another.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._stack = threading.Lock(), 0, ExitStack()

    @contextmanager
    def hold(self, setting: Callable[[], AbstractContextManager[Any]]) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._stack.enter_context(setting())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._stack.close()


def environment(defaults: Mapping[str, str]) -> AbstractContextManager[None]:
    """Set those of these variables that the user has not, and take them away afterwards."""
    return overriding({name: value for name, value in defaults.items() if name not in os.environ})


@contextmanager
def overriding(variables: Mapping[str, str]) -> Iterator[None]:
    """Set these variables, and put back afterwards what the user had."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            put_back(name, before.get(name))


def put_back(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
