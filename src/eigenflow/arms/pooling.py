"""Keep the names of pooled categories out of fitted pipelines: a rare one can name a person.

An encoder remembers every label that it was fitted on. So it is fitted on stand-ins for those that
it will pool. It then takes the real ones for unseen, and puts them into the same pool.
"""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.columns import MISSING
from eigenflow.config.sections import PreprocessingSettings
from eigenflow.tables.categories import match_levels
from eigenflow.tables.records import Schema

STAND_IN = " pooled "
"""No label starts with a space. So it is none, and it sorts first, which loses ties for a dummy."""


def with_stand_ins(
    features: pd.DataFrame, nominal: Iterable[str], settings: PreprocessingSettings
) -> pd.DataFrame:
    """The training rows, with a stand-in for each category that gets no dummy of its own."""
    for name in nominal:
        labels = features[name].fillna(MISSING)
        counts = labels.value_counts().sort_index().sort_values(kind="stable")
        own = counts[counts >= settings.min_category_rows]
        if len(own) >= settings.max_categories:
            own = own.iloc[1 - settings.max_categories :]
        if pooled := counts.index.difference(own.index).tolist():
            stand_ins = {label: f"{STAND_IN}{number}" for number, label in enumerate(pooled)}
            features = features.copy(deep=False)
            features[name] = labels.map(stand_ins).fillna(labels).astype(object)
    return features


def pool_unseen(pipeline: Pipeline) -> None:
    """With `drop_first`, an imputer places unseen labels. Point it at the pool, if there is one."""
    for _, branch, _ in _branches(pipeline):
        if {"unseen", "dummies"} <= getattr(branch, "named_steps", {}).keys():
            for column, pool in enumerate(branch["dummies"].infrequent_categories_):
                if pool is not None:
                    branch["unseen"].statistics_[column] = pool[0]


def known_schema(pipeline: Pipeline, schema: Schema) -> Schema:
    """The schema with only those categories that the pipeline tells apart."""
    if not schema.levels:
        return schema
    levels: dict[str, tuple[str, ...]] = dict.fromkeys(schema.levels, ())
    for kind, branch, names in _branches(pipeline):
        if kind == "nominal" and "dummies" in branch.named_steps:
            encoder = branch.named_steps.get("codes", branch["dummies"])
            for name, known in zip(names, encoder.categories_, strict=True):
                levels[name] = _only(set(known), schema.levels[name])
        elif kind != "remainder":
            levels |= {name: schema.levels[name] for name in names if name in levels}
    return replace(schema, levels=levels)


def _only(known: set[str], levels: tuple[str, ...]) -> tuple[str, ...]:
    """A pooled `aa` must not be taken for a misspelled `AA`, so `AA ` stays in its place."""
    kept = [level for level in levels if level in known]
    alike = match_levels([level for level in levels if level not in known], kept)
    return (*kept, *sorted({f"{level} " for level in alike if level}))


def _branches(pipeline: Pipeline) -> list[tuple[str, Pipeline, list[str]]]:
    """The branches of the step `encode`, and of the one for the columns that bypass PCA."""
    union = pipeline.named_steps.get("features")
    parts = [pipeline] if union is None else [part for _, part in union.transformer_list]
    encoders = [part["encode"] for part in parts if "encode" in part.named_steps]
    return [branch for encoder in encoders for branch in encoder.transformers_]
