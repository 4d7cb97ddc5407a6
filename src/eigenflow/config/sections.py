"""The settings by concern. Code takes the section that it needs; a `Config` is all of them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from eigenflow.config.fields import (
    Address,
    Distance,
    Models,
    Object,
    Rule,
    Scaler,
    Section,
    Task,
    Text,
    Texts,
    Value,
    as_components,
    as_items,
    as_list,
    as_name,
    choice,
)
from eigenflow.errors import suggest
from eigenflow.findings import CODES, NOT_WORTH_SHIPPING, VERDICTS


class ReadingSettings(Section):
    """Where the table is, and how its cells are written."""

    data: Address | None = None
    """A path, a folder or glob of parts, a URL, a database's URL, or `sklearn:NAME`."""
    query: str | None = None
    """The SELECT statement that gives the table, if `data` is a database."""
    transpose: bool | None = None
    """Whether the samples lie in columns."""
    labels: Address | None = None
    """A second table, joined by row name, that holds the target or the groups."""
    sha256: Annotated[str, choice, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """Refuse a table whose content has another digest."""
    sheet: Text | None = None
    """An Excel sheet's name, or its position from 0."""
    separator: str | None = None
    """One character, `tab`, or `spaces` for runs of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """The text encoding."""
    header: bool | None = None
    """Whether the first row holds the names."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """Lines above the header."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    match_case: bool | None = None
    """Whether labels that differ only in letter case are different."""
    missing: Texts = []
    """More spellings of a missing value."""
    stream: bool | None = None
    """Read the table chunk by chunk. Default: when it is large."""

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        if self.stream and (self.transpose or self.labels):
            raise ValueError("transpose and labels read the table whole, so leave out stream")
        return self


class ColumnSettings(Section):
    """What each column is for."""

    target: Text | None = None
    """The column to predict. Leave it out for PCA alone."""
    threshold: float | None = None
    """Make the target binary: values at or above this are class 1."""
    task: Annotated[Task, choice] | None = None
    """`classification` or `regression`. Default: inferred from the target."""
    drop: Texts = []
    """Columns to leave out."""
    drop_rows: Annotated[list[PositiveInt], BeforeValidator(as_items)] = []
    """Rows to leave out, by their numbers: 1 is the first row of data."""
    keep: Texts = []
    """Columns to use as features although they look like none."""
    numeric: Texts = []
    """Columns to read as numbers; their words become missing values."""
    categorical: Texts = []
    """Columns to read as categories."""
    ordinal: dict[Text, Texts] = {}
    """Columns to encode by rank, each with its levels from lowest to highest."""
    bypass: Texts = []
    """Columns that reach the model beside the components, not through PCA."""
    group: Text | None = None
    """Rows that share this column's value share a fold."""
    group_pattern: str | None = None
    """A regular expression that picks the group out of the `group` column."""
    time: Text | None = None
    """Test only on rows that are later in this column than all training rows."""
    weights: Text | None = None
    """A column of row weights, for fitting the models and for scoring them."""
    image_shape: tuple[PositiveInt, PositiveInt] | None = None
    """Height and width, if each row is a picture."""

    @field_validator("group_pattern")
    @classmethod
    def _check_pattern(cls, value: str | None) -> str | None:
        try:
            re.compile(value or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return value

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if self.group_pattern and not self.group:
            raise ValueError("group_pattern needs group, the column to search")
        if self.threshold is not None and self.task == "regression":
            raise ValueError("threshold makes the target binary, so the task is no regression")
        return self


class PreprocessingSettings(Section):
    """What happens to the columns before PCA, inside each fold."""

    steps: Annotated[list[Object], BeforeValidator(lambda v: [*map(as_name, as_items(v))])] = []
    """Before scaling: `log`, `power`, `quantile`, `snv`, `derivative`, `dates`, or your own."""
    impute: Annotated[Literal["mean", "median"], choice] = "mean"
    """What fills missing numbers. In a categorical column, missing is a category."""
    scaler: Annotated[Scaler, choice] = "standard"
    """`standard`, `minmax`, `robust` or `none`."""
    drop_first: bool = False
    """Leave out each column's first dummy. Two-level columns always get one dummy."""
    max_categories: Annotated[int, Field(ge=2)] = 30
    """Dummies per column at most; the rarest categories are pooled."""
    min_category_rows: PositiveInt = 5
    """Categories with fewer training rows are pooled."""

    @property
    def pools_unseen(self) -> bool:
        """With `drop_first`, a config of format 1 scores unseen categories as the commonest."""
        return getattr(self, "version", None) != 1


class MethodSettings(Section):
    """What is compared, and how."""

    goal: Annotated[Literal["score", "compress"], choice] = "score"
    """`score` seeks the best score; `compress` the fewest components that lose under the margin."""
    distance: Annotated[Distance, choice] | None = None
    """Without a target, what makes rows near. Default: `cosine` for a vector, else `euclidean`."""
    share: Annotated[float, Field(gt=0, le=1)] | None = None
    """Of each row's 10 nearest, for `compress` without a target. Default: 1 - margin, or 0.9."""
    reducers: Models = []
    """Rivals of PCA: names, import paths or transformers. Default: `pls` on a wide table."""
    components: Annotated[
        Literal["auto"] | Rule | Annotated[list[int], Field(min_length=1)],
        BeforeValidator(as_components),
    ] = "auto"
    """`auto`, a rule, one number, or the candidates, such as `1-30` or `2,4,8`."""
    variance: Annotated[float, Field(gt=0, le=1)] | None = None
    """Use the fewest components that reach this share of the variance."""
    models: Models = []
    """Built-in names, import paths or estimators; a mapping names them. Default: by size."""
    hyperparameters: dict[str, dict[str, Value]] = {}
    """Arguments of each model's estimator, under the model's name. They are not tuned."""
    tune: bool = True
    """Tune both arms' hyperparameters, and fit for the metric. If false, only k is chosen."""
    grids: dict[
        str, dict[str, Annotated[list[Value], BeforeValidator(as_list), Field(min_length=1)]]
    ] = {}
    """Candidates for each model's hyperparameters, such as `{linear: {C: [0.01, 1]}}`."""
    positive: Text | None = None
    """The class that precision, recall, F1 and average precision are about. Default: the rarer."""
    metric: Annotated[Object | None, BeforeValidator(lambda value: as_name(value, "_"))] = None
    """The deciding metric: a name, or any scikit-learn scorer. Default: by the target."""
    cv: Object | None = None
    """A scikit-learn splitter, its name or import path, or `loo`, in place of our folds."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    """Outer folds."""
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    """Repeats of the outer folds. Default: by the table's size."""
    inner_folds: Annotated[int, Field(ge=2, le=100)] = 3
    """Folds of the training rows that choose k and the hyperparameters."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the folds, the samples and the models."""
    margin: Annotated[float, Field(ge=0)] | None = None
    """Gains within this distance of 0 do not matter. Default: 0.01, scaled for errors."""
    controls: bool = False
    """Also score: no scaling, rotation alone, and the k best original columns."""
    sample_rows: Annotated[int, Field(ge=100)] | None = None
    """Compare the models on a seeded sample of this many rows."""
    test: Address | None = None
    """A second table, on which the shipped pipelines are scored once, after every choice."""

    @field_validator("cv", mode="before")
    @classmethod
    def _keep_splits(cls, value: Any) -> Any:
        """What a splitter's `split` returns can be read only once."""
        return list(value) if isinstance(value, Iterator) else value

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.variance is not None and self.components != "auto":
            raise ValueError("set components or variance, not both")
        return self

    @property
    def named_models(self) -> dict[str, Any]:
        return _by_name(self.models)

    @property
    def named_reducers(self) -> dict[str, Any]:
        return _by_name(self.reducers)


def _by_name(parts: list[str] | dict[str, Any]) -> dict[str, Any]:
    return parts if isinstance(parts, dict) else {name: name for name in parts}


class RunningSettings(Section):
    """Where the work is done, whose code may run there, and how the command ends."""

    workers: PositiveInt | None = None
    """Cores to use. Default: all."""
    dask: Address | None = None
    """The address of a Dask scheduler."""
    trust: Annotated[list[str], BeforeValidator(as_items)] = []
    """Packages whose code a stored study or model may import, such as `lightgbm`."""
    fail_on: Annotated[list[str], BeforeValidator(lambda v: [*map(as_name, as_items(v))])] = []
    """Verdicts, finding codes or `not-worth-shipping` that make the command's exit code 3."""

    @field_validator("fail_on")
    @classmethod
    def _check_gates(cls, names: list[str]) -> list[str]:
        """A mistyped gate would let every study pass."""
        known = [*VERDICTS, NOT_WORTH_SHIPPING, *CODES]
        for name in names:
            if name not in known:
                raise ValueError(f"{name!r} is no verdict or finding. {suggest(name, known)}")
        return names


class RecordingSettings(Section):
    """What the study is called, and what is kept of it."""

    name: Text | None = None
    """Names the runs. Default: the table's name."""
    description: str | None = None
    """Shown in MLflow and in the report."""
    experiment: Annotated[Text, Field(min_length=1, max_length=250)] | None = None
    """The MLflow experiment. Default: your active one, or else `eigenflow`."""
    register_as: Annotated[Text, Field(pattern=r"^[^/:@\s][^/:@]*$", max_length=200)] | None = (
        Field(None, alias="register")
    )
    """Register the recommended pipeline under this name."""
    log_rows: bool = False
    """Let identifiers and single rows appear in the report and in MLflow."""
