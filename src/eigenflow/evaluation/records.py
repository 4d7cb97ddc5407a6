"""What an evaluation ends in."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from eigenflow.arms.arm import Arm, ArmName
from eigenflow.evaluation.metrics import Metric
from eigenflow.findings import Finding

Verdict = Literal["equivalent", "helps", "hurts", "no-gain", "inconclusive"]


@dataclass(frozen=True)
class ArmResult:
    """One pipeline's results on held-out rows."""

    folds: pd.DataFrame
    """One row per outer fold: every metric, `fit_seconds`, and `components` where there is a k."""
    confusion: pd.DataFrame | None = None
    """True class by predicted class, summed over the folds and averaged over the repeats."""
    per_class: pd.DataFrame | None = None
    """One row per class: precision, recall, f1 and support."""
    predictions: pd.DataFrame | None = None
    """For regression: `actual` and `predicted` of the first repeat."""

    @property
    def scores(self) -> dict[str, float]:
        """The means over the folds."""
        return {name: float(mean) for name, mean in self.folds.mean().dropna().items()}


@dataclass(frozen=True)
class Gain:
    """A paired difference, signed so that above 0 is better, with its corrected interval."""

    mean: float
    interval: tuple[float, float]
    verdict: Verdict


@dataclass(frozen=True)
class ModelComparison:
    """One model's arms. `without_pca` and `with_pca` are always there."""

    arms: dict[ArmName, ArmResult]
    gains: dict[ArmName, Gain]
    """Every other arm against `without_pca`, at 95 %."""
    components: int
    """The k to ship."""
    fewest_components: int
    """The fewest components whose score on `curve` is within the margin of the best."""
    curve: pd.Series
    """The deciding metric by k. It describes the choice of k; it is not the reported score."""
    verdict: Verdict
    """That of the gain, allowing for the number of models tried."""
    useful: frozenset[ArmName]
    """The arms that clearly beat a constant, and not by ignoring a class."""
    better_arm: ArmName
    """PCA has to earn its place."""
    rows_to_settle: int | None
    """About how many rows would end an `inconclusive` verdict."""
    shipped: dict[ArmName, Arm]
    chosen: dict[ArmName, dict[str, Any]]
    """What tuning has set in each of the `shipped` arms."""
    curve_from: Literal["outer", "inner"] = "outer"
    """The folds behind `curve`. Inner ones train on fewer rows, so their scores run lower."""

    @property
    def gain(self) -> Gain:
        return self.gains["with_pca"]


@dataclass(frozen=True)
class Comparison:
    """The answer to "does PCA help?"."""

    metric: Metric
    positive: Any
    """The class that precision and recall are about, if they are about one."""
    margin: float
    rows: int
    """How many rows the models were compared on."""
    splitting: str
    """The folds in words, such as "5 folds x 3 repeats, identical rows together"."""
    baseline: float
    """The best constant predictor's score."""
    models: dict[str, ModelComparison]
    failed: dict[str, str]
    """Models that raised an error, with its message. A study with any is incomplete."""
    verdict: Verdict
    """For the study as a whole, allowing for the number of models tried."""
    headline: str
    """The verdict as a plain sentence."""
    advice: str
    """What to ship, and why, in a sentence or two."""
    recommended: tuple[str, ArmName]
    worth_shipping: bool
    """Whether the recommended pipeline clearly beats a constant predictor."""
    findings: tuple[Finding, ...] = ()
