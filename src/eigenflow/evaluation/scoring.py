"""One outer fold: every model and arm, with everything learned from its training rows alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import f_classif, f_regression

from eigenflow.arms import models
from eigenflow.arms.quiet import quiet
from eigenflow.config import Scaler
from eigenflow.errors import InputError
from eigenflow.evaluation.fast.encoding import EncodedColumns, bypass_columns, pca_columns
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.metrics import METRICS, confusion, metrics_for
from eigenflow.evaluation.plan import Plan, fixed_components
from eigenflow.evaluation.predictions import FoldData, fit_predict, sweep
from eigenflow.evaluation.records import ArmName
from eigenflow.evaluation.splits import Split, target_values
from eigenflow.pca.decompose import decompose
from eigenflow.pca.spectrum import Spectrum
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class ArmScores:
    scores: dict[str, float]
    """Every metric, `fit_seconds`, and `components` where there is a k."""
    confusion: np.ndarray | None
    predicted: np.ndarray | None
    """For regression, in the first repeat."""


@dataclass(frozen=True)
class ModelScores:
    arms: dict[ArmName, ArmScores]
    inner_curve: np.ndarray | None
    """The mean score over the inner folds at each point of the grid, if they chose k."""
    outer_curve: np.ndarray | None
    """The score on the held-out rows at each point, if that is cheap. It chooses nothing here."""


@dataclass(frozen=True)
class FoldScores:
    index: int
    rank: int
    inner_rank: int
    """The most components that every inner fold has; 0 without inner folds."""
    baseline: float
    models: dict[str, ModelScores]
    failed: dict[str, str]


def score_fold(table: Table, plan: Plan, index: int) -> FoldScores:
    """Score the outer fold `index`. A model that raises is recorded in `failed`."""
    failed: dict[str, str] = {}
    ranks = []
    # The gate has checked the numbers, and the plan the hyperparameters.
    with quiet(), config_context(assume_finite=True, skip_parameter_validation=True):
        study = _Study(table, plan)
        curves: dict[str, list[np.ndarray]] = {name: [] for name in plan.config.models}
        for split in plan.inner_splits(index) if plan.searching else []:
            inner = _Fold(study, split)
            ranks.append(inner.rank)
            for name in [name for name in curves if name not in failed]:
                with _recording(failed, name):
                    curves[name].append(inner.curve(name))
        fold, scored = _Fold(study, plan.splits[index]), {}
        for name in [name for name in curves if name not in failed]:
            with _recording(failed, name):
                scored[name] = fold.score_model(name, curves[name])
        return FoldScores(index, fold.rank, min(ranks or [0]), fold.baseline(), scored, failed)


def best_position(curve: np.ndarray, metric: str) -> int:
    """Where the curve is best: the first place, and so the smallest k, on a tie."""
    if np.isnan(curve).all():
        return len(curve) - 1  # With nothing to go by, discard the least.
    signed = np.nan_to_num(METRICS[metric].sign * curve, nan=-np.inf)
    return int(np.isclose(signed, signed.max(), rtol=1e-12, atol=0).argmax())


@contextmanager
def _recording(failed: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failed[name] = " ".join(f"{type(error).__name__}: {error}".split())[:300]


class _Study:
    """What all splits of the plan's rows share."""

    def __init__(self, table: Table, plan: Plan) -> None:
        rows = plan.rows if len(plan.rows) < table.rows else slice(None)
        self.plan, self.y = plan, target_values(table)[rows]
        self.coded = EncodedColumns.of(table, pca_columns(table), rows)
        self.bypass = EncodedColumns.of(table, bypass_columns(table), rows)
        self.codes = {label: code for code, label in enumerate(table.schema.classes)}


