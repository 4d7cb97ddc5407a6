"""What later runs need to know of a study's table, once the table itself has changed."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.pipeline import Pipeline

from eigenflow.arms.columns import raw_features
from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.monitoring.review import require_known
from eigenflow.pca.decompose import decompose
from eigenflow.pca.drift import Reference
from eigenflow.pca.rules import for_variance
from eigenflow.pca.spectrum import Spectrum
from eigenflow.tables.categories import match_levels
from eigenflow.tables.fingerprints import Fingerprints
from eigenflow.tables.records import Schema, Table

FORMAT = 1
WATCHED_VARIANCE = 0.8


@dataclass(frozen=True)
class DriftReference:
    reference: Reference
    rows: Fingerprints

    @classmethod
    def of(cls, table: Table, pca: Pipeline, seed: int) -> Self:
        """`pca` is the study's fitted pipeline from raw columns to components."""
        X = preprocessed(pca, raw_features(table))
        spectrum = decompose(X)
        k = watched(spectrum)
        return cls(Reference.of(spectrum, X, k, seed), Fingerprints.of(table.features))

    def to_bytes(self) -> bytes:
        facts = {
            "format": FORMAT,
            "reference": self.reference.to_dict(),
            "salt": self.rows.salt,
            "columns": self.rows.columns,
        }
        file = io.BytesIO()
        np.savez(file, facts=np.bytes_(json.dumps(facts)), hashes=self.rows.hashes)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            facts, hashes = json.loads(stored["facts"].item()), stored["hashes"]
        require_known(facts["format"], FORMAT)
        rows = Fingerprints(facts["salt"], tuple(facts["columns"]), hashes)
        return cls(Reference.from_dict(facts["reference"]), rows)


@dataclass(frozen=True)
class ReferenceStudy:
    """An earlier study with one of its fitted pipelines."""

    name: str
    """As a sentence calls it, such as `version 3`."""
    pipeline: Pipeline
    schema: Schema
    memory: DriftReference

    def lacking(self, schema: Schema) -> list[str]:
        """The columns that the pipeline needs, and that `schema` lacks or has as another kind."""
        there = {(name, name in schema.levels) for name in schema.columns}
        return [c for c in self.schema.columns if (c, c in self.schema.levels) not in there]

    def respelled(self, table: Table) -> pd.DataFrame:
        """The table's features, with categories spelled as this study knew them."""
        features = raw_features(table)
        for name, known in self.schema.levels.items():
            features[name] = features[name].replace(spellings(table.schema.levels[name], known))
        return features


def require_watchable(table: Table) -> None:
    if table.schema.sparse:
        raise InputError(
            "A sparse matrix cannot be scheduled: drift is measured on a whole spectrum, and it "
            "has only its first components. Repeat `eigenflow run`, and compare with `diff`."
        )


def spellings(labels: Sequence[Any], known: Sequence[Any]) -> dict[str, str]:
    """The `known` spelling of each label that has another one now, such as `MALE` for `Male`."""
    labels, known = ([v for v in values if isinstance(v, str)] for values in (labels, known))
    matches = zip(labels, match_levels(labels, known), strict=True)
    return {label: level for label, level in matches if level and level not in labels}


def watched(spectrum: Spectrum) -> int:
    """How many components drift is measured on.

    Not the models' k, which is often all of them: then nothing could turn, and Q would be 0. And
    not between two eigenvalues that nearly tie, as chance alone then turns the subspace.
    """
    most = max(min(for_variance(spectrum, WATCHED_VARIANCE), spectrum.rank // 2), 1)
    values = spectrum.eigenvalues[: most + 1]
    # The log of an eigenvalue has a standard error of sqrt(2 / n).
    clear = np.flatnonzero(-np.diff(np.log(values)) > 4 * np.sqrt(2 / spectrum.rows))
    return int(clear[-1]) + 1 if len(clear) else most


def preprocessed(pca: Pipeline, features: pd.DataFrame) -> np.ndarray:
    """Rows as the PCA step of a fitted `pca` pipeline receives them."""
    with quiet(), config_context(transform_output="default"):
        return np.asarray(pca[: list(pca.named_steps).index("pca")].transform(features), float)
