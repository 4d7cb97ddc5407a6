"""Silence for the libraries' warnings, from several threads at once."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from sklearn import config_context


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


_silence = Shared()


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore warnings, which folds repeat by the hundred, and a notebook's `set_config`."""
    silence = _silence.hold(lambda: warnings.catch_warnings(action="ignore"))
    with silence, config_context(transform_output="default"):
        yield
