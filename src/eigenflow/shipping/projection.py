"""The part of a shipped pipeline that leads from raw columns to components."""

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer


def projection(pipeline: Pipeline) -> Pipeline | None:
    """The fitted steps up to PCA, laid out as `fit_pca_pipeline` does; `None` without PCA."""
    if not hasattr(pipeline, "predict"):
        return pipeline
    steps = pipeline.steps[:-1]
    if "features" in pipeline.named_steps:  # Some columns bypass PCA.
        steps = pipeline["features"].named_transformers["main"].steps
    if steps[-1][0] != "pca":
        return None
    return Pipeline([*steps, ("name", FunctionTransformer(_named))])


def _named(scores: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(scores), columns=[f"PC{j + 1}" for j in range(scores.shape[1])])
