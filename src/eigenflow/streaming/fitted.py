"""Stock scikit-learn steps that are fitted as if on all rows, from what is known of those.

Each step was first fitted on a few rows, which gave it its shape; here it gets its numbers.
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from eigenflow.pca.eigen import EPS
from eigenflow.pca.moments import Moments
from eigenflow.pca.spectrum import Spectrum


def set_fills(imputer: SimpleImputer, fills: np.ndarray) -> None:
    imputer.statistics_ = fills


def set_moments(scaler: StandardScaler, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Give the scaler the mean and deviation of `moments`, which are returned."""
    variance = np.maximum(moments.scatter.diagonal(), 0) / moments.rows
    deviation = np.sqrt(variance)
    deviation[deviation <= 4 * EPS * np.abs(moments.mean)] = 1.0
    scaler.mean_, scaler.n_samples_seen_ = moments.mean, moments.rows
    if scaler.with_std:
        scaler.var_, scaler.scale_ = variance, deviation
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
