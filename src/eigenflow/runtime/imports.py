"""Load the large libraries sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from eigenflow.runtime.holding import Shared

_pause = Shared()
_may_freeze = False


def own_process() -> None:
    """Say that this process is a command or server of ours, so nobody minds frozen objects."""
    global _may_freeze
    _may_freeze = True


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector away from what the block creates: for good, in our own process.

    Prefect, MLflow and scikit-learn are a million objects that live as long as the process.
    Searching them for garbage again and again costs a fifth of a small study's time.
    """
    with _pause.hold(_paused):
        yield


@contextmanager
def _paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if _may_freeze:
            gc.freeze()
        if was_enabled:
            gc.enable()
