"""A fitted pipeline as an MLflow model that loads and serves where Eigenflow is not installed."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import mlflow.sklearn
import skops.io
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType
from sklearn.pipeline import Pipeline

from eigenflow.tables.records import Table
from eigenflow.tracking.tags import FORMAT_VERSION

_REQUIREMENTS = ("mlflow", "numpy", "pandas", "scikit-learn", "scipy", "skops")


def save(pipeline: Pipeline, table: Table, model: Model, path: Path) -> None:
    """Write the model's folder. A pipeline that cannot predict serves its components instead."""
    predicts = hasattr(pipeline, "predict")
    mlflow.sklearn.save_model(
        pipeline,
        str(path),
        mlflow_model=model,
        signature=ModelSignature(_inputs(table), _labels(table) if predicts else _scores(pipeline)),
        pyfunc_predict_fn="predict" if predicts else "transform",
        # Left to itself, MLflow spends seconds loading the model in a subprocess to find these.
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        serialization_format="skops",
        skops_trusted_types=skops.io.get_untrusted_types(data=skops.io.dumps(pipeline)),
        metadata={"eigenflow": {"format": FORMAT_VERSION, "schema": asdict(table.schema)}},
    )


def _inputs(table: Table) -> Schema:
    """Whole numbers reach a model as integers, or as floats once there is a gap.

    No numeric type of MLflow's accepts both, so such columns take any.
    """
    head = table.features[list(table.schema.numeric)].head(1000)
    whole = (head.round().eq(head) | head.isna()).all()
    kinds = {name: AnyType() if whole[name] else DataType.double for name in head}
    return Schema(
        [ColSpec(kinds.get(name, DataType.string), name) for name in table.schema.columns]
    )


def _labels(table: Table) -> Schema:
    kinds = {str: DataType.string, bool: DataType.boolean, int: DataType.long}
    kind = kinds.get(type(table.schema.classes[0])) if table.schema.classes else None
    return Schema([ColSpec(kind or DataType.double, table.schema.target)])


def _scores(pipeline: Pipeline) -> Schema:
    return Schema([ColSpec(DataType.double, name) for name in pipeline[-1].get_feature_names_out()])
