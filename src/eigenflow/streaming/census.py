"""From a tally to the preprocessing of all rows, and the moments of its output."""

import numpy as np
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import StandardScaler

from eigenflow.arms.preprocessing import build_design, preprocessor
from eigenflow.errors import InputError
from eigenflow.evaluation.fast.encoding import pca_columns
from eigenflow.pca.eigen import EPS
from eigenflow.pca.moments import Moments
from eigenflow.shipping.fitting import raw_features
from eigenflow.streaming.levels import Levels, miniature
from eigenflow.streaming.quantiles import counted, imputed, needed_ranks, quantile
from eigenflow.streaming.ranks import Pass, order_statistics
from eigenflow.streaming.recipe import Recipe
from eigenflow.streaming.records import Census
from eigenflow.streaming.scan import Tally
from eigenflow.streaming.terms import VALUE
from eigenflow.streaming.weights import label_weights, read_codings, weighted
from eigenflow.tables.records import Table

_QUANTILES = {"minmax": (0.0, 1.0), "robust": (0.25, 0.25, 0.5, 0.75, 0.75)}
"""Rows at these quantiles teach a scaler what all rows would."""


def take_census(
    sample: Table, levels: dict[str, Levels], tally: Tally, recipe: Recipe, each_piece: Pass
) -> Census:
    """Medians, quartiles and ranges need further passes, if the config uses any."""
    config, n = sample.config, tally.rows
    small = miniature(sample, levels)
    origins = np.array(build_design(small).origins, object)
    with config_context(transform_output="default"):
        prepare = preprocessor(small).fit(raw_features(small))
        _fill_ordinals(prepare["encode"], small, levels)
        codings = read_codings(prepare["encode"], small, origins)
    offset, weights = label_weights(codings, levels, recipe, len(origins))

    gaps = _gap_counts(sample, tally)
    numeric = [name for name in pca_columns(sample) if name not in levels]
    shares = _QUANTILES.get(config.scaler, ())
    wanted = {name: needed_ranks(n, gaps.get(name, 0), shares, config.impute) for name in numeric}
    ranked = order_statistics(
        {name: ranks for name, ranks in wanted.items() if ranks},
        sample.features,
        recipe,
        each_piece,
    )
    fills = _means(numeric, gaps, tally, recipe)
    for j, name in enumerate(numeric):  # Numeric columns come first.
        if config.impute == "median" and name in gaps:
            fills[j] = quantile(ranked[name].__getitem__, n - gaps[name], 0.5)
        elif config.impute == "median":  # Only new rows will need it: not worth two passes.
            fills[j] = sample.features[name].median()
        weights[name, VALUE] = {j: 1.0}
        weights[name, None] = {j: fills[j] - recipe.numeric[name]}
    if numeric:
        prepare["encode"].named_transformers_["numeric"].statistics_ = fills
    moments = weighted(tally, weights, offset)
    _require_finite(moments, origins)

    if config.scaler == "none":
        return Census(gaps, small, prepare, moments)
    if config.scaler == "standard":
        centre, scale = fit_standard(prepare["scale"], moments)
    else:
        columns = [
            imputed(ranked.get(name, {}), gaps.get(name, 0), fill)
            for name, fill in zip(numeric, fills, strict=True)
        ] + [
            counted(values, np.array(list(levels[name].counts.values())))
            for name, coding in codings.items()
            for values in np.array([coding.values[level] for level in levels[name].counts]).T
        ]
        rows = np.array([[quantile(column, n, q) for column in columns] for q in shares])
        scaler = prepare["scale"].fit(rows)
        robust = config.scaler == "robust"
        centre, scale = (scaler.center_, scaler.scale_) if robust else (rows[0], 1 / scaler.scale_)
    mean = (moments.mean - centre + moments.remainder) / scale
    return Census(gaps, small, prepare, Moments(n, mean, moments.scatter / np.outer(scale, scale)))


def fit_standard(scaler: StandardScaler, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Give a fitted scaler the mean and deviation of `moments`, which are returned."""
    variance = np.maximum(moments.scatter.diagonal(), 0) / moments.rows
    deviation = np.sqrt(variance)
    deviation[deviation <= 4 * EPS * np.abs(moments.mean)] = 1.0
    scaler.mean_, scaler.n_samples_seen_ = moments.mean, moments.rows
    if scaler.with_std:
        scaler.var_, scaler.scale_ = variance, deviation
    return moments.mean, deviation


def _gap_counts(sample: Table, tally: Tally) -> dict[str, int]:
    shares = dict(zip(tally.moments.terms, tally.moments.moments.mean, strict=True))
    names = [name for name in sample.schema.columns if (name, None) in shares]
    return {name: round(shares[name, None] * tally.rows) for name in names}


def _means(names: list[str], gaps: dict[str, int], tally: Tally, recipe: Recipe) -> np.ndarray:
    """Each column's mean without its gaps."""
    filled = tally.moments.over([(name, VALUE) for name in names])
    stand_ins = np.array([recipe.numeric[name] for name in names])
    known = tally.rows - np.array([gaps.get(name, 0) for name in names])
    return stand_ins + (filled.mean - stand_ins + filled.remainder) * tally.rows / known


def _fill_ordinals(encode: ColumnTransformer, small: Table, levels: dict[str, Levels]) -> None:
    for kind, branch, names in encode.transformers_:
        for j, name in enumerate(names if kind == "ordinal" else ()):
            counts = np.array([levels[name].counts[level] for level in small.schema.levels[name]])
            ranks = np.arange(len(counts))
            median = quantile(counted(ranks, counts), counts.sum(), 0.5)
            mean = ranks @ counts / counts.sum()
            branch["unseen"].statistics_[j] = mean if small.config.impute == "mean" else median


def _require_finite(moments: Moments, origins: np.ndarray) -> None:
    if not (finite := np.isfinite(moments.scatter.diagonal())).all():
        raise InputError(
            f"Column {origins[finite.argmin()]!r} holds a value too large to square. "
            "Name it with --missing, or drop the column."
        )
