"""What the leading components mean, in terms of the table's own columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from eigenflow.pca.tables import PCATables
from eigenflow.report.canvas import COLOURS, INK, LETTER, SQUARE, add_legend, pad, set_up
from eigenflow.report.heat import Heat, shade
from eigenflow.report.names import Names, letters
from eigenflow.report.textbook import list_eigenvalues
from eigenflow.study.result import Result

MOST_COMPONENTS = 6
MOST_COLUMNS = 24
_MOST_BARS = 12
_TOP_COLUMNS = 4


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
class Meaning:
    components: tuple[Component, ...]
    eigenvalues: pd.DataFrame
    eigenvectors: Heat
    correlations: Heat
    loadings: Heat
    contributions: Heat
    cos2: Heat


def describe_meaning(result: Result) -> Meaning:
    leading, shares = _leading(result, MOST_COMPONENTS), result.spectrum.explained_variance_ratio
    loadings, contributions = leading.loadings, leading.contributions
    correlations = leading.correlations
    shown = leaders(contributions.to_numpy(), MOST_COLUMNS)
    spec = "z.2f" if 0.3 < loadings.abs().max(axis=None) < 100 else "z.2g"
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
    )


def draw_loading_bars(axes: Axes, result: Result, components: int) -> str:
    leading = _leading(result, components)
    loadings = leading.loadings.iloc[leaders(leading.contributions.to_numpy(), _MOST_BARS)]
    set_up(axes, "loading", "", SQUARE)
    places, thickness = np.arange(len(loadings)), 0.8 / loadings.shape[1]
    for index, (name, values) in enumerate(loadings.items()):
        colour = COLOURS[index % len(COLOURS)]
        axes.barh(
            places + (index + 0.5) * thickness - 0.4, values, thickness, color=colour, label=name
        )
    known = Names(result.design.names)
    names = [known.short(name, 40) for name in loadings.index]
    axes.set_yticks(places, names, parse_math=False)
    axes.invert_yaxis()
    axes.axvline(0, color=INK, lw=0.8)
    add_legend(axes)
    pad(axes, left=max(0, 1.1 * LETTER * max(map(letters, names)) - 50))
    return f"Loadings of {len(names)} columns."


def _leading(result: Result, components: int) -> PCATables:
    """All components of a wide table would take gigabytes, and a reader needs a few."""
    spectrum = result.spectrum
    first = replace(spectrum.first(components), all_variances=spectrum.column_variances)
    return replace(result.pca, spectrum=first)


def leaders(weights: np.ndarray, most: int) -> np.ndarray:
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
