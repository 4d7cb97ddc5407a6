"""One split, inner or outer: any arm's predictions, learned from its training rows alone.

An arm is defined by its pipeline. Here the stages that arms have in common are fitted once.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import Arm, ArmKind, Threshold, Trainer
from eigenflow.arms.columns import as_numbers, as_rows, raw_features, raw_target, take_rows
from eigenflow.arms.models import Model
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.evaluation.budget import SCOUT_ROWS, Search
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.evaluation.fast.nested import NESTED, Pair, Preprocessed
from eigenflow.evaluation.fast.sweeps import sweep
from eigenflow.evaluation.metrics import Metric, constants, names_few
from eigenflow.evaluation.predictions import FoldData, Prediction, fit_predict, predict
from eigenflow.evaluation.scorers import Replay
from eigenflow.evaluation.splits import Split, target_values
from eigenflow.evaluation.tuning import Choice
from eigenflow.tables.records import Table


class ComparedRows:
    """What all splits of these rows share. Nothing in it is learned."""

    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self.table, self.rows = table, as_rows(table, rows)
        self.y, self.labels = target_values(table)[self.rows], np.array(table.schema.classes)
        self.weights = take_rows(table.weights, self.rows)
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
            take_rows(rows.weights, side) for side in (split.train, split.test)
        )
        self._columns: dict[Preprocessing, Preprocessed] = {}

    def score(self, prediction: Prediction, metric: Metric | None = None) -> float:
        return float((metric or self.metric).score(self.actual, prediction, self.test_weights))

    def baselines(self) -> list[float]:
        """The score of each constant guess, from the commonest class on."""
        labels, rows = self.rows.labels, len(self.actual)
        guesses = constants(self.y, self.train_weights, len(labels), self.metric, rows)
        if self.metric.needs_pipeline:
            guesses = [replace(p, origin=(Replay(p, labels), self._test_rows)) for p in guesses]
        return [self.score(guess) for guess in guesses]

    def columns(self, preprocessing: Preprocessing) -> Preprocessed:
        if preprocessing not in self._columns:
            train, test = self._preprocessed(preprocessing)
            centred = preprocessing.scaler == "standard"
            self._columns[preprocessing] = Preprocessed(
                train, test, self.y, centred, preprocessing.sparse_k
            )
        return self._columns[preprocessing]

    def arm(
        self, model: Model, search: Search, kind: ArmKind, choice: Choice, capped: bool = True
    ) -> Arm:
        """For these training rows. If `capped`, a k above their rank is the rank."""
        preprocessing = model.preprocessing.unscaled if kind.unscaled else model.preprocessing
        k = choice.k
        if kind.reducer and capped:
            rank = self.columns(preprocessing).rank
            k = rank if kind.keeps_all else min(k, rank)
        params = model.candidates[choice.candidate] | search.rule.params(model, self.y)
        threshold = self.threshold(search, choice.cut)
        return Arm(preprocessing, kind.reducer, k, model.configured(params), threshold)

    def threshold(self, search: Search, cut: int) -> Threshold | None:
        return search.rule.threshold(cut, self.y, self.train_weights, self.rows.labels)

    def predict(self, model: Model, arm: Arm) -> Prediction:
        if not self.metric.needs_pipeline:
            return fit_predict(model, arm.estimator, self._data(arm), arm.threshold)
        start = time.perf_counter()
        pipeline = self._trainer.fit(arm)
        seconds = time.perf_counter() - start
        return replace(predict(pipeline, self._test_rows, self.rows.labels), fit_seconds=seconds)

    def scores(self, model: Model, search: Search, kind: ArmKind) -> np.ndarray:
        """The deciding metric, in the shape (the grid's k, the model's candidates, the cuts)."""
        widest = self.arm(model, search, kind, Choice(search.grid[-1]))
        counts = np.full(len(search.grid), widest.k) if kind.keeps_all else search.grid
        counts, back = np.unique(np.minimum(counts, widest.k), return_inverse=True)
        shared = search.rule.params(model, self.y)
        scout = None if search.path else model.scout
        shared |= scout.hyperparameters if scout else {}
        estimators = [model.configured(params | shared) for params in model.candidates]
        predictions: Iterator[Prediction]
        if kind.reducer in (None, *NESTED) and not self.metric.needs_pipeline:
            data = self._data(widest)
            widths = (data.train.shape[1] - widest.k + counts).tolist()
            data = data.thinned(SCOUT_ROWS) if scout else data
            predictions = sweep(model, estimators, search.path, data, widths)
        else:
            arms = (
                Arm(widest.preprocessing, kind.reducer, k, e) for e in estimators for k in counts
            )
            predictions = (self.predict(model, arm) for arm in arms)
        cuts = [self.threshold(search, cut) for cut in range(len(search.rule.cuts))]
        scores = [
            self._candidate(p.cut_at(search.rule.positive, cut.probability) if cut else p, search)
            for p in predictions
            for cut in cuts
        ]
        return np.reshape(scores, (len(estimators), len(counts), -1)).swapaxes(0, 1)[back]

    def _candidate(self, prediction: Prediction, search: Search) -> float:
        """Tuning would find the way to a perfect recall or precision, which is of no use."""
        if search.guarded and names_few(self.actual, prediction):
            return 0.0
        return self.score(prediction)

    @cached_property
    def _trainer(self) -> Trainer:
        train, y = self.split.train, raw_target(self.rows.table, self.rows.rows)
        assert y is not None
        return Trainer(take_rows(self.rows.features, train), y[train], self.train_weights)

    @cached_property
    def _test_rows(self) -> pd.DataFrame:
        return take_rows(self.rows.features, self.split.test)

    def _preprocessed(self, preprocessing: Preprocessing) -> Pair:
        if preprocessing.is_plain:
            encoded = self.rows.encoded(preprocessing)
            return encoded.matrices(self.split.train, self.split.test, preprocessing.scaler)
        fitted, train = self._trainer.preprocessed(preprocessing)
        return train, as_numbers(fitted.transform(self._test_rows))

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
