"""The categories of all rows, and a small table that is encoded as they are."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from eigenflow.arms.columns import MISSING
from eigenflow.config.sections import PreprocessingSettings
from eigenflow.streaming.scan import Labels
from eigenflow.tables.categories import MOST_FOLDED, usual_spellings
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class Levels:
    """One categorical column over all rows. `None` stands for a missing value."""

    of_label: dict[str | None, str | None]
    """Each label's level: its usual spelling."""
    counts: Labels
    """Rows by level."""

    @classmethod
    def of(cls, labels: Labels, match_case: bool | None) -> Self:
        counts = np.array(list(labels.values()))
        as_written = match_case or len(labels) > MOST_FOLDED
        usual = {} if as_written else usual_spellings(list(labels), counts, match_case)
        of_label = {label: label and usual.get(label, label) for label in labels}
        merged: Labels = Counter()
        for label, count in labels.items():
            merged[of_label[label]] += count
        return cls(of_label, merged)


def with_levels(sample: Table, levels: dict[str, Levels]) -> Table:
    """The sample, knowing the levels that it missed, and spelling its own as most rows do."""
    features, known = sample.features.copy(deep=False), dict(sample.schema.levels)
    for name in levels.keys() - sample.roles.ordinal.keys():
        column = features[name].cat
        own = [levels[name].of_label.get(label) or label for label in column.categories]
        known[name] = tuple(sorted({*own, *filter(None, levels[name].counts)}))
        codes = np.append(pd.Index(known[name]).get_indexer(own), -1)[column.codes]
        features[name] = pd.Categorical.from_codes(codes, known[name])
    return replace(sample, features=features, schema=replace(sample.schema, levels=known))


def level_template(
    sample: Table, levels: dict[str, Levels], config: PreprocessingSettings
) -> Table:
    """A table with every level, in counts that lead an encoder to the choices of all rows."""
    counts = {name: _shrunk(column.counts, config) for name, column in levels.items()}
    rows = max([2, *(sum(column.values()) for column in counts.values())])
    columns: dict[str, object] = dict.fromkeys(sample.schema.columns, np.arange(rows, dtype=float))
    for name, shrunk in counts.items():
        cells = [*shrunk.elements(), *[max(shrunk, key=shrunk.__getitem__)] * rows][:rows]
        columns[name] = pd.Categorical(cells, sample.schema.levels[name])
    return replace(
        sample,
        features=pd.DataFrame(columns),
        target=None,
        groups=None,
        times=None,
        row_names=None,
        row_numbers=None,
        weights=None,
    )


def _shrunk(counts: Labels, config: PreprocessingSettings) -> Labels:
    """Small counts in the same order, and on the same side of `min_category_rows`."""
    # The encoders give a tie for the last dummy to the later spelling.
    ranked = sorted(counts, key=lambda level: (counts[level], level or MISSING))
    frequent = [level for level in ranked if counts[level] >= config.min_category_rows]
    shrunk = Counter(dict.fromkeys(ranked, 1))
    for place, level in enumerate(frequent[-config.max_categories - 1 :], start=1):
        shrunk[level] = config.min_category_rows + place
    return shrunk
