"""The one validated config behind YAML, flags, the Python API and Prefect's parameter form."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from eigenflow.errors import InputError, suggest
from eigenflow.redaction import redact

ModelName = Literal["linear", "knn", "naive-bayes", "tree", "forest", "boosting", "svm"]
Task = Literal["classification", "regression"]
Scaler = Literal["standard", "minmax", "robust", "none"]
Rule = Literal["kaiser", "elbow", "parallel"]
Metric = Literal[
    "accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc", "log_loss",
    "r2", "rmse", "mae",
]  # fmt: skip

MAX_COMPONENTS = 100_000


def _as_text(value: Any) -> Any:
    """YAML and Python give positions, codes and paths as numbers and objects."""
    return str(value) if hasattr(value, "__fspath__") or hasattr(value, "__float__") else value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _as_choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
# Every dump masks credentials, which keeps them out of flow parameters and of MLflow.
Address = Annotated[Text, PlainSerializer(redact, return_type=str)]
_choice = BeforeValidator(_as_choice)


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from self.model_dump(exclude_defaults=True).items()


class Matrix(_Section):
    """Run one study for each combination, as subflows with one summary."""

    data: Annotated[list[Address], BeforeValidator(_as_list)] = []
    scaler: Annotated[list[Annotated[Scaler, _choice]], BeforeValidator(_as_list)] = []
    models: list[Annotated[list[ModelName], BeforeValidator(_as_list)]] = []
    """Each entry is one study's model, or its list of models."""


class Monitor(_Section):
    """What a scheduled run watches, and whom it tells."""

    reference: str | None = None
    """Run id of the study that drift is measured against. Default: the schedule's first."""
    notify: str | None = None
    """A Prefect notification block, as `type-slug/name`."""
    notify_on: list[Literal["failure", "drift", "verdict"]] = ["failure", "drift", "verdict"]


