"""Seeded tables for tests of schedules: fresh samples of one population, or of a changed one."""

import numpy as np
import pandas as pd

import eigenflow
from eigenflow.arms.pooling import known_schema
from eigenflow.monitoring.reference import DriftReference, ReferenceStudy

QUICK = {"target": "y", "models": "linear", "components": 2, "folds": 3, "repeats": 1, "workers": 1}


def sample(rows=300, seed=0, drifted=False, relabelled=False):
    """Two factors behind six columns. Drift flips correlations and keeps each column's spread."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(rows, 2))
    X = factors.repeat(3, axis=1) + 0.3 * rng.normal(size=(rows, 6))
    frame = pd.DataFrame(X.round(5), columns=list("abcdef"))
    if drifted:
        frame[["b", "e"]] *= -1
    frame["shop"] = rng.choice(["north", "south", "east"], rows)
    return frame.assign(y=np.where(factors[:, int(relabelled)] > 0, "yes", "no"))


def grown(*frames):
    return pd.concat(frames, ignore_index=True)


def studied(frame, **options):
    """A study's result and its recommended pipeline."""
    result = eigenflow.compare(frame, **QUICK | options)
    return result, result.pipelines.get(*result.comparison.recommended)


def earlier(frame, predicting=False, **options):
    result, pipeline = studied(frame, **options)
    pca = result.pipelines.pca
    memory = DriftReference.from_bytes(DriftReference.of(result.table, pca, 0).to_bytes())
    stored = pipeline if predicting else pca
    return ReferenceStudy("the first", stored, known_schema(stored, result.table.schema), memory)
