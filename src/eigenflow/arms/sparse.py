"""Preprocessing that leaves a sparse matrix sparse. PCA centres it, without filling it."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from eigenflow.arms.columns import ColumnKinds
from eigenflow.arms.estimators import takes_sparse
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.steps import build_step
from eigenflow.config import Config, objects
from eigenflow.config.objects import title
from eigenflow.errors import InputError
from eigenflow.pca.sparse import USUAL_K, component_cap, is_small
from eigenflow.tables.records import Table

_FEWEST_K = 20
"""Enough for a scree plot, whatever k is asked for."""


class SparsePreprocessing(Preprocessing):
    @classmethod
    def of_matrix(cls, table: Table, config: Config) -> Self:
        if config.scaler not in ("standard", "none"):
            raise InputError(
                f"scaler: {config.scaler} does not suit a sparse matrix. Choose standard or none."
            )
        steps = [
            (f"{number}-{title(given).strip('_')}", _step(given, table, config.seed))
            for number, given in enumerate(config.steps, start=1)
        ]
        main, bypass = ColumnKinds.of(table, table.schema.columns), ColumnKinds.of(table, [])
        most = _most_components(table.features.shape, config)
        return cls(config, config.scaler, main, bypass, {}, steps, sparse_k=most)

    @property
    def is_plain(self) -> bool:
        return False

    def pipeline(self) -> Pipeline:
        """It takes any sparse matrix, or dense rows."""
        steps = [("sparse", _as_sparse())]
        if self.steps:
            steps += [*self.steps, ("sparse-again", _as_sparse())]
        if self.scaler == "standard":
            steps.append(("scale", StandardScaler(with_mean=False)))
        return clone(Pipeline(steps))


def preprocessing_for(table: Table, config: Config) -> Preprocessing:
    if table.schema.sparse:
        return SparsePreprocessing.of_matrix(table, config)
    return Preprocessing.of(table, config, config.seed)


def _as_sparse() -> FunctionTransformer:
    return FunctionTransformer(
        csr_array, kw_args={"dtype": "float64"}, feature_names_out="one-to-one"
    )


def _step(given: Any, table: Table, seed: int) -> Any:
    if given == "log" and table.features.min() >= 0:
        return FunctionTransformer(np.log1p, feature_names_out="one-to-one")
    if not objects.is_name(given):
        step = build_step(given, table.features.shape[1], seed)
        if takes_sparse(step):
            return step
    raise InputError(
        f"steps: {title(given)} cannot take this sparse matrix. Those that can are log, if no "
        "value is negative, and transformers such as sklearn.preprocessing.Normalizer."
    )


def _most_components(shape: tuple[int, int], config: Config) -> int:
    cap, asked = component_cap(shape), config.components
    if is_small(shape):
        return cap
    if asked in ("elbow", "parallel") and min(cap, USUAL_K) < min(shape):
        raise InputError(
            f"components: the rule {asked} needs the whole spectrum, and only the leading "
            "components of a sparse matrix are taken. Give a number, or auto."
        )
    if not isinstance(asked, list):
        return min(cap, USUAL_K)
    if cap < min(asked[-1], *shape):
        raise InputError(
            f"components is {asked[-1]:,}, but the cap for a sparse matrix of {shape[0]:,} by "
            f"{shape[1]:,} is {cap:,}. Ask for fewer."
        )
    return min(cap, max(asked[-1], _FEWEST_K))