class _Fold:
    """One split, inner or outer, preprocessed and decomposed once for all models.

    Columns that bypass PCA come first, so that each k is a run of leading columns.
    """

    def __init__(self, study: _Study, split: Split, scaler: Scaler | None = None) -> None:
        self.study, self.split, self.config = study, split, study.plan.config
        self.y, self.actual = study.y[split.train], study.y[split.test]
        self.train, self.test = study.coded.matrices(split.train, split.test, scaler)
        self.bypass = study.bypass.matrices(split.train, split.test, scaler)
        self.offset = self.bypass[0].shape[1]
        self.centred = (scaler or self.config.scaler) == "standard"
        self.spectrum: Spectrum | None = None
        # Training rows that are all alike have no spectrum; models then get a column of zeros.
        with suppress(InputError):
            self.spectrum = decompose(self.train)
        self.rank = self.spectrum.rank if self.spectrum else 1

    @cached_property
    def k(self) -> int:
        return fixed_components(self.config, self.spectrum, self.train) if self.spectrum else 1

    @cached_property
    def plain(self) -> FoldData:
        return self._sides(self.train, self.test) if self.spectrum else self.rotated

    @cached_property
    def rotated(self) -> FoldData:
        """The scores on as many components as any model will ask for."""
        if not self.spectrum:
            return self._sides(np.zeros((len(self.train), 1)), np.zeros((len(self.test), 1)))
        plan, mean = self.study.plan, self.spectrum.mean
        wanted = [grid[-1] for grid in plan.grids.values() if grid]
        k = None if self.config.controls else max(wanted if plan.searching else [*wanted, self.k])
        V = self.spectrum.components[:k]
        sides = (X if self.centred else X - mean for X in (self.train, self.test))
        # Transposing keeps each component contiguous.
        return self._sides(*((V @ X.T).T for X in sides))

    @cached_property
    def unscaled(self) -> "_Fold":
        return _Fold(self.study, self.split, "none")

    @cached_property
    def relevance(self) -> np.ndarray:
        """The plain columns' positions: the bypass, then by falling F statistic with the target."""
        test = f_classif if self.study.codes else f_regression
        statistic = np.nan_to_num(test(self.plain.train[:, self.offset :], self.y)[0])
        order = np.argsort(-statistic, kind="stable")
        return np.concatenate([np.arange(self.offset), self.offset + order])

    def leading(self, k: int) -> FoldData:
        return self.rotated.take(slice(self.offset + min(k, self.rank)))

    def curve(self, name: str) -> np.ndarray:
        """The deciding metric at each point of the model's grid. A k above the rank is the rank."""
        plan = self.study.plan
        counts, back = np.unique(np.minimum(plan.grids[name], self.rank), return_inverse=True)
        widths = (self.offset + counts).tolist()
        predictions = sweep(self._estimator(name), self._fast_path(name), self.rotated, widths)
        score = METRICS[plan.metric].score
        return np.array([score(self.actual, prediction) for prediction in predictions])[back]

    def score_model(self, name: str, inner_curves: list[np.ndarray]) -> ModelScores:
        plan, estimator = self.study.plan, self._estimator(name)
        inner = np.nanmean(inner_curves, axis=0) if inner_curves else None
        k = self.k if inner is None else plan.grids[name][best_position(inner, plan.metric)]
        k = min(k, self.rank)
        arms: dict[ArmName, Callable[[], FoldData]] = {
            "without_pca": lambda: self.plain,
            "with_pca": lambda: self.leading(k),
        }
        if self.config.controls:
            arms["no_scaling"] = lambda: self.unscaled.leading(k)
            arms["rotation"] = lambda: self.rotated
            arms["elimination"] = lambda: self.plain.take(self.relevance[: self.offset + k])
        scored = {
            arm: self._score_arm(estimator, sides(), counted=arm != "without_pca")
            for arm, sides in arms.items()
        }
        return ModelScores(scored, inner, self.curve(name) if self._fast_path(name) else None)

    def baseline(self) -> float:
        """The score of the best constant: the commonest class, the mean or the median."""
        metric = self.study.plan.metric
        average = "median" if metric == "mae" else "mean"
        constant = DummyClassifier() if self.study.codes else DummyRegressor(strategy=average)
        return float(METRICS[metric].score(self.actual, fit_predict(constant, self.plain)[0]))

    def _score_arm(self, estimator: Any, sides: FoldData, counted: bool) -> ArmScores:
        assert self.config.task
        prediction, seconds = fit_predict(estimator, sides)
        scores: dict[str, float] = {
            metric: float(METRICS[metric].score(self.actual, prediction))
            for metric in metrics_for(self.config.task)
        }
        scores["fit_seconds"] = seconds
        if counted:
            scores["components"] = sides.train.shape[1] - self.offset
        if sides.classes:
            return ArmScores(scores, confusion(self.actual, prediction.values, sides.classes), None)
        return ArmScores(scores, None, prediction.values if self.split.repeat == 0 else None)

    def _sides(self, train: np.ndarray, test: np.ndarray) -> FoldData:
        if self.offset:
            train, test = np.hstack([self.bypass[0], train]), np.hstack([self.bypass[1], test])
        return FoldData(train, test, self.y, len(self.study.codes))

    def _estimator(self, name: str) -> Any:
        return models.build(name, self.config, self.study.codes)

    def _fast_path(self, name: str) -> FastPath | None:
        grid, classes = self.study.plan.grids[name], len(self.study.codes) or 1
        return models.fast_path(name, self.config, self.offset, grid, classes)
