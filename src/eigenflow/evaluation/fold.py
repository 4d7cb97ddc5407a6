"""One split, inner or outer: any arm's predictions, learned from its training rows alone.

An arm is defined by its pipeline. Here the stages that arms have in common are fitted once.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.arms.arm import Arm, ArmKind, Threshold, Trainer
from eigenflow.arms.columns import as_numbers, as_rows, raw_features, raw_target, take_rows
from eigenflow.arms.families import Scout
from eigenflow.arms.models import Model, Params
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.evaluation.budget import SCOUT_ROWS, Search
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.evaluation.fast.nested import Pair, Preprocessed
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
            y = self.rows.labels[self.y] if len(self.rows.labels) else self.y
            self._columns[preprocessing] = Preprocessed(
                train, test, y, centred, preprocessing.sparse_k
            )
        return self._columns[preprocessing]

    def arm(
        self, model: Model, search: Search, kind: ArmKind, choice: Choice, capped: bool = True
    ) -> Arm:
        """For these training rows. If `capped`, k is no more than they allow."""
        preprocessing = model.preprocessing.unscaled if kind.unscaled else model.preprocessing
        params = model.candidates[choice.candidate] | search.rule.params(model, self.y)
        threshold, estimator = self.threshold(search, choice.cut), model.configured(params)
        arm = Arm(preprocessing, kind.reducer, choice.k, estimator, threshold, search.seed)
        if kind.reducer and not kind.reducer.sized:
            return replace(arm, k=self._reduced(arm)[0].shape[1])
        if kind.reducer and capped:
            columns = self.columns(preprocessing)
            most = kind.reducer.largest(columns.train.shape, columns.rank)
            most = columns.rank if kind.is_control or not columns.spectrum else most
            return replace(arm, k=most if kind.keeps_all else min(choice.k, most))
        return arm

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
        widest, counts = self._counts(model, search, kind)
        counts, back = np.unique(counts, return_inverse=True)
        scout = None if search.path else model.scout
        cuts = [self.threshold(search, cut) for cut in range(len(search.rule.cuts))]
        scores = [
            self._candidate(_cut(prediction, search, cut), search) if prediction else np.nan
            for prediction in self._sweep(model, search, widest, model.candidates, counts, scout)
            for cut in cuts
        ]
        return np.reshape(scores, (len(model.candidates), len(counts), -1)).swapaxes(0, 1)[back]

    def at_each_k(
        self, model: Model, search: Search, kind: ArmKind, choices: Sequence[Choice]
    ) -> Iterator[tuple[int, int, Prediction]]:
        """The place in the grid, the k and the prediction of each choice, in any order."""
        widest, counts = self._counts(model, search, kind)
        chosen = np.array([choice.candidate for choice in choices])
        for candidate in np.unique(chosen):
            tried, params = np.unique(counts[chosen == candidate]), [model.candidates[candidate]]
            for k, made in zip(
                tried, self._sweep(model, search, widest, params, tried), strict=True
            ):
                for place in np.flatnonzero((chosen == candidate) & (counts == k)).tolist():
                    if made:
                        cut = self.threshold(search, choices[place].cut)
                        yield place, int(k), _cut(made, search, cut)

    def _counts(self, model: Model, search: Search, kind: ArmKind) -> tuple[Arm, np.ndarray]:
        """The arm at the largest k, and each k of the grid as these rows allow it."""
        widest = replace(self.arm(model, search, kind, Choice(search.grid[-1])), threshold=None)
        if kind.keeps_all or (kind.reducer and not kind.reducer.sized):
            return widest, np.full(len(search.grid), widest.k)
        return widest, np.minimum(search.grid, widest.k)

    def _sweep(
        self,
        model: Model,
        search: Search,
        widest: Arm,
        candidates: Sequence[Params],
        counts: np.ndarray,
        scout: Scout | None = None,
    ) -> Iterator[Prediction | None]:
        """Candidate by candidate and k by k. `None` where the user's reducer refuses that k."""
        shared = search.rule.params(model, self.y) | dict(scout.hyperparameters if scout else {})
        estimators = [model.configured(params | shared) for params in candidates]

        def swept(arm: Arm, estimators: list[Any], counts: Any) -> Iterator[Prediction]:
            data = self._data(arm)
            widths = (data.train.shape[1] - arm.k + np.array(counts)).tolist()
            data = data.thinned(SCOUT_ROWS) if scout else data
            return sweep(model, estimators, search.path, data, widths)

        is_nested = widest.reducer is None or widest.reducer.nested
        if is_nested and not self.metric.needs_pipeline:
            yield from swept(widest, estimators, counts)
            return
        possible = [k for k in counts if is_nested or self._reduces(replace(widest, k=int(k)))]
        for estimator, k in product(estimators, counts.tolist()):
            arm = replace(widest, k=k, estimator=estimator)
            if k not in possible:
                yield None
            elif self.metric.needs_pipeline:
                yield self.predict(model, arm)
            else:
                yield from swept(arm, [estimator], [k])

    def _reduces(self, arm: Arm) -> bool:
        """LDA, for one, has fewer components than classes. The chosen k raises if all do."""
        with suppress(ValueError):
            return bool(self._reduced(arm))
        return False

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
        return columns.reduced(arm) if arm.reducer else (columns.train, columns.test)


def _cut(prediction: Prediction, search: Search, cut: Threshold | None) -> Prediction:
    return prediction.cut_at(search.rule.positive, cut.probability) if cut else prediction
