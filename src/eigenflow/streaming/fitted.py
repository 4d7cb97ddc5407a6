"""Stock scikit-learn steps that are fitted as if on all rows, from what is known of those.

Each step was first fitted on a few rows, which gave it its shape; here it gets its numbers.
"""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from eigenflow.arms.scaling import parts_of, shared
from eigenflow.pca.eigen import EPS
from eigenflow.pca.moments import Moments
from eigenflow.pca.spectrum import Spectrum


def set_fills(imputer: SimpleImputer, fills: np.ndarray) -> None:
    imputer.statistics_ = fills


def set_moments(scaler: Any, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Give a `standard_scaler` the mean and deviation of `moments`, which are returned."""
    variance = np.maximum(moments.scatter.diagonal(), 0) / moments.rows
    deviation = np.sqrt(variance)
    deviation[deviation <= 4 * EPS * np.abs(moments.mean)] = 0.0
    parts = list(parts_of(scaler))
    deviation = shared(deviation, [at for part, at in parts if isinstance(part, Pipeline)])
    deviation[deviation == 0] = 1.0
    for part, at in parts:
        if isinstance(part, Pipeline):
            part["factor"].var_, part["factor"].scale_ = deviation[at][:1] ** 2, deviation[at][:1]
            part = part["centre"]
        part.mean_, part.n_samples_seen_ = moments.mean[at], moments.rows
        if part.with_std:
            part.var_, part.scale_ = variance[at], deviation[at]
    return moments.mean, deviation


def placeholder_rows(spectrum: Spectrum, k: int) -> np.ndarray:
    """Enough made-up rows to fit the steps that `with_spectrum` takes."""
    return np.random.default_rng(0).standard_normal((k + 2, len(spectrum.mean)))


def with_spectrum(pipeline: Pipeline, spectrum: Spectrum, moments: Moments, k: int) -> Pipeline:
    """The same pipeline, its steps `centre` (if any) and `pca` now being those of `moments`."""
    pca, kept = pipeline["pca"], spectrum.first(k)
    pca.mean_, pca.n_samples_ = spectrum.mean, spectrum.rows
    if "centre" in pipeline.named_steps:
        pca.mean_ = spectrum.mean - set_moments(pipeline["centre"], moments)[0]
    pca.components_, pca.explained_variance_ = kept.components, kept.eigenvalues
    pca.explained_variance_ratio_ = kept.explained_variance_ratio
    pca.singular_values_ = np.sqrt(kept.eigenvalues * (spectrum.rows - 1))
    pca.noise_variance_ = spectrum.eigenvalues[k:].sum() / max(1, len(spectrum.mean) - k)
    return pipeline
