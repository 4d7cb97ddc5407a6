"""The pipelines that a study ships: raw columns in, and only stock scikit-learn parts inside."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from eigenflow.arms import models
from eigenflow.arms.preprocessing import preprocessor
from eigenflow.arms.quiet import quiet
from eigenflow.evaluation.fast.encoding import GAP, POOLED, bypass_columns
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ArmName, Comparison
from eigenflow.evaluation.splits import target_values
from eigenflow.evaluation.workers import THREAD_CELLS
from eigenflow.tables.records import Table

Steps = list[tuple[str, Any]]


def fit_pipelines(
    table: Table, plan: Plan, comparison: Comparison
) -> dict[str, dict[ArmName, Pipeline]]:
    """Each model without and with PCA, fitted on the plan's rows. They share their fitted steps."""
    # Boosting's threads wait for each other by spinning, which crawls when a core is taken.
    with quiet(), threadpool_limits(1 if plan.cells < THREAD_CELLS else None, user_api="openmp"):
        features, classes = raw_features(table, plan.rows), table.schema.classes
        y = target_values(table)[plan.rows]
        y = np.array(classes)[y] if classes else y
        y = y.astype(object) if y.dtype.kind == "U" else y
        prepare = preprocessor(table)
        X = prepare.fit_transform(features)
        bypass = preprocessor(table, columns) if (columns := bypass_columns(table)) else None
        beside = [bypass.fit_transform(features)] if bypass else []

        @cache
        def front(k: int | None) -> tuple[Steps, np.ndarray]:
            rotate, Z = _fit_pca(table, X, k) if k else ([], X)
            steps = [*prepare.steps, *rotate]
            if bypass:
                union = FeatureUnion([("bypass", bypass), ("main", Pipeline(steps))])
                return [("features", union)], np.hstack([*beside, Z])
            return steps, Z

        def fit(name: str, k: int | None) -> Pipeline:
            steps, Z = front(k)
            model = models.build(name, plan.config, {label: label for label in classes})
            return Pipeline([*steps, ("model", model.fit(Z, y))])

        return {
            name: {"without_pca": fit(name, None), "with_pca": fit(name, model.components)}
            for name, model in comparison.models.items()
        }


def fit_pca_pipeline(table: Table, k: int) -> Pipeline:
    """From raw columns to a DataFrame of `k` components, PC1 onwards, fitted on all rows."""
    with quiet():
        prepare = preprocessor(table)
        return with_pca(table, prepare, prepare.fit_transform(raw_features(table)), k)


def with_pca(table: Table, prepare: Pipeline, X: np.ndarray, k: int) -> Pipeline:
    """The fitted steps of `prepare`, followed by a PCA of `X`, their output."""
    with quiet():
        rotate, Z = _fit_pca(table, X, k)
        # The only stock way to name columns: one that passes each through under its own name.
        name = ColumnTransformer(
            [(f"PC{j + 1}", "passthrough", [j]) for j in range(Z.shape[1])],
            verbose_feature_names_out="{transformer_name}",
        )
        name.set_output(transform="pandas").fit(Z[:2])
        return Pipeline([*prepare.steps, *rotate, ("name", name)])


def reconstruct(pca_pipeline: Pipeline, features: pd.DataFrame) -> pd.DataFrame:
    """`features` as the components remember them, in the original units and categories.

    Columns that did not go through PCA come back as they are.
    """
    X = pca_pipeline[:-1].transform(features)
    for _, step in reversed(pca_pipeline.steps[1:-1]):
        X = step.inverse_transform(X)
    encode = pca_pipeline["encode"]
    rebuilt: dict[str, np.ndarray] = {}
    for kind, branch, columns in encode.transformers_:
        block = X[:, encode.output_indices_[kind]]
        if kind == "numeric":
            rebuilt |= dict(zip(columns, block.T, strict=True))
        elif kind != "remainder":
            for column, levels in zip(columns, _decode(branch, block), strict=True):
                rebuilt[column] = np.where(levels == GAP, np.array(None), levels)
    rest = features.drop(columns=list(rebuilt))
    return pd.concat([rest, pd.DataFrame(rebuilt, features.index)], axis=1)[features.columns]


def _decode(branch: Pipeline, block: np.ndarray) -> Iterator[np.ndarray]:
    """Each categorical column's nearest level, from its rebuilt rank or dummies."""
    codes, dummies = branch.named_steps.get("codes"), branch.named_steps.get("dummies")
    if dummies is None:
        for levels, ranks in zip(codes.categories_, block.T, strict=True):
            yield levels[ranks.round().clip(0, len(levels) - 1).astype(int)]
        return
    start = 0
    for j, seen in enumerate(dummies.categories_):
        rare = dummies.infrequent_categories_[j]
        levels = codes.categories_[j] if codes else seen
        if rare is not None:
            pooled = pd.Index(seen).isin(rare)
            levels = np.append(levels[~pooled], levels[pooled] if len(rare) == 1 else POOLED)
        stop = start + len(levels) - bool(dummies.drop)
        votes, start = block[:, start:stop], stop
        if dummies.drop:
            votes = np.column_stack([1 - votes.sum(axis=1), votes])
        yield levels[votes.argmax(axis=1)]


def raw_features(table: Table, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    """The features as a pipeline takes them."""
    features = table.features.iloc[rows].copy(deep=False)
    # `astype` with a dictionary would visit every column, which takes seconds on wide tables.
    for name in table.schema.categorical:
        features[name] = features[name].astype(object)
    return features


def _fit_pca(table: Table, X: np.ndarray, k: int) -> tuple[Steps, np.ndarray]:
    steps: Steps = []
    standard = table.config.scaler == "standard"
    if not standard:
        # scikit-learn's PCA multiplies before it centres, which loses digits on large offsets.
        steps.append(("centre", StandardScaler(with_std=False)))
        X = steps[0][1].fit_transform(X)
    # Its default for mid-sized tables is a randomised approximation; these two are exact.
    solver = "covariance_eigh" if standard and len(X) >= 2 * X.shape[1] else "full"
    pca = PCA(min(k, *X.shape), svd_solver=solver)
    return [*steps, ("pca", pca)], pca.fit_transform(X)
