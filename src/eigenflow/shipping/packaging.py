"""A fitted pipeline as an MLflow model that loads and serves where Eigenflow is not installed.

This writes the folder of MLflow's scikit-learn flavour itself. `mlflow.sklearn.save_model` would
need the pipeline saved once beforehand, to learn its types, and would then load it back as well.
"""

import json
import platform
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED

import numpy as np
import skops.io
import yaml
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from eigenflow.shipping.respelling import parsed, with_respelling
from eigenflow.tables.records import Table
from eigenflow.tracking.tags import FORMAT_VERSION

CARD, PIPELINE, SCHEMA = "MLmodel", "model.skops", "schema.json"

_SERVED = "served.skops"
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "scikit-learn", "scipy", "skops")


def save(pipeline: Pipeline, table: Table, model: Model, path: Path) -> None:
    """Write the model's folder. A pipeline that cannot predict serves its components instead."""
    predicts = hasattr(pipeline, "predict")
    path.mkdir(parents=True, exist_ok=True)
    _dump(whole := with_respelling(pipeline, table), path / PIPELINE)
    if not predicts:
        _dump(_predicting_components(whole), path / _SERVED)
    for name, text in (_environment() | {SCHEMA: json.dumps(asdict(table.schema))}).items():
        (path / name).write_text(text, encoding="utf-8")
    model.signature = ModelSignature(
        _inputs(table), _labels(table) if predicts else _scores(pipeline)
    )
    model.metadata = {"eigenflow": {"format": FORMAT_VERSION}}
    model.model_size_bytes = (path / PIPELINE).stat().st_size
    model.add_flavor(
        "python_function",
        loader_module="mlflow.sklearn",
        model_path=PIPELINE if predicts else _SERVED,
        predict_fn="predict",
        python_version=platform.python_version(),
        env={"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
    )
    model.add_flavor(
        "sklearn",
        pickled_model=PIPELINE,
        sklearn_version=version("scikit-learn"),
        serialization_format="skops",
        skops_trusted_types=skops.io.get_untrusted_types(file=path / PIPELINE),
        code=None,
    )
    model.save(str(path / CARD))


def _dump(pipeline: Pipeline, file: Path) -> None:
    """Most of a skops file is indented JSON, which the quickest compression all but removes."""
    skops.io.dump(pipeline, file, compression=ZIP_DEFLATED, compresslevel=1)


def _predicting_components(pipeline: Pipeline) -> Pipeline:
    """MLflow serves only `predict`, so this ends in a regression that returns its input."""
    identity = LinearRegression()
    identity.feature_names_in_ = names = pipeline[-1].get_feature_names_out()
    identity.coef_, identity.intercept_ = np.eye(len(names)), 0.0
    return Pipeline([*pipeline.steps, ("identity", identity)])


@cache
def _environment() -> dict[str, str]:
    """The files from which MLflow builds an environment for the model, by name."""
    python, pins = platform.python_version(), [f"{n}=={version(n)}" for n in _REQUIREMENTS]
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip", "setuptools", "wheel"],
        "dependencies": ["-r requirements.txt"],
    }
    return {
        "requirements.txt": "\n".join([*pins, ""]),
        "conda.yaml": yaml.safe_dump(conda),
        "python_env.yaml": yaml.safe_dump(virtualenv),
    }


def _inputs(table: Table) -> Schema:
    """`double` and `string`, but `any` for a column whose type in pandas depends on the rows.

    MLflow refuses integers for a `double`, and for a `string` both numbers and a column of gaps.
    """
    schema, head = table.schema, table.features.head(1000)
    numbers = head[list(schema.numeric)]
    loose = {*numbers.columns[numbers.round().eq(numbers).any()]}
    loose |= {*table.features.columns[table.features.isna().any()]}
    loose |= {name for name, levels in schema.levels.items() if any(map(parsed, levels))}

    def kind(name: str) -> AnyType | DataType:
        if name in loose or schema.missing:
            return AnyType()
        return DataType.string if name in schema.levels else DataType.double

    return Schema([ColSpec(kind(name), name) for name in schema.columns])


def _labels(table: Table) -> Schema:
    kinds = {str: DataType.string, bool: DataType.boolean, int: DataType.long}
    kind = kinds.get(type(table.schema.classes[0])) if table.schema.classes else None
    return Schema([ColSpec(kind or DataType.double, table.schema.target)])


def _scores(pipeline: Pipeline) -> Schema:
    return Schema([ColSpec(DataType.double, name) for name in pipeline[-1].get_feature_names_out()])
