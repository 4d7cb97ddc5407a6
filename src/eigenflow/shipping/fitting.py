"""A study's pipelines, each fitted when it is first asked for."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from eigenflow.arms.arm import Arm, ArmName, Trainer, arm_title, failure_key, is_rival
from eigenflow.arms.columns import Rows, raw_features, raw_target, take_rows
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.quiet import quiet
from eigenflow.arms.reducers import REDUCERS
from eigenflow.errors import InputError
from eigenflow.evaluation.phrases import final_failure
from eigenflow.evaluation.workers import THREAD_CELLS
from eigenflow.pca.sparse import blas_for
from eigenflow.pca.spectrum import Spectrum
from eigenflow.search.space import Search
from eigenflow.shipping.costs import ROWS, Costs
from eigenflow.streaming.fitted import placeholder_rows, with_spectrum
from eigenflow.streaming.records import exact_statistics_of
from eigenflow.tables.fingerprints import Fingerprints
from eigenflow.tables.records import Table

PCA_ALONE = "pca"


@dataclass(frozen=True)
class Pipelines:
    """They take features as the gate gives them, and share the steps that they have in common."""

    table: Table
    preprocessing: Preprocessing
    spectrum: Spectrum
    components: int
    rows: Rows
    """Those that the models were compared on. `pca` is fitted on all."""
    arms: dict[tuple[str, ArmName], Arm]
    search: Search | None = None
    """If neighbours were measured, `pca` preserves its distance."""
    fitted: dict[tuple[str, ArmName] | str, Pipeline] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """The models and rivals that `fit_all` could not fit, and why."""
    _costs: dict[tuple[str, ArmName], Costs] = field(default_factory=dict)

    @property
    def pca(self) -> Pipeline:
        """From raw columns to a DataFrame of the study's components, PC1 onwards."""
        if PCA_ALONE not in self.fitted:
            self.fitted[PCA_ALONE] = self._fit_pca(self._trainer(slice(None)))
        return self.fitted[PCA_ALONE]

    def get(self, model: str, arm: ArmName) -> Pipeline:
        if (model, arm) not in self.fitted:
            try:
                self.fitted[model, arm] = self._fit(self.arms[model, arm], self._trainer(self.rows))
            except Exception as error:
                name, other = (
                    (f"{model} {arm_title(arm)}", "arm") if is_rival(arm) else (model, "model")
                )
                raise InputError(
                    f"{name}: {final_failure(error)} Ask result.pipeline for another {other}."
                ) from error
        return self.fitted[model, arm]

    def costs(self, model: str, arm: ArmName) -> Costs:
        """Measured once, so that all who ask get the same times."""
        if (model, arm) not in self._costs:
            rows = raw_features(self.table, np.linspace(0, self.table.rows - 1, ROWS).astype(int))
            with threadpool_limits(1):
                self._costs[model, arm] = Costs.of(self.get(model, arm), rows)
        return self._costs[model, arm]

    def fit_all(self) -> dict[tuple[str, ArmName] | str, Pipeline]:
        trainer = self._trainer(self.rows)
        for key in [key for key in self.arms if key not in self.fitted]:
            try:
                self.fitted[key] = self._fit(self.arms[key], trainer)
            except Exception as error:
                self.failed[failure_key(*key)] = final_failure(error)
        is_whole = trainer.features.shape[0] == self.table.rows
        whole = trainer if is_whole else self._trainer(slice(None))
        self.fitted[PCA_ALONE] = self._fit_pca(whole)
        return self.fitted

    @cached_property
    def training_rows(self) -> Fingerprints | None:
        table = self.table
        if table.schema.sparse:
            return None
        return Fingerprints.of(table.features.iloc[self.rows], table.group_keys)

    def _trainer(self, rows: Rows) -> Trainer:
        weights = take_rows(self.table.weights, rows)
        return Trainer(raw_features(self.table, rows), raw_target(self.table, rows), weights)

    @quiet()
    def _fit(self, arm: Arm, trainer: Trainer) -> Pipeline:
        # Boosting's threads wait for each other by spinning, which crawls when a core is taken.
        threads = 1 if trainer.features.size < THREAD_CELLS else None
        with threadpool_limits(threads, "openmp"), blas_for(trainer.features):
            return trainer.fit(arm)

    @quiet()
    def _fit_pca(self, trainer: Trainer) -> Pipeline:
        k, exact = self.components, exact_statistics_of(self.table)
        if self.search and not self.search.is_plain_pca:
            front, reducer = self.search.fit(self.table, self.search.rows, k)
            return Pipeline([*front.steps, *reducer.steps, ("name", _naming(np.zeros((1, k))))])
        if exact:
            front, X = exact.preprocessor, placeholder_rows(self.spectrum, k)
        else:
            front, X = trainer.preprocessed(self.preprocessing)
        reducer = Pipeline(Arm(self.preprocessing, REDUCERS["pca"], k, None).reduction(X, False))
        with blas_for(X):
            scores = reducer.fit(X).transform(X[:2])
        pipeline = Pipeline([*front.steps, *reducer.steps, ("name", _naming(scores))])
        return with_spectrum(pipeline, self.spectrum, exact.moments, k) if exact else pipeline


def _naming(scores: np.ndarray) -> ColumnTransformer:
    """The only stock way to name columns: one that passes each through under its own name."""
    name = ColumnTransformer(
        [(f"PC{j + 1}", "passthrough", [j]) for j in range(scores.shape[1])],
        verbose_feature_names_out="{transformer_name}",
    )
    return name.set_output(transform="pandas").fit(scores)
