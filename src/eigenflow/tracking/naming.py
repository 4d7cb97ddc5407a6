"""What a study is called: its name, with what sets it apart from others of that name."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from mlflow.entities import Run

from eigenflow.config import Config
from eigenflow.config.sections import RecordingSettings, RunningSettings
from eigenflow.study.difference import brief, changed_settings
from eigenflow.tracking import tags

_BESIDE_THE_POINT = {*RecordingSettings.model_fields, *RunningSettings.model_fields}
_BESIDE_THE_POINT |= {"register", "sha256", "matrix", "monitor"}
_MAX_SETTINGS, _MAX_VALUE = 3, 30
_OUTCOME = re.compile(r".*: (\d+ components|[a-z-]+, ship (nothing yet|[^,/]+ with(out)? PCA))")
"""The run names of studies that have no `tags.RUN_NAME`."""


def new_label(
    name: str,
    config: Config,
    settings: dict[str, Any],
    first: dict[str, Any] | None,
    taken: Collection[str],
) -> str:
    """`name`, the decided `settings` that differ from the `first` study's, and a number if need be.

    >>> robust = Config(scaler="robust")
    >>> new_label("wine", robust, robust.to_dict(), {}, ["wine", "wine (scaler=robust)"])
    'wine (scaler=robust) #2'
    """
    changed = [] if first is None else changed_settings(first, settings)
    keys = [key for key in changed if key not in _BESIDE_THE_POINT]
    # What the study decided, such as the candidates for k, mostly follows from what was asked.
    asked = config.to_dict()
    keys = [key for key in keys if asked.get(key) == settings.get(key)] or keys
    parts = [f"{key}={_short(key, settings.get(key))}" for key in keys[:_MAX_SETTINGS]]
    if more := keys[_MAX_SETTINGS:]:
        parts.append(f"{len(more)} more")
    label = stem = f"{name} ({', '.join(parts)})" if parts else name
    number = 1
    while label in taken:
        label = f"{stem} #{(number := number + 1)}"
    return label


def given_name(study: Run) -> str | None:
    """The name that somebody has given the study in MLflow, if any."""
    labels, name = study.data.tags, str(study.info.run_name)
    if tags.RUN_NAME in labels:
        return None if name == labels[tags.RUN_NAME] else name
    return name if tags.FORMAT in labels and not _OUTCOME.fullmatch(name) else None


def name_of(study: Run) -> str:
    return given_name(study) or str(study.data.tags.get(tags.NAME, study.info.run_name))


def label_of(study: Run) -> str:
    return given_name(study) or study.data.tags.get(tags.LABEL) or name_of(study)


def _short(key: str, value: Any) -> str:
    if isinstance(value, Mapping):
        value = [f"{name}:{_short(name, inner)}" for name, inner in value.items()]
    elif key in ("data", "labels", "test") and value:
        value = "/".join(str(value).split("/")[-2:])[-_MAX_VALUE:]
    text = " ".join(brief(key, value).split())
    return text if len(text) <= _MAX_VALUE else f"{text[: _MAX_VALUE - 3]}..."
