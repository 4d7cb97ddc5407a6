"""Columns that only mean something together: those of a spectrum, or of an embedding."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from eigenflow.report.canvas import COLOURS, GREY, add_legend, set_up
from eigenflow.report.formats import percent
from eigenflow.report.sample import FEWEST_ROWS, Sample, thin
from eigenflow.study.result import Result

_NUMBER = re.compile(r"(?:^-)?[0-9]+(?:\.[0-9]+)?")
_FEWEST_ORDERED = 12
_MOST_LISTED = 24
"""So few columns are also described one by one."""
_MOST_BLOCKS = 4
_ROUGHNESS = 0.3
"""One minus a row's autocorrelation: near 0 for a spectrum, and 1 where order means nothing."""
_MOST_BANDS = 6
_MOST_CURVES = 60


@dataclass(frozen=True)
class Block:
    columns: tuple[str, ...]
    axis: np.ndarray | None
    """Where each column lies, such as its wavelength. `None` if they have no order."""
    axis_title: str = ""

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > _MOST_LISTED


def find_blocks(result: Result) -> list[Block]:
    """Among columns whose names differ only in numbers. The widest comes first."""
    table, families = result.table, defaultdict(list)
    if table.schema.sparse or result.config.image_shape:
        return []
    for name in table.schema.numeric:
        families[_NUMBER.sub("0", name)].append(name)
    in_vectors = set().union(*table.schema.vectors.values())
    rows, blocks = table.features.iloc[thin(table.rows, 200)], []
    for names in sorted(families.values(), key=len, reverse=True)[:_MOST_BLOCKS]:
        if len(names) < _FEWEST_ORDERED:
            break
        values = _filled(rows[names].to_numpy(float))
        if _is_smooth(values):
            blocks.append(Block(tuple(names), *_axis(names)))
        elif len(names) > _MOST_LISTED and (names[0] in in_vectors or _is_embedding(values)):
            blocks.append(Block(tuple(names), None))
    return blocks


def _filled(values: np.ndarray) -> np.ndarray:
    """With each column's mean for its missing values."""
    missing = np.isnan(values)
    means = np.nansum(values, axis=0) / (~missing).sum(axis=0).clip(min=1)
    return np.where(missing, means, values)


def _is_smooth(values: np.ndarray) -> bool:
    steps = np.square(np.diff(values)).mean(axis=1) / 2
    return bool(np.mean(steps < _ROUGHNESS * values.var(axis=1)) > 0.5)


def _is_embedding(values: np.ndarray) -> bool:
    """Whether the columns vary alike, on both sides of 0."""
    narrow, broad = np.quantile(values.std(axis=0), [0.05, 0.95])
    return bool(broad < 4 * narrow and 0.3 < np.mean(values < 0) < 0.7)


def _axis(names: list[str]) -> tuple[np.ndarray, str]:
    numbers = np.array([_NUMBER.findall(name) for name in names], float)
    changing = numbers[:, np.ptp(numbers, axis=0) > 0].T
    if len(changing) == 1 and abs(np.sign(np.diff(changing[0])).mean()) == 1:
        return changing[0], "the number in the column's name"
    return np.arange(1, len(names) + 1), "the column's position"


def draw_curves(axes: Axes, result: Result, sample: Sample, block: Block, single_rows: bool) -> str:
    """Each group's mean in the table's own units, over single rows or else its deviation."""
    x = _along(axes, block, "value")
    rows = result.table.features.iloc[sample.positions]
    values = _filled(rows[list(block.columns)].to_numpy(float))
    groups = [(one.colour, sample.codes == code) for code, one in enumerate(sample.groups)]
    if single_rows:
        drawn = thin(len(values), _MOST_CURVES)
        for colour, members in groups:
            some = values[drawn[members[drawn]]]
            broken = np.pad(some, ((0, 0), (0, 1)), constant_values=np.nan)  # One line is cheaper.
            ends = np.tile([*x, np.nan], len(some))
            axes.plot(ends, broken.ravel(), color=colour, lw=0.5, alpha=0.5)
    if all(members.sum() < FEWEST_ROWS for _, members in groups):
        groups = [(GREY, np.ones(len(values), bool))]
    for colour, members in groups:
        if members.sum() < FEWEST_ROWS:
            continue
        mean, deviation = values[members].mean(axis=0), values[members].std(axis=0)
        axes.plot(x, mean, color=colour, lw=1.8 if single_rows else 1.3, zorder=3)
        if not single_rows and len(groups) <= _MOST_BANDS:
            axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.13, lw=0)
    return f"The rows as curves over {len(x):,} ordered columns."


def places_in_design(result: Result, block: Block) -> list[int]:
    """None, if a step has put other columns in their place."""
    places = {name: index for index, name in enumerate(result.design.names)}
    return [places[name] for name in block.columns] if places.keys() >= {*block.columns} else []


def draw_loadings(axes: Axes, result: Result, block: Block, components: int) -> str:
    """At length 1: as the first component often holds nearly all, the others would look flat."""
    x, spectrum = _along(axes, block, "loading, scaled to length 1"), result.spectrum
    axes.axhline(0, color=GREY, lw=0.8)
    lines = spectrum.components[:components, places_in_design(result, block)]
    for index, line in enumerate(lines):
        label = f"PC{index + 1} {percent(spectrum.explained_variance_ratio[index])}"
        dashes = ("-", "--", "-.", ":")[index % 4] if len(x) < 150 else "-"
        axes.plot(x, line, color=COLOURS[index % len(COLOURS)], ls=dashes, lw=1.4, label=label)
    add_legend(axes)
    return f"Loadings of the first {len(lines)} components over {len(x):,} ordered columns."


def _along(axes: Axes, block: Block, ylabel: str) -> np.ndarray:
    assert block.axis is not None
    set_up(axes, block.axis_title, ylabel)
    axes.set_xlim(block.axis[0], block.axis[-1])
    return block.axis
