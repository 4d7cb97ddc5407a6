"""One outer fold: choose k and hyperparameters on its inner folds, then score every arm."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from eigenflow.arms.arm import ArmName, failure_key
from eigenflow.arms.models import Model
from eigenflow.arms.quiet import quiet, unconverged
from eigenflow.errors import brief
from eigenflow.evaluation.budget import Search
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.metrics import confusion
from eigenflow.evaluation.plan import Key, Plan
from eigenflow.evaluation.predictions import Prediction
from eigenflow.evaluation.tuning import Choice, choose, choose_at_each
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class ArmScores:
    scores: dict[str, float]
    """Every metric, `fit_seconds`, and `components` where there is a k."""
    confusion: np.ndarray | None = None
    prediction: Prediction | None = None
    """For regression in the first repeat, and where this is the only fold."""
    converged: bool = True
    inner: np.ndarray | None = None
    """If there was a choice: `Fold.scores`, averaged over the inner folds."""
    outer: np.ndarray | None = None
    """The same on the held-out rows, if that is cheap. It chooses nothing in this fold."""
    curve: np.ndarray | None = None
    """Where k is fixed: the score on the held-out rows at each point of the grid, if cheap."""
    by_k: "Sequence[ArmScores]" = ()
    """Where k is searched for: this arm, had each k of the grid been the only one.

    To compress, they are whole. Otherwise they are read off `outer`, and hold one metric.
    """


@dataclass(frozen=True)
class ModelScores:
    arms: dict[ArmName, ArmScores]
    rank: int
    inner_rank: int = 0
    """The most components that every inner fold has; 0 without inner folds."""


@dataclass(frozen=True)
class FoldScores:
    index: int
    baselines: list[float]
    """Of each constant guess."""
    models: dict[str, ModelScores]
    failed: dict[str, str]
    """Why, by the model's name, or for a rival by `MODEL/ARM`."""


def score_fold(table: Table, plan: Plan, index: int) -> FoldScores:
    """Score the outer fold `index`. A model that raises is recorded in `failed`."""
    with quiet(checked=plan.is_stock):
        fold = Fold(ComparedRows(table, plan.rows), plan.folds.splits[index], plan.metric)
        return _Nested(plan, index, fold).score()


