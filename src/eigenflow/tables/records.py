"""What comes out of the gate."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AliasChoices, Field

from eigenflow.config import Task
from eigenflow.findings import Finding
from eigenflow.tables.numbers import NumberFormat


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What each column is for: the `ColumnSettings`, with columns spelled as in the table."""

    target: str | None = None
    threshold: float | None = None
    task: Task | None = None
    """As it was asked for. `Schema.task` is the one that was decided."""
    drop: list[str] = field(default_factory=list)
    drop_rows: list[int] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    ordinal: dict[str, list[str]] = field(default_factory=dict)
    bypass: list[str] = field(default_factory=list)
    group: str | None = None
    group_pattern: str | None = None
    time: str | None = None
    weights: str | None = None
    image_shape: tuple[int, int] | None = None
    dates: bool = False
    """Whether date columns are features."""

    def takes_date(self, name: str) -> bool:
        """Whether this column of dates is to be a feature."""
        return name in self.keep or (name != self.group and (self.dates or name in self.numeric))


@dataclass(frozen=True)
class Counts:
    """What was wrong with the cells of some rows. `a + b` counts those of both."""

    rows: int
    left_out: Counter[str]
    """Rows without a `target`, and without a `time`."""
    words: Counter[str]
    """Cells of each numeric column that were no numbers."""
    infinite: Counter[str]

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.rows + other.rows,
            self.left_out + other.left_out,
            self.words + other.words,
            self.infinite + other.infinite,
        )


@dataclass(frozen=True)
class Reading:
    """How the study's table was written, which settles whatever new rows leave open."""

    separator: str | None = None
    encoding: str | None = None
    """If it was no Unicode."""
    notes: tuple[tuple[str, ...], ...] = ()
    totals: tuple[str, ...] = ()
    """As in `Raw`. Only rows like these are ever left out of new rows."""
    numbers: dict[str, NumberFormat] = field(default_factory=dict)
    """Of the numeric features, the target and the weights, where their cells were text."""
    incomplete: tuple[str, ...] = ()
    """Features that had missing values."""


def are_names(layout: tuple[str, ...]) -> bool:
    """Whether columns have names, and not just their positions."""
    return layout != tuple(map(str, range(len(layout)))) or not layout


@dataclass(frozen=True)
class Schema:
    """The features as a model knows them. It is stored with each model, to read new rows alike."""

    columns: tuple[str, ...]
    """All features, in the table's order."""
    levels: dict[str, tuple[str, ...]]
    """Each categorical feature's spellings: ranked if it is ordinal, else sorted."""
    target: str | None
    task: Task | None
    classes: tuple[Any, ...] = ()
    """The labels, sorted, as Python strings, integers or booleans."""
    identifiers: tuple[str, ...] = ()
    """Columns that name rows; predictions carry them along."""
    missing: tuple[str, ...] = ()
    """The user's own spellings of a missing value."""
    layout: tuple[str, ...] = ()
    """Every column of the study's table, by which a file without a header is read."""
    numeric_with_text: Annotated[
        tuple[str, ...], Field(validation_alias=AliasChoices("numeric_with_text", "worded"))
    ] = ()
    """Numeric features in which the study took words for missing values."""
    dates: dict[str, bool] = field(default_factory=dict)
    """Numeric features that are days since 1970-01-01 UTC, and whether their text is day-first."""
    date_units: dict[str, str] = field(default_factory=dict)
    """Those of `dates` that the table wrote as numbers, each with a key of `dates.UNITS`."""
    weights: str | None = None
    threshold: float | None = None
    reading: Reading | None = None
    """`None` in models of format 1."""
    vectors: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each column of vectors, such as an embedding, with the names of its numbers, in order."""
    transposed: bool = False
    """Whether the study's samples lay in columns."""
    sparse: bool = False
    """Whether the features are the columns of a sparse matrix."""
    writes_vector: bool = False
    """Whether `transform` gives its components as one column, unless told otherwise."""

    @property
    def has_header(self) -> bool:
        return are_names(self.layout)

    @property
    def missing_is_none(self) -> tuple[str, ...]:
        """Features with the level `None` and no missing values: pandas turns that into these."""
        incomplete = self.reading.incomplete if self.reading else self.columns
        return tuple(n for n, own in self.levels.items() if "None" in own and n not in incomplete)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The raw columns behind the features: a vector is one."""
        whole = {part: name for name, parts in self.vectors.items() for part in parts}
        return tuple(dict.fromkeys(whole.get(name, name) for name in self.columns))

    @property
    def numeric(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.levels)

    @property
    def categorical(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name in self.levels)


@dataclass(frozen=True)
class Known:
    """What a reader knows of a table before it opens it."""

    names: tuple[str, ...] = ()
    """They help to find the header."""
    model: Schema | None = None
    """If the rows are new rows for a model."""
    are_labels: bool = False
    """Whether the rows may be matched to another table's by position."""

    @classmethod
    def of(cls, model: Schema) -> "Known":
        names = (*model.inputs, *chain(*model.vectors.values()), *model.identifiers)
        return cls(names, model)

    @property
    def verbatim(self) -> tuple[str, ...]:
        """Columns that stay as they are written."""
        return (*self.model.identifiers, *self.model.levels) if self.model else ()

    @property
    def reading(self) -> Reading:
        return (self.model and self.model.reading) or Reading()

    @cached_property
    def levels(self) -> frozenset[str]:
        return frozenset().union(*self.model.levels.values()) if self.model else frozenset()

    @property
    def keeps_blank_rows(self) -> bool:
        """Whether a row without values holds a place, which the rows below must not move into."""
        return self.model is not None or self.are_labels

    def naming(self, names: Iterable[str]) -> "Known":
        return replace(self, names=(*self.names, *names))


