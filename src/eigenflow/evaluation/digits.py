"""A study's scores and gains as text: all with the same decimals, so that they add up."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from eigenflow.evaluation.metrics import Metric
from eigenflow.evaluation.records import Comparison, Gain, ModelComparison


@dataclass(frozen=True)
class Digits:
    """
    >>> Digits()(-1.1e-06), Digits()(0.02, "+"), Digits(2, power=-12)(3.14e-12)
    ('0.000', '+0.020', '3.14e-12')
    """

    decimals: int = 3
    power: int = 0
    """Of ten, shared by all figures, for errors in extreme units."""

    @classmethod
    def of(cls, metric: Metric, scores: Iterable[float], margin: float = 0.0) -> "Digits":
        """Three decimals, unless the metric's units or a fine margin need others."""
        if math.isfinite(metric.bounds[1]):
            return cls(min(max(3, -_power(margin)), 6))
        power = _power(max(abs(size) for size in (margin, *scores) if math.isfinite(size)))
        if not -7 < power < 12:
            return cls(2, power)
        return cls(max(0, 3 - power) if power > 1 else max(3, 2 - power))

    def __call__(self, value: float, sign: str = "") -> str:
        rounded = self._rounded(value)
        text = f"{rounded:{sign if rounded else ''}z,.{self.decimals}f}"
        return f"{text}e{self.power}" if self.power and math.isfinite(value) else text

    def gain(self, gain: Gain, without: float, score: float) -> Gain:
        """With the difference of the scores as written, which may be one off in its last digit."""
        written = abs(self._rounded(score) - self._rounded(without)) * 10.0**self.power
        mean, (low, high) = math.copysign(written, gain.mean), gain.interval
        if not abs(mean - gain.mean) < 1.01 * 10.0 ** (self.power - self.decimals):
            return gain  # Some folds have no score, so the gain is not that difference.
        return Gain(mean, (min(low, mean), max(high, mean)), gain.verdict)

    def interval(self, gain: Gain) -> str:
        low, high = gain.interval
        return f"{self(low, '+')} to {self(high, '+')}" if low > -math.inf else "too few rows"

    def _rounded(self, value: float) -> float:
        return round(float(value) / 10.0**self.power, self.decimals)


@dataclass(frozen=True)
class Scoreboard:
    """The models' results in the deciding metric, ready to be written."""

    metric: Metric
    margin: float
    models: Mapping[str, ModelComparison]

    @classmethod
    def of(cls, comparison: Comparison) -> "Scoreboard":
        return cls(comparison.metric, comparison.margin, comparison.models)

    @cached_property
    def digits(self) -> Digits:
        scores = (self.score(name, "without_pca") for name in self.models)
        return Digits.of(self.metric, scores, self.margin)

    def score(self, name: str, arm: str) -> float:
        return self.models[name].arms[arm].scores[self.metric.name]

    def gain(self, name: str, arm: str) -> Gain:
        scores = self.score(name, "without_pca"), self.score(name, arm)
        return self.digits.gain(self.models[name].gains[arm], *scores)


def _power(size: float) -> int:
    return math.floor(math.log10(size)) if size else 0