@dataclass
class _Nested:
    plan: Plan
    index: int
    fold: Fold
    failed: dict[str, str] = field(default_factory=dict)
    searches: dict[Key, Search] = field(default_factory=dict)
    choices: dict[Key, Choice] = field(default_factory=dict)
    inner: dict[Key, list[np.ndarray]] = field(default_factory=dict)
    inner_ranks: dict[str, list[int]] = field(default_factory=dict)

    def score(self) -> FoldScores:
        plan = self.plan
        self._choose(plan.shipping)
        self._choose([arm for arm, kind in plan.arms.items() if kind.is_control])
        arms: dict[str, dict[ArmName, ArmScores]] = {name: {} for name in plan.models}
        for model, arm in self._standing(plan.arms):
            with self._recording(model, arm):
                arms[model.name][arm] = self._score_arm(model, arm)
        scored = {
            name: ModelScores(
                arms[name],
                self.fold.columns(model.preprocessing).rank,
                min(self.inner_ranks.get(name, [0])),
            )
            for name, model in plan.models.items()
            if name not in self.failed
        }
        return FoldScores(self.index, self.fold.baselines(), scored, self.failed)

    def _standing(self, arms: Iterable[ArmName]) -> Iterator[tuple[Model, ArmName]]:
        for (name, model), arm in product(self.plan.models.items(), arms):
            if not self.failed.keys() & {name, failure_key(name, arm)}:
                yield model, arm

    @contextmanager
    def _recording(self, model: Model, arm: ArmName) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed.setdefault(failure_key(model.name, arm), brief(error))

    def _choose(self, arms: Sequence[ArmName]) -> None:
        """One inner fold at a time, for all models, so that only one is in memory."""
        plan, undecided = self.plan, set()
        for model, arm in self._standing(arms):
            with self._recording(model, arm):
                search = self.searches[model.name, arm] = self._search(model, arm)
                self.choices[model.name, arm] = Choice(search.grid[-1])
                if len(model.candidates) * len(search.rule.cuts) > 1 or self._has_grid(arm):
                    undecided.add((model.name, arm))
        for split in plan.folds.inner(self.index)[-plan.inner_runs :] if undecided else []:
            fold = Fold(self.fold.rows, split, plan.metric)
            for model, arm in self._standing(arms):
                if (key := (model.name, arm)) in undecided:
                    with self._recording(model, arm):
                        scores = fold.scores(model, self.searches[key], plan.arms[arm])
                        self.inner.setdefault(key, []).append(scores)
                        rank = fold.columns(model.preprocessing).least_rank
                        self.inner_ranks.setdefault(model.name, []).append(rank)
        for key in undecided & self.inner.keys():
            scores, grid = np.array(self.inner[key]), self.searches[key].grid
            self.choices[key] = choose(scores, grid, plan.metric, plan.tolerance)

    def _has_grid(self, arm: ArmName) -> bool:
        return self.plan.searches_k(arm) or self.plan.scores_each_k(arm)

    def _search(self, model: Model, arm: ArmName) -> Search:
        kind, searches = self.plan.arms[arm], self.plan.searches
        search = searches[model.name, arm if kind.has_own_k else "with_pca"]
        if self._has_grid(arm):
            return search
        k = 1  # Without a reducer there is no use for one, nor yet for this fold's columns.
        if kind.reducer and kind.reducer.sized:
            columns = self.fold.columns(model.preprocessing)
            if kind.is_control:
                k = min(self.choices[model.name, "with_pca"].k, columns.rank)
            else:
                k = self.plan.components.fixed(columns.spectrum, columns.train)
        is_reduced = kind.reducer and kind.reducer.sized and not kind.keeps_all
        width = k if is_reduced else self.plan.widths[model.name]
        return search.at(k, len(self.fold.y), width, len(self.fold.rows.labels) or 1)

    def _score_arm(self, model: Model, name: ArmName) -> ArmScores:
        fold, plan, key = self.fold, self.plan, (model.name, name)
        search, kind, choice = self.searches[key], plan.arms[name], self.choices[key]
        is_chosen = key in self.inner and not kind.is_control
        inner = np.nanmean(self.inner[key], axis=0) if is_chosen else None
        if plan.scores_each_k(name):
            by_k = self._each_of(model, name, self._each_choice(key))
            k = self.choices[model.name, "with_pca"].k if kind.is_control else choice.k
            if (chosen := by_k[search.grid.index(k)]).scores:
                return replace(chosen, inner=inner, by_k=by_k)
        if plan.scores_each_k("with_pca") and not kind.reducer:
            return replace(self._each_of(model, name, [choice])[0], inner=inner)
        arm = fold.arm(model, search, kind, choice)
        with unconverged() as warnings:
            prediction = fold.predict(model, arm)
        scores = self._measured(prediction, arm.k if arm.reducer else None, not warnings)
        outer = fold.scores(model, search, kind) if is_chosen and search.path else None
        if plan.searches_k(name):
            return replace(scores, inner=inner, outer=outer, by_k=self._read_off(key, outer))
        if (drawn := plan.searches.get(key)) and drawn.grid and drawn.path:
            tuned = replace(model, candidates=(model.candidates[choice.candidate],))
            scores = replace(scores, curve=fold.scores(tuned, drawn, kind)[:, 0, choice.cut])
        return replace(scores, inner=inner, outer=outer)

    def _each_of(self, model: Model, name: ArmName, choices: list[Choice]) -> list[ArmScores]:
        """By the model's fast path, if it has one. A k that the reducer refuses has no scores."""
        search, kind = self.searches[model.name, name], self.plan.arms[name]
        scored = [ArmScores({})] * len(choices)
        with unconverged() as warnings:
            for place, k, made in self.fold.at_each_k(model, search, kind, choices):
                scored[place] = self._measured(made, k if kind.reducer else None, not warnings)
                warnings.clear()
        return scored

    def _read_off(self, key: Key, outer: np.ndarray | None) -> list[ArmScores]:
        metric = self.plan.metric
        # These need more than the score: the classes that were named, or each row's prediction.
        if outer is None or metric.one_sided or len(self.plan.folds.splits) == 1:
            return []
        chosen = zip(outer, self._each_choice(key), strict=True)
        return [ArmScores({metric.name: float(at[c.candidate, c.cut])}) for at, c in chosen]

    def _each_choice(self, key: Key) -> list[Choice]:
        return choose_at_each(np.array(self.inner[key]), self.searches[key].grid, self.plan.metric)

    def _measured(self, prediction: Prediction, k: int | None, converged: bool = True) -> ArmScores:
        fold, plan = self.fold, self.plan
        scores = {title: fold.score(prediction, metric) for title, metric in plan.metrics.items()}
        if prediction.fit_seconds:  # A fast path has no fit of its own for each k.
            scores["fit_seconds"] = prediction.fit_seconds
        if k:
            scores["components"] = k
        classes, only = len(fold.rows.labels), len(plan.folds.splits) == 1
        counts = confusion(fold.actual, prediction.values, classes) if classes else None
        kept = (
            prediction if only and plan.metric.needs_pipeline else replace(prediction, origin=None)
        )
        wanted = only or (not classes and fold.split.repeat == 0)
        return ArmScores(scores, counts, kept if wanted else None, converged)
