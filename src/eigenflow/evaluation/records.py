"""What an evaluation ends in."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

import numpy as np
import pandas as pd

from eigenflow.arms.arm import Arm, ArmName, reducer_of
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
class Reduction:
    """What one reducer does to one model, by k."""

    components: int
    """The k to ship."""
    curve: pd.Series
    """The deciding metric by k. It describes the choice of k; it is not the reported score."""
    curve_from: Literal["outer", "inner"]
    """The folds behind `curve`. Inner ones train on fewer rows, so their scores run lower."""
    compression: "Compression"


@dataclass(frozen=True)
class Compression:
    """The fewest dimensions whose loss is shown to be within the margin."""

    model: str
    arm: ArmName
    of: int
    """The dimensions without a reducer."""
    margin: float
    curve: pd.DataFrame
    """By k: the mean `loss`, and `loss_at_most`, which is infinite where nothing can be shown.

    For any margin, the answer is the smallest k whose `loss_at_most` is within it.
    """
    rows_to_show: int | None = None
    """If no saving is shown, about how many rows would show one."""

    @property
    def components(self) -> int:
        """All dimensions, if no saving is shown."""
        return self.within(self.margin)

    @property
    def shown(self) -> bool:
        return self.components < self.of

    @property
    def loss_at_most(self) -> float:
        return max(0.0, float(self.savings[self.components])) if self.shown else 0.0

    @property
    def savings(self) -> pd.Series:
        """`loss_at_most` at each k that saves anything."""
        bounds = self.curve["loss_at_most"]
        return bounds[(bounds.index < self.of) & np.isfinite(bounds)]

    @property
    def margin_to_show(self) -> float | None:
        """If no saving is shown, the smallest margin of two digits that would show one."""
        return None if self.shown or self.savings.empty else rounded_up(self.savings.min())

    def within(self, margin: float) -> int:
        return int(min(self.savings.index[self.savings <= margin], default=self.of))

    def to_dict(self) -> dict[str, Any]:
        curve = self.curve.reset_index().replace([np.inf, -np.inf, np.nan], None)
        return {
            "model": self.model,
            "reducer": reducer_of(self.arm),
            "shown": self.shown,
            "components": self.components,
            "of": self.of,
            "loss_at_most": self.loss_at_most,
            "margin_to_show": self.margin_to_show,
            "rows_to_show": self.rows_to_show,
            "curve": curve.to_dict("list"),
        }


def rounded_up(value: float) -> float:
    """To two digits, so that a bound stays one.

    >>> rounded_up(0.01201), rounded_up(0.013), rounded_up(0)
    (0.013, 0.013, 0.0)
    """
    return float(Context(2, ROUND_CEILING).create_decimal(f"{value:.12g}"))


@dataclass(frozen=True)
class ModelComparison:
    """One model's arms. `without_pca` and `with_pca` are always there."""

    arms: dict[ArmName, ArmResult]
    gains: dict[ArmName, Gain]
    """Every other arm against `without_pca`, at 95 %."""
    reductions: dict[ArmName, Reduction]
    """Of PCA and its rivals. `components`, `curve` and the like are PCA's."""
    verdict: Verdict
    """That of PCA's gain, allowing for the number of models tried."""
    useful: frozenset[ArmName]
    """The arms that clearly beat a constant, and not by ignoring a class."""
    better_arm: ArmName
    """A reducer has to earn its place."""
    rows_to_settle: int | None
    """About how many rows would end an `inconclusive` verdict."""
    shipped: dict[ArmName, Arm]
    chosen: dict[ArmName, dict[str, Any]]
    """What tuning has set in each of the `shipped` arms."""

    @property
    def gain(self) -> Gain:
        return self.gains["with_pca"]

    @property
    def components(self) -> int:
        return self.reductions["with_pca"].components

    @property
    def fewest_components(self) -> int:
        return self.reductions["with_pca"].compression.components

    @property
    def curve(self) -> pd.Series:
        return self.reductions["with_pca"].curve

    @property
    def curve_from(self) -> str:
        return self.reductions["with_pca"].curve_from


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
    """Models, and rivals as `MODEL/ARM`, that raised an error, with its message.

    A study with any is incomplete.
    """
    verdict: Verdict
    """For the study as a whole, allowing for the number of models tried."""
    headline: str
    """The verdict as a plain sentence."""
    advice: str
    """What to ship, and why, in a sentence or two."""
    recommended: tuple[str, ArmName]
    worth_shipping: bool
    """Whether the recommended pipeline clearly beats a constant predictor."""
    compression: Compression
    """Of the best model without a reducer, or of what is shown to keep its score with fewer."""
    findings: tuple[Finding, ...] = ()
