"""What an evaluation starts from, and what it ends in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from eigenflow.findings import Finding

ArmName = Literal["without_pca", "with_pca", "no_scaling", "rotation", "elimination"]
Verdict = Literal["equivalent", "helps", "hurts", "inconclusive"]

ARM_TITLES: dict[ArmName, str] = {
    "without_pca": "without PCA",
    "with_pca": "with PCA",
    "no_scaling": "PCA without scaling",
    "rotation": "rotation alone",
    "elimination": "best original columns",
}


@dataclass(frozen=True)
class Design:
    """All rows, preprocessed, as PCA sees them. It describes the table and scores nothing."""

    matrix: np.ndarray
    """Shape (n, p), float64: imputed, encoded and scaled, without the columns that bypass PCA."""
    names: tuple[str, ...]
    """Length p: `column` for a number or a rank, `column=level` for a dummy."""
    origins: tuple[str, ...]
    """Length p: the table's column behind each."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Arm:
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

    arms: dict[ArmName, Arm]
    gains: dict[ArmName, Gain]
    """Every other arm against `without_pca`, at 95 %."""
    components: int
    """The k to ship."""
    fewest_components: int
    """The fewest components whose score on `curve` is within the margin of the best."""
    curve: pd.Series
    """The deciding metric by k. It describes the choice of k; it is not the reported score."""
    curve_from: Literal["outer", "inner"] = "outer"
    """The folds behind `curve`. Inner ones train on fewer rows, so their scores run lower."""

    @property
    def gain(self) -> Gain:
        return self.gains["with_pca"]


@dataclass(frozen=True)
class Comparison:
    """The answer to "does PCA help?"."""

    metric: str
    margin: float
    rows: int
    """How many rows the models were compared on."""
    splitting: str
    """The folds in words, such as "5 folds x 3 repeats, identical rows together"."""
    baseline: float
    """A constant predictor's score."""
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
