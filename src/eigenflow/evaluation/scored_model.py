"""One model's scores on all folds, and the choices that follow from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenflow.arms.arm import CONTROLS, ArmName, failure_key, is_rival
from eigenflow.arms.models import Model
from eigenflow.evaluation.compression import Candidates, compress
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.gains import ALPHA
from eigenflow.evaluation.metrics import per_class
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ArmResult, Compression, ModelComparison, Reduction
from eigenflow.evaluation.scoring import ArmScores, FoldScores
from eigenflow.evaluation.tuning import Choice, choose, choose_at_each
from eigenflow.evaluation.verdicts import Judge, by_fold


class ScoredModel:
    """`whole` trains on all compared rows."""

    def __init__(
        self,
        whole: Fold,
        judge: Judge,
        model: Model,
        folds: Sequence[FoldScores],
        failed: Collection[str],
    ) -> None:
        self.whole, self.judge, self.plan, self.model = whole, judge, judge.plan, model
        self.name, own = model.name, [fold.models[model.name] for fold in folds]
        self.ranks = [fold.rank for fold in own]
        standing = [arm for arm in self.plan.arms if failure_key(self.name, arm) not in failed]
        self.scored = {arm: [fold.arms[arm] for fold in own] for arm in standing}
        self.counts = {arm: self._counts(arm) for arm in standing if arm in self.plan.shipping}
        self.best = {
            arm: _to_ship(self.plan, self.scored[arm], counts)
            for arm, counts in self.counts.items()
        }
        self._compressions: dict[tuple[ArmName, float, str], Compression] = {}

    @property
    def plain_merit(self) -> tuple[bool, float]:
        plain, metric = self.scored["without_pca"], self.plan.metric
        return self.judge.is_useful(plain), metric.sign * np.nanmean(by_fold(plain, metric.name))

    def compression(
        self, arm: ArmName, alpha: float = ALPHA, reference: "ScoredModel | None" = None
    ) -> Compression:
        """Against this model without a reducer, and against the `reference` model without one."""
        reference = reference or self
        if (key := (arm, alpha, reference.name)) not in self._compressions:
            plain = [model.scored["without_pca"] for model in dict.fromkeys([self, reference])]
            best = self._on_all_rows(arm, self.best[arm].k)
            candidates = Candidates(self._at_each_k(arm), self.scored[arm], best)
            self._compressions[key] = compress(
                self.judge, (self.name, arm), candidates, plain, alpha
            )
        return self._compressions[key]

    def compare(self, fewest: Compression) -> ModelComparison:
        """To compress, each arm is reported and shipped at its fewest components, if any pass."""
        plan, scored, choices = self.plan, dict(self.scored), dict(self.best)
        compressions = {
            arm: self.compression(arm, ALPHA / self.judge.comparisons if is_rival(arm) else ALPHA)
            for arm in plan.reducers
            if arm in scored
        }
        if fewest.model == self.name:
            compressions[fewest.arm] = fewest
        saving = [arm for arm, c in compressions.items() if c.shown and plan.goal == "compress"]
        for arm in filter(plan.searches_k, saving):
            k = compressions[arm].components
            at_each = choose_at_each(_surfaces(scored[arm]), self.counts[arm], plan.metric)
            choices[arm] = replace({self._on_all_rows(arm, c.k): c for c in at_each}[k], k=k)
            scored[arm] = self._at_each_k(arm)[k]
        for arm in filter(plan.scores_each_k, CONTROLS.keys() & scored.keys()):
            if "with_pca" in saving:
                scored[arm] = self._at_each_k(arm)[choices["with_pca"].k]
        ruling = self.judge.rule(scored)
        if not fewest.shown:  # Without one for the study, a weaker model's saving earns no place.
            saving = []
        elif fewest.model == self.name and saving:
            saving = [fewest.arm]
        arms = {arm: _arm(self.whole.rows, plan, folds) for arm, folds in scored.items()}
        search = plan.searches[self.name, "with_pca"]
        shipped = {
            arm: self.whole.arm(self.model, search, plan.arms[arm], choice, capped=False)
            for arm, choice in choices.items()
        }
        return ModelComparison(
            arms=arms,
            gains=ruling.gains,
            reductions={
                arm: self._reduction(arm, choices[arm].k, arms[arm], found)
                for arm, found in compressions.items()
            },
            verdict=ruling.verdict,
            useful=ruling.useful,
            better_arm=min(saving, key=lambda arm: choices[arm].k, default=ruling.better_arm),
            rows_to_settle=ruling.rows_to_settle,
            shipped=shipped,
            chosen={
                arm: self.model.candidates[choice.candidate]
                | search.rule.params(self.model, self.whole.y)
                | ({"threshold": cut.probability} if (cut := shipped[arm].threshold) else {})
                for arm, choice in choices.items()
            },
        )

    def _counts(self, arm: ArmName) -> list[int]:
        """The candidates for k, as far as the folds allow them."""
        plan, preprocessing = self.plan, self.model.preprocessing
        if arm not in plan.reducers:
            return [1]
        search = plan.searches[self.name, arm]
        if not plan.reducers[arm].sized:
            return [self.whole.arm(self.model, search, plan.arms[arm], Choice(1)).k]
        if not plan.searches_k(arm):
            columns = self.whole.columns(preprocessing)
            return [plan.components.fixed(columns.spectrum, columns.train)]
        return self._grid(arm).tolist()

    def _on_all_rows(self, arm: ArmName, k: int) -> int:
        """The count that a fold's k is evidence for.

        All rows can have more components than a fold: on a wide table, or as more categories
        become common enough for a dummy. They then drop at most twice as many as the fold did.
        """
        plan, width, rank = self.plan, self.plan.widths[self.name], min(self.ranks)
        is_ours = not is_rival(arm) and plan.components.searching and not plan.components.counts
        most = min(width, len(plan.rows) - 1, self.model.preprocessing.sparse_k or width)
        dropped = 2 * max(0, rank - k)
        if not is_ours or rank >= most or most - dropped <= k:
            return k
        return max(k, self.whole.columns(self.model.preprocessing).rank - dropped)

    def _grid(self, arm: ArmName) -> np.ndarray:
        plan, shape = self.plan, (len(self.plan.rows), self.plan.widths[self.name])
        most = plan.reducers[arm].largest(shape, max(self.ranks))
        return np.minimum(plan.searches[self.name, arm].grid, most).astype(int)

    def _at_each_k(self, arm: ArmName) -> dict[int, list[ArmScores]]:
        """Without the counts that the user's reducer refuses."""
        folds, counts = self.scored[arm], self.counts["with_pca" if arm in CONTROLS else arm]
        each = zip(counts, zip(*(fold.by_k for fold in folds), strict=False), strict=False)
        taken = {k: list(at) for k, at in each if all(fold.scores for fold in at)}
        taken = taken or {self.best[arm].k: folds}
        return {self._on_all_rows(arm, k): at for k, at in taken.items()}

    def _reduction(self, arm: ArmName, k: int, result: ArmResult, found: Compression) -> Reduction:
        folds, metric, inner = self.scored[arm], self.plan.metric, False
        if not self.plan.searches_k(arm):
            drawn = [fold.curve for fold in folds if fold.curve is not None]
            curve = pd.DataFrame(drawn, columns=self._grid(arm), dtype=float).mean()
        elif self.plan.goal == "compress":
            at_each = self._at_each_k(arm).items()
            curve = pd.Series({k: np.nanmean(by_fold(at, metric.name)) for k, at in at_each})
        else:
            counts, inner = self.counts[arm], folds[0].outer is None
            by_k = np.nanmean(_surfaces(folds), axis=0).reshape(len(counts), -1)
            curve = pd.Series(metric.sign * np.nanmax(metric.sign * by_k, axis=1), counts)
        curve = curve[~curve.index.duplicated()].dropna()
        if k not in curve.index:
            curve.loc[k] = result.scores[metric.name]
        curve = curve.sort_index().rename(metric.name).rename_axis("components")
        return Reduction(k, curve, "inner" if inner else "outer", found)


