"""A fitted pipeline as an MLflow model that loads and serves where Eigenflow is not installed."""

import json
import logging
import sys
from copy import copy
from dataclasses import asdict
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import mlflow.sklearn
from mlflow.models import Model
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import FeatureUnion, Pipeline

from eigenflow.arms.pls import PLS
from eigenflow.arms.pooling import known_schema
from eigenflow.config.objects import title
from eigenflow.config.trust import package
from eigenflow.errors import EigenflowError
from eigenflow.shipping import served_classifier
from eigenflow.shipping.respelling import with_respelling
from eigenflow.shipping.signature import signature
from eigenflow.shipping.storable import Unstorable, dump, load_back
from eigenflow.tables.records import Table

FORMAT = 2
CARD, PIPELINE, SCHEMA = "MLmodel", "model.skops", "schema.json"

_STOCK = {"numpy": "numpy", "pandas": "pandas", "sklearn": "scikit-learn", "scipy": "scipy"}


def save(pipeline: Pipeline, table: Table, model: Model, path: Path) -> None:
    """Write the model's folder. A pipeline that cannot predict serves its components instead."""
    whole = with_respelling(_of_stock_parts(pipeline), table)
    if not hasattr(whole, "predict"):
        whole[-1].predict = copy(whole[-1]).transform  # MLflow serves nothing but `predict`.
    try:
        content, types = dump(whole)
        foreign = set(map(package, types)) - _STOCK.keys() - sys.stdlib_module_names
        if foreign:
            load_back(content, types)
    except Unstorable as error:
        raise EigenflowError(
            f"The fitted pipeline of {title(pipeline)} cannot be stored: {error}. Replace that "
            "part, or use eigenflow.compare, which stores nothing."
        ) from None
    loader = Path(served_classifier.__file__) if hasattr(whole, "predict_proba") else None
    # Given the pipeline, MLflow would save it a second time, uncompressed, and load it back.
    mlflow.sklearn.save_model(
        DummyRegressor(),
        str(path),
        mlflow_model=model,
        code_paths=[str(loader)] if loader else None,
        serialization_format="skops",
        skops_trusted_types=types,
        signature=signature(pipeline, table),
        pip_requirements=_requirements(frozenset(foreign)),
        metadata={"eigenflow": {"format": FORMAT}},
    )
    if loader:  # MLflow's own would ignore the parameter that asks for probabilities.
        flavor = model.flavors["python_function"]
        flavor["loader_module"] = loader.stem
        del flavor["model_path"]
    model.model_size_bytes = (path / PIPELINE).write_bytes(content)
    model.save(str(path / CARD))
    schema = known_schema(pipeline, table.schema)
    (path / SCHEMA).write_text(json.dumps(asdict(schema)), encoding="utf-8")


def _of_stock_parts(part: Any) -> Any:
    """With any PLS step, the only class of ours in a pipeline, as scikit-learn's."""
    if isinstance(part, PLS):
        return part.as_stock()
    for attribute in ("steps", "transformer_list"):
        if isinstance(part, Pipeline | FeatureUnion) and (held := vars(part).get(attribute)):
            part = copy(part)
            setattr(part, attribute, [(name, _of_stock_parts(step)) for name, step in held])
    return part


@cache
def _requirements(foreign: frozenset[str]) -> list[str]:
    """A package may come under another name, as xgboost does in xgboost-cpu."""
    names = {"mlflow", "skops", *_STOCK.values()}
    installed = packages_distributions() if foreign else {}
    for module in sorted(foreign):
        if module not in installed:
            logging.getLogger(__name__).warning(
                f"The module {module} is in no installed package, and its code is not stored. "
                "Put it on PYTHONPATH wherever the model is loaded."
            )
        names.update(installed.get(module, ()))
    return [f"{name}=={version(name)}" for name in sorted(names)]
