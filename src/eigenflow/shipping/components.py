"""From raw columns to components, and back."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from eigenflow.arms.columns import MISSING, POOLED
from eigenflow.arms.pooling import STAND_IN
from eigenflow.arms.preprocessing import Steps
from eigenflow.arms.reducers import OWN, REDUCERS, Reducer
from eigenflow.arms.scaling import parts_of
from eigenflow.errors import InputError
from eigenflow.search.space import UNIT_LENGTH
from eigenflow.tables.records import Schema


def projection(pipeline: Pipeline, schema: Schema) -> Pipeline | None:
    """The fitted steps up to the reducer, laid out as a study's `pca` pipeline; `None` without."""
    if not hasattr(pipeline, "predict"):
        return pipeline
    steps = pipeline.steps[:-1]
    if "features" in pipeline.named_steps:  # Some columns bypass PCA.
        steps = pipeline["features"].named_transformers["main"].steps
    if (kind := steps[-1][0]) not in (*REDUCERS, OWN):
        return None
    prefix = REDUCERS[kind].prefix if kind in REDUCERS else Reducer.prefix
    selects = hasattr(steps[-1][1], "get_support")
    naming = {"prefix": prefix, "names": _selected(steps, schema) if selects else None}
    return Pipeline([*steps, ("name", FunctionTransformer(_named, kw_args=naming))])


def _selected(steps: Steps, schema: Schema) -> list[str] | None:
    """The columns keep their own names, if all steps tell them."""
    with suppress(AttributeError, ValueError):
        names = Pipeline(steps).get_feature_names_out(schema.columns if schema.sparse else None)
        return [name.split("__", 1)[-1].removeprefix("all__") for name in names]
    return None


def reconstruct(pca_pipeline: Pipeline, features: pd.DataFrame) -> pd.DataFrame:
    """`features` as the components remember them, in the original units and categories.

    Dates, and columns that did not go through PCA, come back as they are.
    """
    if "encode" not in pca_pipeline.named_steps:
        raise InputError("Rows of a sparse matrix are not reconstructed, as they would be dense.")
    pca_pipeline = Pipeline([step for step in pca_pipeline.steps if step[0] != UNIT_LENGTH])
    if pca_pipeline.steps[-2][0] not in ("pca", "whitened"):
        raise InputError("Only PCA's components are reconstructed. Name the model runs:/RUN/pca.")
    X = pca_pipeline[:-1].transform(features)
    for _, step in reversed(pca_pipeline.steps[1:-1]):
        X = np.hstack([part.inverse_transform(X[:, at]) for part, at in parts_of(step)])
    encode = pca_pipeline["encode"]
    rebuilt: dict[str, np.ndarray] = {}
    for kind, branch, columns in encode.transformers_:
        block = X[:, encode.output_indices_[kind]]
        if kind == "own" or "own" in getattr(branch, "named_steps", ()):
            raise _irreversible("that encodes the columns")
        if kind == "numeric":
            for name, step in reversed(getattr(branch, "steps", [])):
                block = _undo(name.partition("-")[2], step, block)
            rebuilt |= dict(zip(columns, block.T, strict=True))
        elif kind in ("ordinal", "binary", "nominal"):
            for column, levels in zip(columns, _decode(branch, block), strict=True):
                rebuilt[column] = np.where(levels == MISSING, np.array(None), levels)
        elif kind != "remainder":
            rebuilt[columns[0]] = pd.to_datetime(features[columns[0]], unit="D").dt.round("s")
    rest = features.drop(columns=list(rebuilt))
    return pd.concat([rest, pd.DataFrame(rebuilt, features.index)], axis=1)[features.columns]


def _undo(name: str, step: Any, block: np.ndarray) -> np.ndarray:
    if hasattr(step, "missing_values") and not step.add_indicator:
        return block
    if name == "log":
        return np.sign(block) * np.expm1(np.abs(block))
    # Without `inverse_func`, a FunctionTransformer would hand back its input.
    if not hasattr(step, "inverse_transform") or getattr(step, "inverse_func", True) is None:
        raise _irreversible(name)
    return np.asarray(step.inverse_transform(block))


def _irreversible(step: str) -> InputError:
    return InputError(f"The step {step} cannot be undone, so rows cannot be reconstructed.")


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
            named = len(rare) == 1 and not levels[pooled][0].startswith(STAND_IN)
            levels = np.append(levels[~pooled], levels[pooled] if named else POOLED)
        stop = start + len(levels) - bool(dummies.drop)
        votes, start = block[:, start:stop], stop
        if dummies.drop:
            votes = np.column_stack([1 - votes.sum(axis=1), votes])
        yield levels[votes.argmax(axis=1)]


def _named(scores: Any, prefix: str, names: list[str] | None) -> pd.DataFrame:
    X = scores.toarray() if issparse(scores) else np.asarray(scores)
    return pd.DataFrame(X, columns=names or [f"{prefix}{j + 1}" for j in range(X.shape[1])])
