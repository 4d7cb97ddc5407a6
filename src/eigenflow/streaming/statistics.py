"""From a tally to the preprocessing of all rows, and the moments of its output."""

import numpy as np
from sklearn.compose import ColumnTransformer

from eigenflow.arms.arm import Trainer
from eigenflow.arms.columns import pca_columns, raw_features
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation.design import build_design
from eigenflow.pca.moments import Moments
from eigenflow.streaming.coefficients import label_coefficients, read_codings, weighted
from eigenflow.streaming.fitted import set_fills, set_moments
from eigenflow.streaming.levels import Levels, level_template
from eigenflow.streaming.quantiles import counted, imputed, needed_ranks, quantile
from eigenflow.streaming.ranks import Pass, order_statistics
from eigenflow.streaming.records import TableStatistics
from eigenflow.streaming.scan import Tally
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.streaming.terms import VALUE
from eigenflow.tables.records import Table

_QUANTILES = {"minmax": (0.0, 1.0), "robust": (0.25, 0.25, 0.5, 0.75, 0.75)}
"""Rows at these quantiles teach a scaler what all rows would."""


def exact_statistics(
    sample: Table, levels: dict[str, Levels], tally: Tally, schema: ChunkSchema, each_piece: Pass
) -> TableStatistics:
    """Medians, quartiles and ranges need further passes, if the config uses any."""
    config, n = schema.config, tally.rows
    template = level_template(sample, levels, config)
    preprocessing = Preprocessing.of(template, config)
    origins = np.array(build_design(template, preprocessing).origins, object)
    with quiet():
        prepare = Trainer(raw_features(template), None).preprocessed(preprocessing)[0]
        _fill_ordinals(prepare["encode"], template, levels, config.impute)
        codings = read_codings(prepare["encode"], template, origins)
    offset, coefficients = label_coefficients(codings, levels, schema, len(origins))

    missing = tally.missing(sample.schema.columns)
    numeric = [name for name in pca_columns(sample) if name not in levels]
    shares = _QUANTILES.get(config.scaler, ())
    wanted = {
        name: needed_ranks(n, missing.get(name, 0), shares, config.impute) for name in numeric
    }
    ranked = order_statistics(
        {name: ranks for name, ranks in wanted.items() if ranks},
        sample.features,
        schema,
        each_piece,
    )
    fills = _means(numeric, missing, tally, schema)
    for j, name in enumerate(numeric):  # Numeric columns come first.
        if config.impute == "median" and name in missing:
            fills[j] = quantile(ranked[name].__getitem__, n - missing[name], 0.5)
        elif config.impute == "median":  # Only new rows will need it: not worth two passes.
            fills[j] = sample.features[name].median()
        coefficients[name, VALUE] = {j: 1.0}
        coefficients[name, None] = {j: fills[j] - schema.numeric[name]}
    if numeric:
        set_fills(prepare["encode"].named_transformers_["numeric"], fills)
    moments = weighted(tally, coefficients, offset)
    _require_finite(moments, origins)

    if config.scaler == "none":
        return TableStatistics(template, prepare, moments)
    if config.scaler == "standard":
        centre, scale = set_moments(prepare["scale"], moments)
    else:
        columns = [
            imputed(ranked.get(name, {}), missing.get(name, 0), fill)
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
    return TableStatistics(
        template, prepare, Moments(n, mean, moments.scatter / np.outer(scale, scale))
    )


def _means(
    names: list[str], missing: dict[str, int], tally: Tally, schema: ChunkSchema
) -> np.ndarray:
    """Each column's mean without its missing values."""
    filled = tally.moments.over([(name, VALUE) for name in names])
    stand_ins = np.array([schema.numeric[name] for name in names])
    known = tally.rows - np.array([missing.get(name, 0) for name in names])
    return stand_ins + (filled.mean - stand_ins + filled.remainder) * tally.rows / known


def _fill_ordinals(
    encode: ColumnTransformer, template: Table, levels: dict[str, Levels], impute: str
) -> None:
    def fill(name: str) -> float:
        counts = np.array([levels[name].counts[level] for level in template.schema.levels[name]])
        ranks = np.arange(len(counts))
        if impute == "mean":
            return float(ranks @ counts / counts.sum())
        return quantile(counted(ranks, counts), counts.sum(), 0.5)

    for kind, branch, names in encode.transformers_:
        if kind == "ordinal":
            set_fills(branch["unseen"], np.array([fill(name) for name in names]))


def _require_finite(moments: Moments, origins: np.ndarray) -> None:
    if not (finite := np.isfinite(moments.scatter.diagonal())).all():
        raise InputError(
            f"Column {origins[finite.argmin()]!r} holds a value too large to square. "
            "Name it with --missing, or drop the column."
        )
