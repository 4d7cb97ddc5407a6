"""One outer fold: choose k and hyperparameters on its inner folds, then score every arm."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from eigenflow.arms.arm import ARMS, PAIR, ArmName
from eigenflow.arms.models import Model
from eigenflow.arms.quiet import quiet, unconverged
from eigenflow.errors import brief
from eigenflow.evaluation.budget import Search
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.metrics import confusion
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.predictions import Prediction
from eigenflow.evaluation.tuning import Choice, choose
from eigenflow.tables.records import Table

Key = tuple[str, ArmName]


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


@dataclass(frozen=True)
class ModelScores:
    arms: dict[ArmName, ArmScores]
    rank: int
    inner_rank: int = 0
    """The most components that every inner fold has; 0 without inner folds."""
    curve: np.ndarray | None = None
    """Where k is fixed: the score on the held-out rows at each point of the grid, if cheap."""


@dataclass(frozen=True)
class FoldScores:
    index: int
    baselines: list[float]
    """Of each constant guess."""
    models: dict[str, ModelScores]
    failed: dict[str, str]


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
        self._choose(PAIR)
        self._choose(self.plan.arms[len(PAIR) :])  # The controls take the k that PCA has got.
        scored = {}
        for model in self._standing():
            with self._recording(model):
                scored[model.name] = self._score_model(model)
        return FoldScores(self.index, self.fold.baselines(), scored, self.failed)

    def _standing(self) -> list[Model]:
        return [model for name, model in self.plan.models.items() if name not in self.failed]

    @contextmanager
    def _recording(self, model: Model) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed.setdefault(model.name, brief(error))

    def _choose(self, arms: tuple[ArmName, ...]) -> None:
        """One inner fold at a time, for all models, so that only one is in memory."""
        open_keys = []
        for model in self._standing():
            with self._recording(model):
                for arm in arms:
                    search = self.searches[model.name, arm] = self._search(model, arm)
                    self.choices[model.name, arm] = Choice(search.grid[-1])
                    options = len(model.candidates) * len(search.rule.cuts)
                    if options > 1 or (arm == "with_pca" and self.plan.components.searching):
                        open_keys.append((model, arm))
        for split in self.plan.folds.inner(self.index) if open_keys else []:
            fold = Fold(self.fold.rows, split, self.plan.metric)
            for model, arm in (key for key in open_keys if key[0].name not in self.failed):
                with self._recording(model):
                    scores = fold.scores(model, self.searches[model.name, arm], ARMS[arm])
                    self.inner.setdefault((model.name, arm), []).append(scores)
                    rank = fold.columns(model.preprocessing).least_rank
                    self.inner_ranks.setdefault(model.name, []).append(rank)
        for key in [(model.name, arm) for model, arm in open_keys]:
            if key in self.inner:
                scores, grid = np.array(self.inner[key]), self.searches[key].grid
                self.choices[key] = choose(scores, grid, self.plan.metric, self.plan.tolerance)

    def _search(self, model: Model, arm: ArmName) -> Search:
        search, components = self.plan.searches[model.name], self.plan.components
        if arm == "with_pca" and components.searching:
            return search
        columns = self.fold.columns(model.preprocessing)
        if arm == "with_pca":
            k = components.fixed(columns.spectrum, columns.train)
        elif arm == "without_pca":
            k = 1  # It has no use for one.
        else:
            k = min(self.choices[model.name, "with_pca"].k, columns.rank)
        width = columns.train.shape[1] if arm in ("without_pca", "rotation") else k
        return search.at(k, width, len(self.fold.rows.labels) or 1)

    def _score_model(self, model: Model) -> ModelScores:
        search, curve = self.plan.searches[model.name], None
        if search.grid and search.path and not self.plan.components.searching:
            choice = self.choices[model.name, "with_pca"]
            chosen = replace(model, candidates=(model.candidates[choice.candidate],))
            curve = self.fold.scores(chosen, search, ARMS["with_pca"])[:, 0, choice.cut]
        arms = {arm: self._score_arm(model, arm) for arm in self.plan.arms}
        rank = self.fold.columns(model.preprocessing).rank
        return ModelScores(arms, rank, min(self.inner_ranks.get(model.name, [0])), curve)

    def _score_arm(self, model: Model, name: ArmName) -> ArmScores:
        fold, plan, key = self.fold, self.plan, (model.name, name)
        search, inner, outer = self.searches[key], None, None
        if key in self.inner and name in PAIR:
            inner = np.nanmean(self.inner[key], axis=0)
            outer = fold.scores(model, search, ARMS[name]) if search.path else None
        arm = fold.arm(model, search, ARMS[name], self.choices[key])
        with unconverged() as warnings:
            prediction = fold.predict(model, arm)
        scores = {title: fold.score(prediction, metric) for title, metric in plan.metrics.items()}
        scores["fit_seconds"] = prediction.fit_seconds
        if arm.reducer:
            scores["components"] = arm.k
        classes, only = len(fold.rows.labels), len(plan.folds.splits) == 1
        counts = confusion(fold.actual, prediction.values, classes) if classes else None
        kept = (
            prediction if only and plan.metric.needs_pipeline else replace(prediction, origin=None)
        )
        wanted = only or (not classes and fold.split.repeat == 0)
        return ArmScores(scores, counts, kept if wanted else None, not warnings, inner, outer)
