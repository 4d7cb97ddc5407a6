"""A streamed table: a sample, with what is known of all rows."""

from dataclasses import dataclass
from functools import cached_property

from sklearn.pipeline import Pipeline

from eigenflow.pca.moments import Moments
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class TableStatistics:
    """All rows, preprocessed as the config says."""

    level_template: Table
    """A few made-up rows, whose categories are encoded as those of all rows are."""
    preprocessor: Pipeline
    """Fitted, as if on all rows."""
    moments: Moments
    """Of its output."""


@dataclass(frozen=True, kw_only=True)
class StreamedTable(Table):
    """Its row-wise members hold the sample; `schema.levels` and `digest` cover all rows."""

    all_rows: int
    all_missing: dict[str, int]
    statistics: TableStatistics | None
    """`None` with `steps`, whose output does not follow from the moments of their input."""

    @property
    def total_rows(self) -> int:
        return self.all_rows

    @cached_property
    def missing_counts(self) -> dict[str, int]:
        return self.all_missing


def exact_statistics_of(table: Table) -> TableStatistics | None:
    """What is known of more rows than `table` holds, if anything is."""
    return table.statistics if isinstance(table, StreamedTable) else None
