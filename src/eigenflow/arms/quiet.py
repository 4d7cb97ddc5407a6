"""Silence for the libraries' warnings, from several threads at once."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn import config_context

from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.holding import Shared

_silence = Shared()


@contextmanager
def quiet(checked: bool = False) -> Iterator[None]:
    """Ignore warnings, which folds repeat by the hundred, and a notebook's `set_config`.

    If the numbers and hyperparameters are `checked` already, scikit-learn skips its own checks.
    """
    silence = _silence.hold(lambda: warnings.catch_warnings(action="ignore"))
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
