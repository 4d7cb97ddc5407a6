"""From a tally to the preprocessing of all rows, and the moments of its output."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import StandardScaler

from eigenflow.errors import InputError
from eigenflow.evaluation.encoding import pca_columns
from eigenflow.evaluation.pipelines import raw_features
from eigenflow.evaluation.preprocess import build_design, preprocessor
from eigenflow.pca.eigen import EPS
from eigenflow.pca.moments import Moments
from eigenflow.streaming.levels import Levels, miniature
from eigenflow.streaming.ranks import Pass, order_statistics
from eigenflow.streaming.recipe import Recipe
from eigenflow.streaming.records import Census
from eigenflow.streaming.scan import Tally
from eigenflow.streaming.terms import VALUE, Term
from eigenflow.tables.records import Table

_QUANTILES = {"minmax": (0.0, 1.0), "robust": (0.25, 0.25, 0.5, 0.75, 0.75)}
"""Rows at these quantiles teach a scaler what all rows would."""

Ranked = Callable[[int], float]
"""A column's value at a rank from 0."""


class UntrackedLabels(Exception):
    """Labels get a dummy, but had no term in the pass."""

    def __init__(self, labels: dict[str, frozenset[str]]) -> None:
        self.labels = labels


@dataclass(frozen=True)
class _Coding:
    """How one categorical column is encoded."""

    outputs: np.ndarray
    """Its positions among the encoded columns."""
    values: dict[str | None, np.ndarray]
    """What each level puts there."""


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
        codings = _codings(prepare["encode"], small, origins)
    offset, weights = _label_weights(codings, levels, recipe, len(origins))

    gaps = _gap_counts(sample, tally)
    numeric = [name for name in pca_columns(sample) if name not in levels]
    shares = _QUANTILES.get(config.scaler, ())
    wanted = {name: _ranks(n, gaps.get(name, 0), shares, config.impute) for name in numeric}
    ranked = order_statistics(
        {name: ranks for name, ranks in wanted.items() if ranks},
        sample.features,
        recipe,
        each_piece,
    )
    fills = _means(numeric, gaps, tally, recipe)
    for j, name in enumerate(numeric):  # Numeric columns come first.
        if config.impute == "median":
            known = n - gaps.get(name, 0)
            median = partial(_quantile, ranked.get(name, {}).__getitem__, known, 0.5)
            fills[j] = median() if known < n else sample.features[name].median()
        weights[name, VALUE] = {j: 1.0}
        weights[name, None] = {j: fills[j] - recipe.numeric[name]}
    if numeric:
        prepare["encode"].named_transformers_["numeric"].statistics_ = fills
    moments = _weighted(tally, weights, offset)
    _require_finite(moments, origins)

    if config.scaler == "none":
        return Census(gaps, small, prepare, moments)
    if config.scaler == "standard":
        centre, scale = fit_standard(prepare["scale"], moments)
    else:
        columns = [
            _imputed(ranked.get(name, {}), gaps.get(name, 0), fill)
            for name, fill in zip(numeric, fills, strict=True)
        ] + [
            _counted([coding.values[level][j] for level in levels[name].counts], levels[name])
            for name, coding in codings.items()
            for j in range(len(coding.outputs))
        ]
        rows = np.array([[_quantile(column, n, q) for column in columns] for q in shares])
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
            median = _quantile(partial(_at_rank, ranks, counts), counts.sum(), 0.5)
            mean = ranks @ counts / counts.sum()
            branch["unseen"].statistics_[j] = mean if small.config.impute == "mean" else median


def _codings(encode: ColumnTransformer, small: Table, origins: np.ndarray) -> dict[str, _Coding]:
    """Read off what the encoder makes of the miniature, in the order of its output."""
    features, codings = raw_features(small), {}
    X = encode.transform(features)
    for name in dict.fromkeys(name for name in origins if name in small.schema.levels):
        outputs, firsts = np.flatnonzero(origins == name), features[name].drop_duplicates()
        rows = X[np.ix_(firsts.index, outputs)]
        spellings = [level if isinstance(level, str) else None for level in firsts]
        codings[name] = _Coding(outputs, dict(zip(spellings, rows, strict=True)))
    return codings


def _label_weights(
    codings: dict[str, _Coding], levels: dict[str, Levels], recipe: Recipe, width: int
) -> tuple[np.ndarray, dict[Term, dict[int, float]]]:
    """The encoding of each column's rarest untracked label, and what every other adds to it."""
    offset, weights, untracked = np.zeros(width), {}, {}
    for name, coding in codings.items():
        of_label, tracked = levels[name].of_label, recipe.labelled[name] | {None}
        rarest = min(of_label, key=lambda x: (x in tracked, levels[name].counts[of_label[x]]))
        offset[coding.outputs] = base = coding.values[of_label[rarest]]
        steps = {label: coding.values[level] - base for label, level in of_label.items()}
        steps = {label: step for label, step in steps.items() if step.any()}
        if absent := steps.keys() - tracked:
            untracked[name] = frozenset(filter(None, absent))
        for label, step in steps.items():
            weights[name, label] = dict(zip(coding.outputs.tolist(), step, strict=True))
    if untracked:
        raise UntrackedLabels(untracked)
    return offset, weights


def _weighted(tally: Tally, weights: dict[Term, dict[int, float]], offset: np.ndarray) -> Moments:
    """The moments of `offset` plus the terms times their weights."""
    present = set(tally.moments.terms)
    terms = [term for term in weights if term in present]
    cells = [(j, i, w) for i, term in enumerate(terms) for j, w in weights[term].items() if w]
    outputs, inputs, values = zip(*cells, strict=True)
    W = sparse.csr_array((values, (outputs, inputs)), shape=(len(offset), len(terms)))
    source = tally.moments.over(terms)
    scatter = W @ (W @ source.scatter).T
    return Moments(source.rows, offset + W @ source.mean, scatter, W @ source.remainder)


def _require_finite(moments: Moments, origins: np.ndarray) -> None:
    if not (finite := np.isfinite(moments.scatter.diagonal())).all():
        raise InputError(
            f"Column {origins[finite.argmin()]!r} holds a value too large to square. "
            "Name it with --missing, or drop the column."
        )


def _ranks(rows: int, gaps: int, shares: tuple[float, ...], impute: str) -> set[int]:
    """The ranks among a column's known values that its median and `_imputed` ask for."""
    known = rows - gaps
    ranks = {r - shift for q in shares for r in _around(rows, q) for shift in (0, gaps)}
    ranks |= {*_around(known, 0.5)} if gaps and impute == "median" else set()
    return {rank for rank in ranks if 0 <= rank < known}


def _around(rows: int, share: float) -> tuple[int, int]:
    return int(np.floor(share * (rows - 1))), int(np.ceil(share * (rows - 1)))


def _quantile(column: Ranked, rows: int, share: float) -> float:
    low, high = _around(rows, share)
    return column(low) + (column(high) - column(low)) * (share * (rows - 1) - low)


def _imputed(known: Mapping[int, float], gaps: int, fill: float) -> Ranked:
    """A column whose gaps hold `fill`: they push the larger values up by as many ranks."""
    return lambda r: min(max(fill, known.get(r - gaps, -np.inf)), known.get(r, np.inf))


def _counted(values: list[float], levels: Levels) -> Ranked:
    return partial(_at_rank, np.array(values), np.array(list(levels.counts.values())))


def _at_rank(values: np.ndarray, counts: np.ndarray, rank: int) -> float:
    order = values.argsort()
    return float(
        values[order][min(counts[order].cumsum().searchsorted(rank, "right"), len(order) - 1)]
    )
