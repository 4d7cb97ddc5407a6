"""What one model's scores show: whether its arms are of any use, and what PCA does to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenflow.arms.arm import PAIR, ArmName, is_rival
from eigenflow.arms.columns import take_rows
from eigenflow.evaluation.fold import ComparedRows
from eigenflow.evaluation.gains import ALPHA, bootstrapped_gain, corrected_gain, judged
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import Gain, Verdict
from eigenflow.evaluation.scoring import ArmScores, FoldScores

FEW_FOLDS = 5
CLEAR_LEAD = 0.01
"""Of balanced accuracy over chance."""
ROUNDING = 1e-9
"""Of a score. A linear model on all components differs by less from one on the columns."""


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

    @property
    def comparisons(self) -> int:
        return self.models * len(self.plan.reducers)

    def rule(self, arms: dict[ArmName, list[ArmScores]]) -> Ruling:
        plain = arms["without_pca"]
        gains = {arm: self.gain(plain, arms[arm], ALPHA) for arm in arms if arms[arm] is not plain}
        gain = gains["with_pca"]
        if gain.verdict in ("helps", "hurts"):
            # One of several models may differ by luck, so Bonferroni's rule applies.
            gain = self.gain(plain, arms["with_pca"], ALPHA / self.models)
        useful = frozenset(arm for arm in arms if self.is_useful(arms[arm]))
        # A score that was won by ignoring a class is nothing to compare with.
        hollow = {arm for arm in arms if self.plan.metric.one_sided and arm not in useful}
        void = {
            arm
            for arm, found in gains.items()
            if (found.verdict == "helps" and arm not in useful) or hollow & {arm, "without_pca"}
        }
        gains |= {arm: replace(gains[arm], verdict="inconclusive") for arm in void}
        if "with_pca" in void:
            ruling = Ruling(gains, "inconclusive", useful, PAIR["with_pca" in useful], None)
        else:
            better = PAIR[gain.verdict == "helps"]
            ruling = Ruling(gains, gain.verdict, useful, better, self._rows_to_settle(gain))
        return replace(ruling, better_arm=self._best_rival(arms, ruling) or ruling.better_arm)

    def _best_rival(self, arms: dict[ArmName, list[ArmScores]], ruling: Ruling) -> ArmName | None:
        """One that helps, among all comparisons; if PCA does too, by a margin more."""
        gains, alpha = ruling.gains, ALPHA / self.comparisons
        least = gains["with_pca"].mean + self.plan.margin if ruling.better_arm == "with_pca" else 0
        winners = [
            arm
            for arm in filter(is_rival, arms)
            if gains[arm].verdict == "helps"
            and gains[arm].mean > least
            and self.gain(arms["without_pca"], arms[arm], alpha).verdict == "helps"
        ]
        return max(winners, key=lambda arm: gains[arm].mean, default=None)

    def gain(self, plain: list[ArmScores], arm: list[ArmScores], alpha: float) -> Gain:
        metric, folds, margin = self.plan.metric, self.plan.folds, self.plan.margin
        old, new = (by_fold(side, metric.name) for side in (plain, arm))
        if len(arm) == 1 and plain[0].prediction and arm[0].prediction:
            test, pair = folds.splits[0].test, (plain[0].prediction, arm[0].prediction)
            w = take_rows(self.rows.weights, test)
            y, units = self.rows.y[test], folds.splitter.units[test]
            return bootstrapped_gain(metric, y, pair, units, w, folds.seed, margin, alpha)
        new = np.where(np.isclose(new, old, rtol=ROUNDING, atol=0), old, new)
        gain = corrected_gain(metric.sign * (new - old), folds.test_share, margin, alpha)
        # No arm can score beyond the metric's range.
        room = np.sort(metric.sign * (np.array(metric.bounds) - old[~np.isnan(new - old)].mean()))
        low, high = np.clip(gain.interval, *room).tolist()
        return judged(gain.mean, low, high, margin)

    def is_useful(self, arm: list[ArmScores]) -> bool:
        """Whether it clearly beats the best constant, and does not do so by ignoring a class."""
        metric = self.plan.metric
        if metric.one_sided:
            present = [
                np.count_nonzero(f.confusion.sum(axis=1)) for f in arm if f.confusion is not None
            ]
            balanced = by_fold(arm, "balanced_accuracy") - 1 / np.array(present)
            if not self._leads(balanced, CLEAR_LEAD, 1 - 1 / max(present)):
                return False
            if np.isclose(np.nanmean(self.baseline), metric.bounds[1], atol=CLEAR_LEAD):
                return True  # Always naming the class has a perfect recall.
        lead = metric.sign * (by_fold(arm, metric.name) - self.baseline)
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
        return self.rows_for(reach, distance)

    def rows_for(self, reach: float, wanted: float) -> int:
        """About the rows at which an interval that has this `reach` would have the `wanted` one."""
        return int(float(f"{len(self.plan.rows) * max(1.5, (reach / wanted) ** 2):.2g}"))


def by_fold(arm: list[ArmScores], name: str) -> np.ndarray:
    return np.array([fold.scores.get(name, np.nan) for fold in arm])