class Config(_Section):
    """A study: the table, how to read it, and what to compare. `None` means "decide for me"."""

    version: Literal[1] = 1
    """The version of this format."""
    name: Text | None = None
    """Names the runs. Default: the table's name."""
    description: str | None = None

    data: Address | None = None
    """A path, a folder or glob of parts, a URL, or `sklearn:NAME` for a bundled set."""
    sha256: Annotated[str, _choice, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """Refuse a table whose content has another digest."""
    sheet: Text | None = None
    """An Excel sheet's name, or its position from 0."""
    separator: str | None = None
    """One character, `tab`, or `spaces` for runs of spaces."""
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    """Whether the first row holds the names."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """Lines above the header."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    match_case: bool | None = None
    """Whether labels that differ only in letter case are different."""
    missing: Texts = []
    """More spellings of a gap."""

    target: Text | None = None
    """The column to predict. Leave it out for PCA alone."""
    threshold: float | None = None
    """Make the target binary: values at or above this are class 1."""
    task: Annotated[Task, _choice] | None = None
    drop: Texts = []
    keep: Texts = []
    """Columns to use as features although they look like none."""
    numeric: Texts = []
    """Columns to read as numbers; their words become gaps."""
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

    impute: Annotated[Literal["mean", "median"], _choice] = "mean"
    """What fills gaps in numeric columns. In a categorical column, a gap is a category."""
    scaler: Annotated[Scaler, _choice] = "standard"
    drop_first: bool = False
    """Leave out each column's first dummy. Two-level columns always get one dummy."""
    max_categories: Annotated[int, Field(ge=2)] = 30
    """Dummies per column at most; the rarest categories are pooled."""
    min_category_rows: PositiveInt = 5
    """Categories with fewer training rows are pooled."""

    components: Literal["auto"] | Rule | Annotated[list[int], Field(min_length=1)] = "auto"
    """`auto`, a rule, one number, or the candidates, such as `1-30` or `2,4,8`."""
    variance: Annotated[float, Field(gt=0, le=1)] | None = None
    """Use the fewest components that reach this share of the variance."""

    models: list[ModelName] = []
    """Default: chosen by the table's size."""
    hyperparameters: dict[ModelName, dict[str, Any]] = {}
    """Arguments of each model's scikit-learn estimator."""
    metric: Metric | None = None
    """The deciding metric."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    inner_folds: Annotated[int, Field(ge=2, le=100)] = 3
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    margin: Annotated[float, Field(ge=0)] | None = None
    """Gains within this distance of 0 do not matter. Default: 0.01, scaled for RMSE and MAE."""
    controls: bool = False
    """Also score: no scaling, rotation alone, and the k best original columns."""

    workers: PositiveInt | None = None
    """Cores to use. Default: all."""
    stream: bool | None = None
    """Read the table piece by piece. Default: when it is large."""
    sample_rows: Annotated[int, Field(ge=100)] | None = None
    """Compare the models on a seeded sample of this many rows."""
    dask: Address | None = None
    """The address of a Dask scheduler."""

    experiment: Annotated[Text, Field(min_length=1, max_length=250)] = "eigenflow"
    register_as: Annotated[Text, Field(pattern=r"^[^/:@\s][^/:@]*$", max_length=200)] | None = (
        Field(None, alias="register")
    )
    """Register the recommended pipeline under this name."""
    log_rows: bool = False
    """Let identifiers and single rows appear in the report and in MLflow."""
    image_shape: tuple[PositiveInt, PositiveInt] | None = None
    """Height and width, if each row is a picture."""

    matrix: Matrix | None = None
    monitor: Monitor = Field(default_factory=Monitor)

    @field_validator("components", mode="before")
    @classmethod
    def _parse_components(cls, value: Any) -> Any:
        if isinstance(value, str) and _as_choice(value) in ("auto", *get_args(Rule)):
            return _as_choice(value)
        counts: set[int] = set()
        for item in _split(value):
            span = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item)
            if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= MAX_COMPONENTS:
                raise ValueError(
                    f"{item!r} is no count of components. Give auto, kaiser, elbow, parallel, a "
                    f"number from 1 to {MAX_COMPONENTS:,} or a range such as 1-30; "
                    "for a share such as 0.85, set variance"
                )
            counts.update(range(int(span[1]), int(span[2] or span[1]) + 1))
        if not counts:
            raise ValueError("give at least one count of components")
        return sorted(counts)

    @field_validator("models", mode="before")
    @classmethod
    def _parse_models(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            raise ValueError("list the names here, and put their arguments under hyperparameters")
        return list(dict.fromkeys(re.sub("[_ ]", "-", name.lower()) for name in _split(value)))

    @field_validator("metric", mode="before")
    @classmethod
    def _parse_metric(cls, value: Any) -> Any:
        return re.sub("[- ]", "_", _as_choice(value)) if isinstance(value, str) else value

    @field_validator("group_pattern")
    @classmethod
    def _check_pattern(cls, value: str | None) -> str | None:
        try:
            re.compile(value or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return value

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.variance is not None and self.components != "auto":
            raise ValueError("set components or variance, not both")
        if self.group_pattern and not self.group:
            raise ValueError("group_pattern needs group, the column to search")
        if self.target is None and (self.threshold is not None or self.register_as):
            raise ValueError("threshold and register need a target")
        if self.threshold is not None and self.task == "regression":
            raise ValueError("threshold makes the target binary, so the task is no regression")
        return self

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> Self:
        """Validate `settings`, raising one `InputError` that explains every mistake."""
        try:
            return cls.model_validate({str(k).replace("-", "_"): v for k, v in settings.items()})
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()))) from None

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain data, with credentials masked."""
        return self.model_dump(mode="json")


def _split(value: Any) -> list[str]:
    pieces = (piece.strip() for item in _as_list(value) for piece in str(item).split(","))
    return [piece for piece in pieces if piece]


def _explain(error: Any) -> str:
    path = [str(step) for step in error["loc"] if step != "[key]" and not isinstance(step, int)]
    where = ".".join(path)
    if error["type"] == "extra_forbidden":
        sections: dict[str, type[_Section]] = {"matrix": Matrix, "monitor": Monitor}
        section = sections.get(path[0], Config)
        keys = [field.alias or key for key, field in section.model_fields.items()]
        return f"Unknown setting {where!r}. {suggest(path[-1], keys)}"
    if where == "version":
        return "This config has a format version other than 1. Upgrade Eigenflow to read it."
    given = redact(str(error["input"]))[:80]
    if error["type"] == "literal_error":
        choices = re.findall("'([^']*)'", error["ctx"]["expected"])
        return f"{where}: {given!r} is unknown. {suggest(given, choices)}"
    if error["type"] == "value_error":
        return f"{where or 'Config'}: {error['ctx']['error']}."
    return f"{where}: {error['msg']}, not {given!r}."
