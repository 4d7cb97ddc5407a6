"""MLflow's loader for a classifier that can answer with probabilities.

This file is copied into the model's folder, so it imports nothing of Eigenflow's.
"""

from typing import Any

import numpy as np
import pandas as pd

PARAMETER = "probabilities"


def predictions(pipeline: Any, features: Any) -> pd.DataFrame:
    """`prediction`, and `probability_LABEL` for each class where the model has probabilities."""
    X, model = pipeline[:-1].transform(features), pipeline[-1]
    columns = {"prediction": np.ravel(model.predict(X))}
    if hasattr(model, "predict_proba"):
        names = (f"probability_{label}" for label in model.classes_)
        columns |= zip(names, model.predict_proba(X).T, strict=True)
    return pd.DataFrame(columns)


class Served:
    def __init__(self, pipeline: Any) -> None:
        self.sklearn_model, self.predict_proba = pipeline, pipeline.predict_proba

    def get_raw_model(self) -> Any:
        return self.sklearn_model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        if params and params.get(PARAMETER):
            answers = predictions(self.sklearn_model, data)
            return answers.set_axis(data.index) if isinstance(data, pd.DataFrame) else answers
        return self.sklearn_model.predict(data)


def _load_pyfunc(path: str) -> Served:
    """MLflow calls this by name."""
    import mlflow.sklearn

    return Served(mlflow.sklearn.load_model(path))
