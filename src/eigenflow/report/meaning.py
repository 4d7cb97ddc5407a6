"""What the leading components mean, in terms of the table's own columns."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from sklearn.preprocessing import minmax_scale

from eigenflow.pca.spectrum import Spectrum
from eigenflow.report.canvas import GREY, Picture, finish, new_axes
from eigenflow.report.clouds import MOST_DOTS, draw_cloud, snap
from eigenflow.report.formats import percent
from eigenflow.report.heat import Heat, shade
from eigenflow.report.names import Names, letters
from eigenflow.report.sample import Sample, thin
from eigenflow.report.textbook import list_eigenvalues
from eigenflow.study.result import Result

MOST_COMPONENTS = 6
MOST_COLUMNS = 24
PLANE_SIZE = (480, 440)
"""The size of the biplot and of the pair plot."""
_PLANE_AREA = (0.14, 0.11, 0.83, 0.87)
_MOST_PAIRED = 4
_MOST_ARROWS = 8
_TOP_COLUMNS = 4
_LINE_HEIGHT, _LETTER_WIDTH = 13, 7


@dataclass(frozen=True)
class Driver:
    """One of the table's columns in one component. A categorical one adds up its dummies."""

    name: str
    """The column or, for a categorical one, its strongest dummy."""
    contribution: float
    rises: bool


@dataclass(frozen=True)
class Component:
    name: str
    share: float
    drivers: tuple[Driver, ...]


@dataclass(frozen=True)
class Arrow:
    """Positions are in the picture's pixels, from its top left."""

    name: str
    tip: tuple[float, float]
    label: tuple[float, float]
    """Where the name starts or, left of the origin, where it ends."""


@dataclass(frozen=True)
class Biplot:
    picture: Picture
    origin: tuple[float, float]
    arrows: tuple[Arrow, ...]


@dataclass(frozen=True)
class Meaning:
    components: tuple[Component, ...]
    eigenvalues: pd.DataFrame
    eigenvectors: Heat
    correlations: Heat
    loadings: Heat
    contributions: Heat
    cos2: Heat
    biplot: Biplot | None
    pairs: Picture | None


def describe_meaning(result: Result, sample: Sample) -> Meaning:
    spectrum, shares = result.spectrum, result.spectrum.explained_variance_ratio
    # All components of a wide table would take gigabytes, and the page shows a few.
    first = replace(spectrum.first(MOST_COMPONENTS), all_variances=spectrum.column_variances)
    leading = replace(result.pca, spectrum=first)
    loadings, contributions = leading.loadings, leading.contributions
    correlations = leading.correlations
    shown = _leaders(contributions.to_numpy(), MOST_COLUMNS)
    spec = "z.2f" if 0.3 < loadings.abs().max(axis=None) < 100 else "z.2g"
    dots = thin(len(sample.positions), MOST_DOTS)
    scores = snap(spectrum.project(sample.matrix[dots], _MOST_PAIRED))
    codes = sample.codes[dots]
    return Meaning(
        tuple(
            Component(name, share, _drivers(result, contributions[name], loadings[name]))
            for name, share in zip(loadings.columns, shares, strict=False)
        ),
        list_eigenvalues(result),
        shade(leading.eigenvectors.iloc[shown], "z.3f", correlations.iloc[shown]),
        shade(correlations.iloc[shown], "z.2f"),
        shade(loadings.iloc[shown], spec, correlations.iloc[shown]),
        shade(
            100 * contributions.iloc[shown],
            ".1f",
            (contributions / contributions.max()).iloc[shown],
        ),
        shade(correlations.iloc[shown] ** 2, ".2f"),
        _biplot(scores, codes, sample, loadings, spectrum) if spectrum.rank > 1 else None,
        _pairs(scores, codes, sample) if spectrum.rank > 2 else None,
    )


def _leaders(weights: np.ndarray, most: int) -> np.ndarray:
    """The sorted positions of `most` rows, picked by each column in turn from its heaviest."""
    turns = np.argsort(-weights, axis=0, kind="stable")[:most].ravel()
    return np.sort(pd.unique(turns)[:most])


