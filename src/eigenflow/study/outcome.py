"""A study's answer without its table and pipelines: what a matrix keeps and `diff` compares."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from eigenflow.study.result import Result


class _Part(BaseModel):
    """Keys that are not named here are kept too, so that `to_dict` gives the whole document."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class TableFacts(_Part):
    rows: int
    numeric: list[str]
    categorical: list[str]
    missing: dict[str, int]
    digest: str


class SpectrumFacts(_Part):
    eigenvalues: list[float]
    components: int


class ModelScores(_Part):
    without_pca: float | None = None
    with_pca: float | None = None
    gain: float | None = None
    interval: list[float | None] | None = None
    components: int | None = None
    verdict: str | None = None


class Recommendation(_Part):
    model: str
    arm: str


class Outcome(_Part):
    """The document of `eigenflow run --json` and of `study.json`, in every format so far."""

    name: str
    headline: str
    data: TableFacts
    pca: SpectrumFacts
    metric: str | None = None
    models: dict[str, ModelScores] = {}
    verdict: str | None = None
    """`None` for PCA alone."""
    recommended: Recommendation | None = None
    failed: dict[str, str] = {}
    """Why, for each model that failed."""
    run_id: str | None = None
    url: str | None = None

    @classmethod
    def of(cls, result: "Result") -> Self:
        return cls.model_validate(result.to_dict())

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
