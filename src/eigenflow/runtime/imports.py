"""Load the large libraries sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector away from what the block creates, now and afterwards.

    Prefect, MLflow and scikit-learn are a million objects that live as long as the process.
    Searching them for garbage again and again costs a fifth of a small study's time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