def _drivers(result: Result, contributions: pd.Series, loadings: pd.Series) -> tuple[Driver, ...]:
    parts = pd.Series(contributions.to_numpy())
    origins = np.array(result.design.origins, dtype=object)
    totals = parts.groupby(origins, sort=False).sum().nlargest(_TOP_COLUMNS)
    drivers = []
    for column, total in totals[totals >= totals.iloc[0] / 20].items():
        part = parts[origins == column].idxmax()
        drivers.append(Driver(result.design.names[part], total, loadings.iloc[part] > 0))
    return tuple(drivers)


def _biplot(
    scores: np.ndarray,
    codes: np.ndarray,
    sample: Sample,
    loadings: pd.DataFrame,
    spectrum: Spectrum,
) -> Biplot:
    shares = spectrum.explained_variance_ratio
    titles = [f"PC{i + 1} ({percent(shares[i])})" for i in (0, 1)]
    axes = new_axes(titles[0], titles[1], PLANE_SIZE, _PLANE_AREA)
    draw_cloud(axes, scores[:, :2], codes, sample.groups)
    # Both axes span as many deviations: only then do the loadings point where their columns grow.
    deviations = np.sqrt(spectrum.eigenvalues[:2])
    reach = 1.05 * deviations * np.abs(scores[:, :2] / deviations).max(initial=1)
    axes.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
    picture = finish(axes, "Biplot: rows on the first two components, with the columns' arrows.")

    left, bottom, width, height = _PLANE_AREA
    origin = np.array([left + width / 2, 1 - bottom - height / 2]) * PLANE_SIZE
    plane = loadings.to_numpy()[:, :2]
    shown = _leaders(plane**2, _MOST_ARROWS)
    longest = 0.3 * np.array([width, -height]) * PLANE_SIZE
    tips = origin + plane[shown] / np.hypot(*plane[shown].T).max() * longest
    known = Names(loadings.index)
    names = [known.short(name, 22) for name in loadings.index[shown]]
    labels = _place_labels(names, tips, tips[:, 0] >= origin[0])
    arrows = map(Arrow, names, map(tuple, tips.round(1)), map(tuple, labels.round(1)))
    return Biplot(picture, tuple(origin.round(1)), tuple(arrows))


def _place_labels(names: list[str], tips: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Beside each tip, but inside the picture and clear of each other."""
    x, y = tips.T.copy()
    widths = _LETTER_WIDTH * np.array([letters(name) for name in names])
    x = np.where(right, np.minimum(x + 5, PLANE_SIZE[0] - widths), np.maximum(x - 5, widths))
    for side in (right, ~right):
        y[side] = spread(y[side], _LINE_HEIGHT)
    return np.column_stack([x, y])


def spread(positions: np.ndarray, gap: float) -> np.ndarray:
    """Move labels along a line, in order and as little as possible, until they are `gap` apart."""
    order = np.argsort(positions)
    steps = gap * np.arange(len(positions))
    moved = np.empty(len(positions))
    moved[order] = isotonic_regression(positions[order] - steps).x + steps
    return moved


def _pairs(scores: np.ndarray, codes: np.ndarray, sample: Sample) -> Picture:
    """Every pair of the leading components, as panels within one set of axes, which is cheap."""
    unit = 0.06 + 0.88 * minmax_scale(scores)
    side = scores.shape[1] - 1
    pairs = list(combinations(range(side + 1), 2))
    panels = [unit[:, [i, j]] + (i, side - j) for i, j in pairs]
    axes = new_axes("", "", PLANE_SIZE, (0.09, 0.07, 0.89, 0.91))
    draw_cloud(axes, np.vstack(panels), np.tile(codes, len(pairs)), sample.groups, size=2.6)
    axes.grid(False)
    ends = np.arange(side + 1)
    reach = np.minimum(side - ends + 1, side)
    axes.vlines(ends, 0, reach, color=GREY, lw=0.6, clip_on=False)
    axes.hlines(ends, 0, reach, color=GREY, lw=0.6, clip_on=False)
    axes.set(xlim=(0, side), ylim=(0, side))
    axes.set_xticks(ends[:-1] + 0.5, [f"PC{i + 1}" for i in range(side)])
    axes.set_yticks(ends[:-1] + 0.5, [f"PC{side + 1 - i}" for i in range(side)])
    return finish(axes, f"Pair plot of the first {side + 1} components.")
