"""The JSON inside an archive. Its bounds are MLflow's, so a record that parses can be stored."""

import posixpath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from eigenflow.tracking.studies import PARENT

FORMAT: Literal[1] = 1

ORIGIN = "eigenflow.origin"
"""On an imported run or model: the id that it had in the store where it was made."""
IMPORTING = "eigenflow.importing"
"""On a run until all of it is imported."""


def _plain_path(key: str) -> str:
    if posixpath.normpath(key) != key or key == "." or key.startswith(("..", "/")):
        raise ValueError("MLflow refuses keys that look like relative or absolute paths")
    return key


RunId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
ModelId = Annotated[str, Field(pattern=r"^m-[0-9a-f]{32}$")]
Key = Annotated[str, Field(pattern=r"^[/\w.\- :]+$", max_length=250), AfterValidator(_plain_path)]
Name = Annotated[str, Field(max_length=500)]
Moment = Annotated[int, Field(ge=0, lt=2**63)]
"""Milliseconds since 1970."""
Step = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Params = dict[Key, Annotated[str, Field(max_length=6000)]]
Tags = dict[Key, Annotated[str, Field(max_length=8000)]]
Curves = dict[Key, list[tuple[Step, Moment, float]]]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class DatasetRecord(_Record):
    name: Name
    digest: str = Field(max_length=36)
    source_type: str = Field(max_length=36)
    source: str = Field(max_length=65_535)
    columns: str | None = Field(max_length=1_048_575)
    profile: str | None = Field(max_length=16_777_215)
    tags: dict[Key, Name]


class ModelRecord(_Record):
    id: ModelId
    origin: ModelId
    name: Name = Field(pattern=r"""^[^/:.%"']+$""")
    model_type: Name | None
    step: Step
    params: Params
    tags: Tags
    metrics: Curves


class RunRecord(_Record):
    id: RunId
    origin: RunId
    name: str = Field(max_length=250)
    status: Literal["FINISHED", "FAILED", "KILLED"]
    start_time: Moment
    end_time: Moment | None
    params: Params
    tags: Tags
    metrics: Curves
    datasets: list[DatasetRecord]
    models: list[ModelRecord]

    @property
    def parent(self) -> str | None:
        return self.tags.get(PARENT)


class Manifest(_Record):
    eigenflow_archive: Literal[1]
    written_by: str
    experiment: Name = Field(pattern=r"\S")
    experiment_tags: dict[Key, Annotated[str, Field(max_length=5000)]]
    runs: list[RunId] = Field(min_length=1)
    sha256: dict[str, str]
