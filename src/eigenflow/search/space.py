"""Which rows are searched and by what distance, and the projection that preserves it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler, normalize

from eigenflow.arms.arm import Trainer
from eigenflow.arms.columns import raw_features
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.config import Config
from eigenflow.config.fields import Distance
from eigenflow.errors import InputError
from eigenflow.search.overlap import NEAREST
from eigenflow.tables.embeddings import asks_for_search, is_one_vector, sample_size
from eigenflow.tables.hashing import twin_codes
from eigenflow.tables.records import Table

MARGIN = 0.1
FEWEST_ROWS = 5 * NEAREST
UNIT_LENGTH = "unit-length"
"""The step after PCA under cosine. With it, a store may rank by any of the three distances."""


@dataclass(frozen=True)
class Search:
    distance: Distance
    is_vector: bool
    """Whether a row is one vector, which keeps its shape, or columns that are scaled."""
    preprocessing: Preprocessing
    rows: np.ndarray
    """Positions of distinct rows, shuffled. A copy would be a neighbour that no k can lose."""
    all_rows: int
    """How many distinct rows they are a sample of. Of a streamed table, an estimate."""

    @property
    def is_plain_pca(self) -> bool:
        """Whether the study's own PCA preserves the distance."""
        return self.distance == "euclidean" and not self.is_vector

    def fit(self, table: Table, rows: np.ndarray, k: int) -> tuple[Pipeline, Pipeline]:
        """The preprocessing and the projection to k numbers, as learned from these rows."""
        front, X = Trainer(raw_features(table, rows), None).preprocessed(self.preprocessing)
        return front, _projection(X, self.distance, min(k, X.shape[1]))


def search_for(table: Table, config: Config, preprocessing: Preprocessing) -> Search | None:
    """`None` for a study that measures no neighbours."""
    schema, asked = table.schema, asks_for_search(config)
    if table.target is not None or not (asked or schema.vectors):
        return None
    if schema.sparse:
        raise InputError(
            "Neighbours are not measured in a sparse matrix. Give it a target, or leave out goal "
            "and distance, and choose k with components or variance."
        )
    is_vector = is_one_vector(schema, config)
    distance = config.distance or ("cosine" if is_vector else "euclidean")
    rows = _distinct(table.features, distance if is_vector else None)
    if len(rows) < FEWEST_ROWS:
        if not asked:
            return None
        raise InputError(
            f"Measuring each row's {NEAREST} nearest neighbours takes {FEWEST_ROWS} distinct rows, "
            f"and this table has {len(rows)}. Bring more, or leave out goal and distance."
        )
    if is_vector and preprocessing.scaler == "standard":  # It would move the origin.
        preprocessing = preprocessing.unscaled
    size = config.sample_rows or sample_size(len(schema.columns))
    sample = np.random.default_rng(config.seed).permutation(rows)[:size]
    everywhere = round(len(rows) * table.total_rows / table.rows)
    return Search(distance, is_vector, preprocessing, sample, everywhere)


def wanted_share(config: Config) -> float | None:
    """Of each row's neighbours, under the goal `compress`."""
    if config.goal != "compress":
        return None
    return config.share or round(1 - (MARGIN if config.margin is None else config.margin), 12)


def _distinct(features: pd.DataFrame, distance: Distance | None) -> np.ndarray:
    """The first of each set of equal rows, except those that have no place to be near to."""
    usable = ~pd.Series(twin_codes(features)).duplicated().to_numpy()
    usable &= features.notna().any(axis=1).to_numpy()
    if distance in ("cosine", "dot"):
        usable &= features.any(axis=1).to_numpy()
    return np.flatnonzero(usable)


def _projection(X: np.ndarray, distance: Distance, k: int) -> Pipeline:
    """Fitted, of stock parts. With k at the width of `X` it is a rotation, and loses nothing."""
    if distance == "cosine":
        X = normalize(X)
    if (lacking := k + 1 - len(X)) > 0:  # Directions that these few rows leave open are random.
        noise = np.random.default_rng(0).standard_normal((lacking, X.shape[1]))
        X = np.vstack([X, X.mean(axis=0) + 1e-5 * X.std(axis=0).mean() * noise])
    pca = ("pca", PCA(k, svd_solver="covariance_eigh" if 2 * len(X) > X.shape[1] else "full"))
    if distance == "euclidean":
        return Pipeline([("centre", StandardScaler(with_std=False)), pca]).fit(X)
    # Centring would change angles and products. Rows beside their opposites have a mean of 0, so
    # their PCA is the uncentred one, and exact where `TruncatedSVD` approximates.
    mirrored = np.stack([X, -X], axis=1).reshape(-1, X.shape[1])
    scores = pca[1].fit(mirrored).transform(X[:1])
    unit = [(UNIT_LENGTH, Normalizer().fit(scores))] if distance == "cosine" else []
    return Pipeline([pca, *unit])
