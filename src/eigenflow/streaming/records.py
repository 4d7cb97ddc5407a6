"""A streamed table: a sample, with what is known of all rows."""

from dataclasses import dataclass
from functools import cached_property

from sklearn.pipeline import Pipeline

from eigenflow.evaluation.records import Design
from eigenflow.pca.moments import Moments
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class Census:
    """All rows, preprocessed as the config says."""

    gaps: dict[str, int]
    miniature: Table
    """A few made-up rows, whose categories are encoded as those of all rows are."""
    preprocessor: Pipeline
    """Fitted, as if on all rows."""
    moments: Moments
    """Of its output."""


@dataclass(frozen=True, kw_only=True)
class StreamedTable(Table):
    """Its row-wise members hold the sample; `schema.levels` and `digest` cover all rows."""

    census: Census

    @property
    def total_rows(self) -> int:
        return self.census.moments.rows

    @cached_property
    def gap_counts(self) -> dict[str, int]:
        return self.census.gaps


@dataclass(frozen=True, kw_only=True)
class StreamedDesign(Design):
    """`matrix` is the sample, preprocessed as all rows dictate."""

    moments: Moments
    """Of all rows."""
