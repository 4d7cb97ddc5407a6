"""One split, inner or outer: any arm's predictions, learned from its training rows alone.

An arm is defined by its pipeline. Here the stages that arms have in common are fitted once.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import Arm, ArmKind, Trainer
from eigenflow.arms.columns import raw_features, raw_target
from eigenflow.arms.models import Model
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.evaluation.fast.nested import NESTED, Pair, Preprocessed
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.fast.sweeps import sweep
from eigenflow.evaluation.metrics import Metric, constant
from eigenflow.evaluation.predictions import FoldData, Prediction, fit_predict, predict
from eigenflow.evaluation.scorers import Replay
from eigenflow.evaluation.splits import Split, target_values
from eigenflow.tables.records import Table


class ComparedRows:
    """What all splits of these rows share. Nothing in it is learned."""

    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self.table, self.rows = table, rows if len(rows) < table.rows else slice(None)
        self.y, self.labels = target_values(table)[self.rows], np.array(table.schema.classes)
        self.weights = None if table.weights is None else table.weights[self.rows]
        self._encoded: dict[tuple[str, ...], EncodedColumns] = {}

    @cached_property
    def features(self) -> pd.DataFrame:
        return raw_features(self.table, self.rows)

    def encoded(self, preprocessing: Preprocessing) -> EncodedColumns:
        if (key := tuple(preprocessing.main.names)) not in self._encoded:
            self._encoded[key] = EncodedColumns.of(self.table, preprocessing, self.rows)
        return self._encoded[key]


class Fold:
    def __init__(self, rows: ComparedRows, split: Split, metric: Metric) -> None:
        self.rows, self.split, self.metric = rows, split, metric
        self.y, self.actual = rows.y[split.train], rows.y[split.test]
        self.train_weights, self.test_weights = (
            None if rows.weights is None else rows.weights[side]
            for side in (split.train, split.test)
        )
        self._columns: dict[Preprocessing, Preprocessed] = {}

    def score(self, prediction: Prediction, metric: Metric | None = None) -> float:
        return float((metric or self.metric).score(self.actual, prediction, self.test_weights))

    def baseline(self) -> float:
        labels = self.rows.labels
        guess = constant(self.y, self.train_weights, len(labels), self.metric, len(self.actual))
        if self.metric.needs_pipeline:
            guess = replace(guess, origin=(Replay(guess, labels), self._test_rows))
        return self.score(guess)

    def columns(self, preprocessing: Preprocessing) -> Preprocessed:
        if preprocessing not in self._columns:
            train, test = self._preprocessed(preprocessing)
            centred = preprocessing.scaler == "standard"
            self._columns[preprocessing] = Preprocessed(train, test, self.y, centred)
        return self._columns[preprocessing]

    def arm(self, model: Model, kind: ArmKind, k: int) -> Arm:
        """A k above the training rows' rank is the rank."""
        preprocessing = model.preprocessing.unscaled if kind.unscaled else model.preprocessing
        rank = self.columns(preprocessing).rank
        k = rank if kind.keeps_all else min(k, rank)
        return Arm(preprocessing, kind.reducer, k, model.estimator)

    def predict(self, model: Model, arm: Arm) -> Prediction:
        if not self.metric.needs_pipeline:
            return fit_predict(model, self._data(arm))
        start = time.perf_counter()
        pipeline = self._trainer.fit(arm)
        seconds = time.perf_counter() - start
        return replace(predict(pipeline, self._test_rows, self.rows.labels), fit_seconds=seconds)

    def curve(
        self, model: Model, kind: ArmKind, grid: Sequence[int], path: FastPath | None
    ) -> np.ndarray:
        """The deciding metric at each k of the grid."""
        widest = self.arm(model, kind, grid[-1])
        counts, back = np.unique(np.minimum(grid, widest.k), return_inverse=True)
        predictions: Iterator[Prediction]
        if kind.reducer in NESTED and not self.metric.needs_pipeline:
            data = self._data(widest)
            bypass = data.train.shape[1] - widest.k
            predictions = sweep(model, path, data, (bypass + counts).tolist())
        else:
            predictions = (self.predict(model, replace(widest, k=int(k))) for k in counts)
        return np.array([self.score(prediction) for prediction in predictions])[back]

    @cached_property
    def _trainer(self) -> Trainer:
        train, y = self.split.train, raw_target(self.rows.table, self.rows.rows)
        assert y is not None
        return Trainer(self.rows.features.iloc[train], y[train], self.train_weights)

    @cached_property
    def _test_rows(self) -> pd.DataFrame:
        return self.rows.features.iloc[self.split.test]

    def _preprocessed(self, preprocessing: Preprocessing) -> Pair:
        if preprocessing.is_plain:
            encoded = self.rows.encoded(preprocessing)
            return encoded.matrices(self.split.train, self.split.test, preprocessing.scaler)
        fitted, train = self._trainer.preprocessed(preprocessing)
        return train, np.asarray(fitted.transform(self._test_rows), float)

    def _data(self, arm: Arm) -> FoldData:
        """The model's input. Columns that bypass PCA come first, so each k is a leading run."""
        train, test = self._reduced(arm)
        if arm.preprocessing.bypass.names:
            bypass = self.columns(arm.preprocessing.only_bypass)
            train, test = np.hstack([bypass.train, train]), np.hstack([bypass.test, test])
        return FoldData(train, test, self.y, self.rows.labels, self.train_weights)

    def _reduced(self, arm: Arm) -> Pair:
        columns = self.columns(arm.preprocessing)
        if not columns.spectrum:  # Training rows that are all alike tell a model nothing.
            return np.zeros((len(self.y), 1)), np.zeros((len(self.actual), 1))
        if arm.reducer is None:
            return columns.train, columns.test
        if arm.reducer in NESTED:
            return columns.reduced(arm.reducer, arm.k)
        reducer = Pipeline(arm.reduction(columns.train.shape, bool(len(self.rows.labels))))
        return reducer.fit_transform(columns.train, self.y), reducer.transform(columns.test)
