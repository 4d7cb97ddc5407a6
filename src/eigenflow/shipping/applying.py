"""Put new rows through a shipped pipeline, chunk by chunk."""

from collections.abc import Callable, Iterator

import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.quiet import quiet
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.shipping.components import reconstruct
from eigenflow.shipping.served_classifier import predictions
from eigenflow.shipping.vector_column import as_vectors
from eigenflow.tables.conform import conform_chunks
from eigenflow.tables.records import Schema


def answers(
    job: str, pipeline: Pipeline, schema: Schema, config: Config, vector: bool | None = None
) -> Iterator[pd.DataFrame]:
    """The table's rows in their order: the identifiers that it has, then the answer's columns.

    `vector` is whether components come as one column; by default, as the study decided.
    """
    if vector and job != "transform":
        raise InputError("Reconstructed rows are no vector of components. Ask for one of the two.")
    if vector is None:
        vector = schema.writes_vector and job == "transform"
    for features, identifiers in conform_chunks(config, schema):
        with quiet():
            answered = _JOBS[job](pipeline, features).reset_index(drop=True)
        if vector:
            answered = as_vectors(answered, features, schema)
        clashing = {name: f"{name} (input)" for name in identifiers if name in answered}
        yield pd.concat(
            [identifiers.rename(columns=clashing).reset_index(drop=True), answered], axis=1
        )


_JOBS: dict[str, Callable[[Pipeline, pd.DataFrame], pd.DataFrame]] = {
    "predict": predictions,
    "transform": lambda pipeline, features: pipeline.transform(features),
    "reconstruct": reconstruct,
}
