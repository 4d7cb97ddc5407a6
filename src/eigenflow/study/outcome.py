"""A study's answer without its table and pipelines: what a matrix keeps and `diff` compares."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from eigenflow.arms.arm import arm_title, is_rival, reducer_of
from eigenflow.evaluation.digits import Digits
from eigenflow.evaluation.metrics import METRICS
from eigenflow.evaluation.records import rounded_up

if TYPE_CHECKING:
    from eigenflow.study.result import Result


def digits_for(metric: str | None, scores: Iterable[float], margin: float = 0.0) -> Digits:
    """How a recorded study's scores are written, as it has only its metric's name."""
    return Digits.of(METRICS[metric], scores, margin) if metric in METRICS else Digits()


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


class RivalScores(_Part):
    score: float
    gain: float
    components: int
    verdict: str


class ModelScores(_Part):
    without_pca: float | None = None
    with_pca: float | None = None
    gain: float | None = None
    interval: list[float | None] | None = None
    components: int | None = None
    verdict: str | None = None
    reducers: dict[str, RivalScores] = {}


class Recommendation(_Part):
    model: str
    arm: str


class Saving(_Part):
    """
    >>> print(Saving(shown=True, components=40, of=1536, loss_at_most=0.00812))
    40 of 1,536, loss at most 0.0082
    """

    shown: bool
    components: int
    of: int
    loss_at_most: float
    """Of the metric, or without a target of the share of neighbours."""

    def __str__(self) -> str:
        if not self.shown:
            return "no saving"
        loss = np.format_float_positional(rounded_up(self.loss_at_most), trim="-")
        return f"{self.components:,} of {self.of:,}, loss at most {loss}"


class NeighbourFacts(_Part):
    components: list[int]
    kept: list[float]
    chosen: int


class Outcome(_Part):
    """The document of `eigenflow run --json` and of `study.json`, in every format so far."""

    name: str
    headline: str
    data: TableFacts
    pca: SpectrumFacts
    goal: str = "score"
    metric: str | None = None
    models: dict[str, ModelScores] = {}
    verdict: str | None = None
    """`None` for PCA alone."""
    recommended: Recommendation | None = None
    worth_shipping: bool | None = None
    compression: Saving | None = None
    neighbours: NeighbourFacts | None = None
    failed: dict[str, str] = {}
    """Why, for each model that failed."""
    run_id: str | None = None
    url: str | None = None

    @classmethod
    def of(cls, result: "Result") -> Self:
        return cls.model_validate(result.to_dict())

    @property
    def saving(self) -> Saving | None:
        """The answer of a study whose goal is to compress. In any other it is a mere remark."""
        return self.compression if self.goal == "compress" else None

    @property
    def neighbours_kept(self) -> float | None:
        found = self.neighbours
        return found.kept[found.components.index(found.chosen)] if found else None

    @property
    def recommended_components(self) -> int | None:
        """The k of the recommended pipeline's reducer, if it has one. `pca` has only PCA's."""
        if not (best := self.recommended) or best.arm == "without_pca":
            return None
        scores = self.models[best.model]
        return (scores.reducers[reducer_of(best.arm)] if is_rival(best.arm) else scores).components

    @property
    def choice(self) -> str | None:
        """What to ship, such as `linear with PLS (k=3)`."""
        if not (best := self.recommended):
            return None
        if self.worth_shipping is False:
            return "nothing yet"
        k = f" (k={self.recommended_components})" if is_rival(best.arm) else ""
        return f"{best.model} {arm_title(best.arm)}{k}"

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
