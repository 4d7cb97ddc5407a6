"""Silence for the libraries' warnings, from several threads at once."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.holding import Shared

_silence = Shared()
_listeners = threading.local()


@contextmanager
def quiet(checked: bool = False) -> Iterator[None]:
    """Ignore warnings, which folds repeat by the hundred, and a notebook's `set_config`.

    If the numbers and hyperparameters are `checked` already, scikit-learn skips its own checks.
    """
    silence = _silence.hold(_redirected)
    with (
        as_guest(),
        silence,
        config_context(
            transform_output="default",
            enable_metadata_routing=False,
            assume_finite=checked,
            skip_parameter_validation=checked,
        ),
    ):
        yield


@contextmanager
def unconverged() -> Iterator[list[Warning]]:
    """Within `quiet`: the convergence warnings of this thread's fits."""
    heard: list[Warning] = []
    _listeners.heard = heard
    try:
        yield heard
    finally:
        del _listeners.heard


@contextmanager
def _redirected() -> Iterator[None]:
    def hear(message: Any, *where: Any, **more: Any) -> None:
        if isinstance(message, ConvergenceWarning):
            getattr(_listeners, "heard", []).append(message)

    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.showwarning = hear
        yield