NOTHING = Known()


@dataclass(frozen=True)
class Table:
    """A table that is ready to study. All row-wise members share one order, indexed from 0."""

    digest: str
    """SHA-256 of the whole content."""
    schema: Schema
    features: pd.DataFrame
    """Numeric columns are float64, and the others of the dtype `category`; NaN where missing.

    With `schema.sparse`, it is a `csr_array` of finite float64.
    """
    target: pd.Series | None
    """Labels from `schema.classes` (0 and 1 after a threshold), or float64. None is missing."""
    groups: np.ndarray | None = None
    """Integer codes of `roles.group`."""
    times: np.ndarray | None = None
    """Integer ranks of `roles.time`; equal times have equal ranks."""
    row_names: pd.Series | None = None
    """The first identifier column, if there is one."""
    row_numbers: np.ndarray | None = None
    """Each row's place among the source's rows of data, from 1. A sample does not know them."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why each column that is no feature was left out."""
    reading: dict[str, Any] = field(default_factory=dict)
    """How the file was read, under the config keys that override it."""
    findings: tuple[Finding, ...] = ()
    roles: Roles = field(default_factory=Roles)
    name: str = "table"
    """The config's `name`, or else one taken from the address."""
    address: str = ""
    """The config's `data`, with credentials masked."""
    weights: np.ndarray | None = None
    """float64, from `roles.weights`: none is negative, and some are above 0."""
    group_keys: tuple[str, ...] = ()
    """The groups that occur, as `splitting.group_keys` spells them."""
    spelled: tuple[str, ...] = ()
    """Numeric features whose cells had more than digits and a decimal mark, such as a unit."""

    @property
    def rows(self) -> int:
        return int(self.features.shape[0])

    @property
    def total_rows(self) -> int:
        """More than `rows` if this is the sample of a streamed table."""
        return self.rows

    @cached_property
    def missing_counts(self) -> dict[str, int]:
        """For each feature that has missing values, how many of `total_rows` do."""
        if self.schema.sparse:
            return {}
        return {name: int(count) for name, count in self.features.isna().sum().items() if count}

    def column(self, name: str) -> pd.Series:
        if not self.schema.sparse:
            return self.features[name]
        values = self.features[:, [self.schema.columns.index(name)]]
        return pd.Series(values.toarray()[:, 0], name=name)

    def to_dict(self) -> dict[str, Any]:
        """The document that `eigenflow inspect --json` prints."""
        return {
            "rows": self.total_rows,
            "task": self.schema.task,
            "target": self.schema.target,
            "numeric": list(self.schema.numeric),
            "categorical": list(self.schema.categorical),
            "dropped": self.dropped,
            "missing": self.missing_counts,
            "digest": self.digest,
            "reading": self.reading,
        } | ({"stored_values": self.features.nnz} if self.schema.sparse else {})