def _surfaces(folds: list[ArmScores]) -> np.ndarray:
    """Outer folds train on more rows, so their choice suits all rows better."""
    from_outer = all(fold.outer is not None for fold in folds)
    return np.array([fold.outer if from_outer else fold.inner for fold in folds])


def _to_ship(plan: Plan, folds: list[ArmScores], counts: list[int]) -> Choice:
    if folds[0].inner is None:
        return Choice(counts[0])
    return choose(_surfaces(folds), counts, plan.metric, plan.tolerance)


def _arm(rows: ComparedRows, plan: Plan, folds: list[ArmScores]) -> ArmResult:
    scores = pd.DataFrame([fold.scores for fold in folds]).dropna(axis=1, how="all")
    scores, tests = scores.rename_axis("fold"), [split.test for split in plan.folds.splits]
    if not len(rows.labels):
        first = [(tests[i], f.prediction.values) for i, f in enumerate(folds) if f.prediction]
        tested, predicted = map(np.concatenate, zip(*first, strict=True))
        columns = {"actual": rows.y[tested], "predicted": predicted}
        return ArmResult(scores, predictions=pd.DataFrame(columns, plan.rows[tested]).sort_index())
    tested = np.concatenate(tests)
    counts = np.sum([fold.confusion for fold in folds if fold.confusion is not None], axis=0)
    counts = counts / (len(tested) / len(np.unique(tested)))
    labels = pd.Index(rows.table.schema.classes)
    return ArmResult(
        scores,
        confusion=pd.DataFrame(counts, labels.rename("actual"), labels.rename("predicted")),
        per_class=pd.DataFrame(
            per_class(counts) | {"support": counts.sum(axis=1).round().astype(int)},
            labels.rename("class"),
        ),
    )
