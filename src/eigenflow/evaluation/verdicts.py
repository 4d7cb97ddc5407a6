"""What one model's scores show: whether its arms are of any use, and what PCA does to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenflow.arms.arm import PAIR, ArmName
from eigenflow.arms.columns import take_rows
from eigenflow.evaluation.fold import ComparedRows
from eigenflow.evaluation.gains import ALPHA, bootstrapped_gain, corrected_gain, judged
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import Gain, Verdict
from eigenflow.evaluation.scoring import ArmScores, FoldScores

FEW_FOLDS = 5
CLEAR_LEAD = 0.01
"""Of balanced accuracy over chance."""


@dataclass(frozen=True)
class Ruling:
    gains: dict[ArmName, Gain]
    verdict: Verdict
    useful: frozenset[ArmName]
    better_arm: ArmName
    rows_to_settle: int | None


@dataclass(frozen=True)
class Judge:
    plan: Plan
    rows: ComparedRows
    baseline: np.ndarray
    """The best constant guess's score in each fold."""
    models: int

    @classmethod
    def of(cls, plan: Plan, rows: ComparedRows, folds: Sequence[FoldScores], models: int) -> Self:
        scores = np.array([fold.baselines for fold in folds])
        if np.isnan(scores).all():  # As is a correlation with a constant, which shows nothing.
            return cls(plan, rows, np.zeros(len(folds)), models)
        best = np.nanargmax(plan.metric.sign * np.nanmean(scores, axis=0))
        return cls(plan, rows, scores[:, best], models)

    def rule(self, arms: dict[ArmName, list[ArmScores]]) -> Ruling:
        plain = arms["without_pca"]
        gains = {arm: self._gain(plain, arms[arm], ALPHA) for arm in arms if arms[arm] is not plain}
        gain = gains["with_pca"]
        if gain.verdict in ("helps", "hurts"):
            # One of several models may differ by luck, so Bonferroni's rule applies.
            gain = self._gain(plain, arms["with_pca"], ALPHA / self.models)
        useful = frozenset(arm for arm in arms if self._is_useful(arms[arm]))
        # A score that was won by ignoring a class is nothing to compare with.
        hollow = {arm for arm in PAIR if self.plan.metric.one_sided and arm not in useful}
        for arm, found in gains.items():
            if (found.verdict == "helps" and arm not in useful) or hollow & {arm, "without_pca"}:
                gains[arm] = replace(found, verdict="inconclusive")
                if arm == "with_pca":
                    better: ArmName = arm if arm in useful else "without_pca"
                    return Ruling(gains, "inconclusive", useful, better, None)
        better = "with_pca" if gain.verdict == "helps" else "without_pca"
        return Ruling(gains, gain.verdict, useful, better, self._rows_to_settle(gain))

    def _gain(self, plain: list[ArmScores], arm: list[ArmScores], alpha: float) -> Gain:
        metric, folds, margin = self.plan.metric, self.plan.folds, self.plan.margin
        old, new = (_by_fold(side, metric.name) for side in (plain, arm))
        if len(arm) == 1 and plain[0].prediction and arm[0].prediction:
            test, pair = folds.splits[0].test, (plain[0].prediction, arm[0].prediction)
            w = take_rows(self.rows.weights, test)
            y, units = self.rows.y[test], folds.splitter.units[test]
            return bootstrapped_gain(metric, y, pair, units, w, folds.seed, margin, alpha)
        gain = corrected_gain(metric.sign * (new - old), folds.test_share, margin, alpha)
        # No arm can score beyond the metric's range.
        room = np.sort(metric.sign * (np.array(metric.bounds) - old[~np.isnan(new - old)].mean()))
        low, high = np.clip(gain.interval, *room).tolist()
        return judged(gain.mean, low, high, margin)

    def _is_useful(self, arm: list[ArmScores]) -> bool:
        """Whether it clearly beats the best constant, and does not do so by ignoring a class."""
        metric = self.plan.metric
        if metric.one_sided:
            present = [
                np.count_nonzero(f.confusion.sum(axis=1)) for f in arm if f.confusion is not None
            ]
            balanced = _by_fold(arm, "balanced_accuracy") - 1 / np.array(present)
            if not self._leads(balanced, CLEAR_LEAD, 1 - 1 / max(present)):
                return False
            if np.isclose(np.nanmean(self.baseline), metric.bounds[1], atol=CLEAR_LEAD):
                return True  # Always naming the class has a perfect recall.
        lead = metric.sign * (_by_fold(arm, metric.name) - self.baseline)
        room = abs(metric.bounds[metric.sign > 0] - np.nanmean(self.baseline))
        return self._leads(lead, self.plan.margin, float(room))

    def _leads(self, leads: np.ndarray, least: float, room: float) -> bool:
        """By more than `least`, with 95 % confidence. A perfect model would lead by `room`."""
        gain = corrected_gain(leads, self.plan.folds.test_share, 0, 2 * ALPHA)
        # A few folds tell little about their own spread, but the rows limit what luck can do.
        beyond_luck = len(leads) < FEW_FOLDS and gain.mean > 2 * room / np.sqrt(self._evidence())
        return bool(gain.mean > least and (beyond_luck or not gain.interval[0] <= 0))

    def _evidence(self) -> int:
        """The independent rows, counting no class as larger than the smallest."""
        units, classes = self.plan.folds.splitter.units, len(self.rows.labels)
        even = classes * np.bincount(self.rows.y).min() if classes else len(units)
        return max(1, min(even, len(np.unique(units))))

    def _rows_to_settle(self, gain: Gain) -> int | None:
        """If the gain stays as it is, while the interval shrinks with the root of the rows."""
        distance = max(abs(gain.mean), self.plan.margin - gain.mean)
        if gain.verdict != "inconclusive" or not distance:
            return None
        reach = max(gain.mean - gain.interval[0], gain.interval[1] - gain.mean)
        return int(float(f"{len(self.plan.rows) * max(1.5, (reach / distance) ** 2):.2g}"))


def _by_fold(arm: list[ArmScores], name: str) -> np.ndarray:
    return np.array([fold.scores.get(name, np.nan) for fold in arm])
