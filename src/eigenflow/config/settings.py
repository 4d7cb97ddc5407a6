"""The whole config, and its mistakes in plain words."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from eigenflow.config import objects
from eigenflow.config.fields import Address, Models, Scaler, Section, as_list, choice
from eigenflow.config.sections import (
    ColumnSettings,
    MethodSettings,
    PreprocessingSettings,
    ReadingSettings,
    RecordingSettings,
    RunningSettings,
)
from eigenflow.errors import InputError, suggest
from eigenflow.runtime.redaction import redact

VERSION = 2
_CODE = {"models", "reducers", "steps", "metric", "cv", "hyperparameters", "grids"}
"""The settings that can name code."""


class Matrix(Section):
    """Run one study for each combination, as subflows with one summary."""

    data: Annotated[list[Address], BeforeValidator(as_list)] = []
    scaler: Annotated[list[Annotated[Scaler, choice]], BeforeValidator(as_list)] = []
    models: list[Models] = []
    """Each entry is one study's model, or its list of models."""


class Monitor(Section):
    """What a scheduled run watches, and whom it tells."""

    reference: str | None = None
    """Run id of the study that drift is measured against. Default: the schedule's first."""
    notify: str | None = None
    """A Prefect notification block, as `type-slug/name`."""
    notify_on: list[Literal["failure", "drift", "verdict"]] = ["failure", "drift", "verdict"]


# pydantic lists the fields of the last base first.
class Config(
    RunningSettings,
    RecordingSettings,
    MethodSettings,
    PreprocessingSettings,
    ColumnSettings,
    ReadingSettings,
):
    """A study as the user asked for it. `None` means "decide for me"; nothing rewrites it."""

    matrix: Matrix | None = None
    """Tables, scalers and models to combine."""
    monitor: Monitor = Field(default_factory=Monitor)
    """What a schedule watches."""
    version: Literal[1, 2] = 2
    """The version of this format."""

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.target is None and (self.threshold is not None or self.register_as or self.weights):
            raise ValueError("threshold, weights and register need a target")
        if self.target is None and self.test:
            raise ValueError("test needs a target")
        if self.target is None and self.reducers:
            raise ValueError("reducers are compared by a model's score, so need a target")
        if self.target is not None and (self.distance or self.share):
            raise ValueError("distance and share are about neighbours, in a study without a target")
        if self.share and self.goal != "compress":
            raise ValueError("share needs the goal compress")
        if self.target is None and self.goal == "compress" and (self.margin or 0) >= 1:
            raise ValueError("without a target, margin is the share of neighbours lost, so below 1")
        return self

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> Self:
        """Validate `settings`, raising one `InputError` that explains every mistake."""
        try:
            return cls.model_validate({str(k).replace("-", "_"): v for k, v in settings.items()})
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()))) from None

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain data, with credentials masked."""
        return {"version": self.version} | self.model_dump(mode="json")

    def import_paths(self) -> list[str]:
        """All that this study would import, beyond the built-in names. Nothing is imported yet."""
        named = [*self.named_models.values(), *self.hyperparameters, *self.grids, *self.steps]
        named += self.named_reducers.values()
        paths = [
            name for name in (*named, self.metric, self.cv) if isinstance(name, str) and "." in name
        ]
        return sorted({*paths, *objects.entries(self.model_dump(include=_CODE), objects.IMPORT)})


def _explain(error: Any) -> str:
    path = [str(step) for step in error["loc"] if step != "[key]" and not isinstance(step, int)]
    where = ".".join(path)
    if error["type"] == "extra_forbidden":
        sections: dict[str, type[Section]] = {"matrix": Matrix, "monitor": Monitor}
        section = sections.get(path[0], Config)
        keys = [field.alias or key for key, field in section.model_fields.items()]
        return f"Unknown setting {where!r}. {suggest(path[-1], keys)}"
    if where == "version":
        return f"This config's format is not version 1 to {VERSION}. Upgrade Eigenflow to read it."
    given = redact(str(error["input"]))[:80]
    if error["type"] == "literal_error":
        choices = re.findall("'([^']*)'", error["ctx"]["expected"])
        return f"{where}: {given!r} is unknown. {suggest(given, choices)}"
    if error["type"] == "value_error":
        reason = str(error["ctx"]["error"])
        return f"{where or 'Config'}: {reason}{'' if reason.endswith(('.', '?')) else '.'}"
    return f"{where}: {error['msg']}, not {given!r}."
