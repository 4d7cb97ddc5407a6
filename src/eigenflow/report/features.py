"""The table's features: summary statistics, distributions by group, and correlations."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from eigenflow.arms.columns import MISSING
from eigenflow.pca.sparse import variances
from eigenflow.report.formats import count
from eigenflow.report.heat import Heat, shade
from eigenflow.report.sample import FEWEST_ROWS, Sample
from eigenflow.study.result import Result

MOST_FEATURES = 64
MOST_CORRELATED = 32
MOST_LEVELS = 6
BINS = 20
TALLEST_BAR = 20


@dataclass(frozen=True)
class Numeric:
    name: str
    missing: int
    statistics: tuple[float, ...]
    """Mean, deviation, minimum, the three quartiles and maximum."""
    span: tuple[float, float]
    """The ends of the histograms. Values beyond them count in the outer bins."""
    histograms: np.ndarray
    """Shape (groups, BINS): each group's bars, as whole numbers up to TALLEST_BAR."""


@dataclass(frozen=True)
class Categorical:
    name: str
    missing: int
    levels: int
    bars: tuple[tuple[str, np.ndarray], ...]
    """The commonest levels, each with the share of all rows that it has in each group."""


@dataclass(frozen=True)
class Features:
    numeric: tuple[Numeric, ...]
    categorical: tuple[Categorical, ...]
    correlations: Heat


def describe_features(result: Result, sample: Sample, skipped: Set[str] = frozenset()) -> Features:
    """Describe every feature that is not `skipped` or, of a wide table, the most telling."""
    table, design = result.table, result.design
    ranking = _rank_columns(result, sample)
    ranking = ranking[[design.origins[i] not in skipped for i in ranking]]
    ranked = dict.fromkeys([*(design.origins[i] for i in ranking), *table.schema.columns])
    features = set(table.schema.columns) - skipped
    own = [name for name in ranked if name in features]  # A step may have made others.
    chosen = {name for name in own[:MOST_FEATURES] if table.column(name).notna().any()}
    fewest = 1 if result.config.log_rows else FEWEST_ROWS
    columns = np.sort(ranking[:MOST_CORRELATED])
    values = coo_array(sample.matrix[:, columns]).toarray()  # Sparse or not.
    frame = pd.DataFrame(values, columns=[design.names[i] for i in columns])
    return Features(
        tuple(_numeric(table.column(n), sample) for n in table.schema.numeric if n in chosen),
        tuple(
            _categorical(table.features[name], sample, fewest)
            for name in table.schema.categorical
            if name in chosen
        ),
        shade(frame.corr(), "z.2f"),
    )


def _rank_columns(result: Result, sample: Sample) -> np.ndarray:
    """The design's columns, by how far apart they set the groups, or by weight in the PCA."""
    if len(sample.groups) == 1:
        spectrum, k = result.spectrum, result.components
        weight = spectrum.eigenvalues[:k] @ spectrum.components[:k] ** 2
    else:
        members = np.eye(len(sample.groups))[sample.codes]
        sums = (members - members.mean(axis=0)).T @ sample.matrix  # Of the centred columns.
        between = (1 / members.sum(axis=0).clip(min=1)) @ sums**2
        total = variances(sample.matrix)
        weight = between / np.where(total > 0, total, np.inf)
    return np.argsort(-weight, kind="stable")


def _numeric(column: pd.Series, sample: Sample) -> Numeric:
    whole = column.to_numpy()
    known = whole[~np.isnan(whole)]
    values = whole[sample.positions]
    present = ~np.isnan(values)
    values, codes = values[present], sample.codes[present]
    # A column that is almost all gaps may have no value in the sample.
    low, *quartiles, high = np.quantile(
        values if len(values) else known, [0.005, 0.25, 0.5, 0.75, 0.995]
    )
    least, most = known.min(), known.max()
    if high - low > (most - least) / 2 or low == high:
        low, high = least, most
    bins = ((values - low) / (high - low or 1) * BINS).clip(0, BINS - 1).astype(int)
    counts = _cross(codes, len(sample.groups), bins, BINS)
    deviation = known.std(ddof=1) if len(known) > 1 else np.nan
    # The mean of a centred column is rounding error.
    mean = 0.0 if abs(known.mean()) < 1e-4 * deviation else known.mean()
    return Numeric(
        str(column.name),
        len(whole) - len(known),
        (mean, deviation, least, *quartiles, most),
        (low, high),
        np.ceil(TALLEST_BAR * counts / counts.max(axis=1, keepdims=True).clip(min=1)).astype(int),
    )


def _categorical(column: pd.Series, sample: Sample, fewest_rows: int) -> Categorical:
    names = [MISSING, *map(str, column.cat.categories)]
    levels = column.cat.codes.to_numpy().astype(int) + 1
    sizes = np.bincount(levels, minlength=len(names))
    shares = _cross(levels[sample.positions], len(names), sample.codes, len(sample.groups))
    shares = shares / len(sample.positions)
    commonest = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
    shown = np.sort(commonest[sizes[commonest] >= fewest_rows])
    bars = [(names[level], shares[level]) for level in shown]
    if len(rest := np.setdiff1d(np.flatnonzero(sizes), shown)):
        bars.append((f"({count(len(rest), 'other')})", shares[rest].sum(axis=0)))
    return Categorical(
        str(column.name), int(sizes[0]), int(np.count_nonzero(sizes[1:])), tuple(bars)
    )


def _cross(rows: np.ndarray, height: int, columns: np.ndarray, width: int) -> np.ndarray:
    """How often each pair of codes occurs, in the shape (height, width)."""
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
