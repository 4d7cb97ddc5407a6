"""From a table's raw columns to the numbers that a reducer or a model sees."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from eigenflow.arms.columns import MISSING, ColumnKinds, bypass_columns, pca_columns, raw_target
from eigenflow.arms.estimators import encodes_columns, imputes
from eigenflow.arms.quiet import quiet
from eigenflow.arms.scaling import standard_scaler
from eigenflow.arms.selectors import by_name
from eigenflow.arms.steps import DATES, STEPS, build_step, calendar, cycles_in
from eigenflow.config import Scaler
from eigenflow.config.objects import title
from eigenflow.config.sections import PreprocessingSettings
from eigenflow.errors import InputError
from eigenflow.tables.records import Table

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}

Steps = list[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The one definition of it. `evaluation.fast.encoding` gives the same numbers sooner."""

    settings: PreprocessingSettings
    scaler: Scaler
    main: ColumnKinds
    """The columns that go through the reducer."""
    bypass: ColumnKinds
    cycles: dict[str, list[str]]
    """Of each date column."""
    steps: Steps
    """Unfitted transformers of the main numeric columns."""
    encoder: Any = None
    """The user's own, in place of ours: of the categories, or else of all main columns."""
    sparse_k: int = 0
    """For a sparse matrix, how many components each decomposition takes."""

    @classmethod
    def of(cls, table: Table, settings: PreprocessingSettings, seed: int = 0) -> Self:
        main = ColumnKinds.of(table, pca_columns(table))
        steps = [
            (f"{number}-{title(given).strip('_')}", build_step(given, len(main.numeric), seed))
            for number, given in enumerate(settings.steps, start=1)
            if given != DATES
        ]
        encoder = steps.pop(0)[1] if steps and encodes_columns(steps[0][1]) else None
        encoder = None if encoder is None else by_name(encoder, table, main.names)
        if steps and not (main.numeric or encoder is not None):
            raise InputError("steps work on numeric columns, and PCA gets none. Leave them out.")
        if main.vectors and not _keep_columns(table, main, steps, encoder):
            main = replace(main, vectors=[])
        cycles = {name: cycles_in(table.features[name].to_numpy()) for name in table.schema.dates}
        bypass = ColumnKinds.of(table, bypass_columns(table))
        return cls(settings, settings.scaler, main, bypass, cycles, steps, encoder)

    def imputing_by(self, imputer: Any) -> "Preprocessing":
        """With a model's own imputer in place of ours, unless the steps have one."""
        if self.encoder is not None or (self.steps and imputes(self.steps[0][1])):
            return self
        return replace(self, steps=[("0-imputer", imputer), *self.steps])

    @property
    def is_plain(self) -> bool:
        """Whether it only imputes, encodes and scales."""
        return not (self.steps or self.cycles) and self.encoder is None

    @cached_property
    def unscaled(self) -> "Preprocessing":
        return replace(self, scaler="none")

    @cached_property
    def only_bypass(self) -> "Preprocessing":
        """Steps, such as a derivative along a spectrum, are not for the columns beside it."""
        return replace(self, main=self.bypass, steps=[], encoder=None)

    def pipeline(self) -> Pipeline:
        """The unfitted steps `encode` and `scale`, for the main columns."""
        branches = [branch for branch in self._branches() if branch[2]]
        scale = [("scale", self._scaler())] if self.scaler != "none" else []
        return clone(
            Pipeline([("encode", ColumnTransformer(branches, sparse_threshold=0)), *scale])
        )

    def _scaler(self) -> Any:
        is_standard = self.scaler == "standard"
        return standard_scaler(self.main.vectors) if is_standard else SCALERS[self.scaler]()

    def _branches(self) -> list[tuple[str, Any, list[str]]]:
        kinds, impute = self.main, self.settings.impute
        if self.encoder is not None and not hasattr(self.encoder, "categories"):
            dense = ColumnTransformer([("all", _fill(impute), slice(0, None))], sparse_threshold=0)
            own = Pipeline([("own", self.encoder), ("dense", dense), *self.steps])
            return [("own", own, kinds.names)]
        dates = [
            (
                f"date-{number}",
                Pipeline([("impute", _fill(impute)), ("calendar", calendar(self.cycles[name]))]),
                [name],
            )
            for number, name in enumerate(kinds.dates)
        ]
        return [
            ("numeric", self._numeric(), kinds.numeric),
            *dates,
            ("ordinal", _from_text(_codes(impute, [*kinds.ordinal.values()])), [*kinds.ordinal]),
            ("binary", _from_text(_codes("most_frequent")), kinds.binary),
            ("nominal", _from_text(self._nominal()), kinds.nominal),
        ]

    def _numeric(self) -> Any:
        fill = _fill(self.settings.impute)
        # An imputer of the user's has to see the missing values.
        if self.steps and imputes(self.steps[0][1]):
            return Pipeline(self.steps)
        if any(name.partition("-")[2] not in STEPS for name, _ in self.steps):
            fill.set_output(transform="pandas")  # The user's steps may go by the columns' names.
        return Pipeline([("impute", fill), *self.steps]) if self.steps else fill

    def _nominal(self) -> Steps:
        if self.encoder is not None:
            return [("own", self.encoder)]
        dummies = OneHotEncoder(
            drop="first" if self.settings.drop_first else None,
            handle_unknown="infrequent_if_exist",
            min_frequency=self.settings.min_category_rows,
            max_categories=self.settings.max_categories,
            sparse_output=False,
        )
        # OneHotEncoder warns of unseen levels once it drops a dummy, so then it is shown none.
        seen = _codes("most_frequent") if self.settings.drop_first else []
        return [*seen, ("dummies", dummies)]


def _keep_columns(table: Table, kinds: ColumnKinds, steps: Steps, encoder: Any) -> bool:
    """Whether the vectors are still in their places after the user's steps, by a trial."""
    if encoder is not None and not hasattr(encoder, "categories"):
        return False
    if all(name.partition("-")[2] in STEPS for name, _ in steps):
        return True
    rows = np.unique(np.linspace(0, table.rows - 1, 200).astype(int))
    X = table.features[kinds.numeric].iloc[rows].fillna(0)
    with quiet(), suppress(Exception):  # The study itself will explain a step that fails.
        return clone(Pipeline(steps)).fit_transform(X, raw_target(table, rows)).shape == X.shape
    return False


def _fill(strategy: str) -> SimpleImputer:
    return SimpleImputer(strategy=strategy, keep_empty_features=True)


def _from_text(steps: Steps) -> Pipeline:
    fills = [
        (name, _fill("constant").set_params(missing_values=spelling, fill_value=MISSING))
        for name, spelling in (("nan", np.nan), ("none", None))
    ]
    return Pipeline([*fills, *steps])


def _codes(unseen: str, levels: list[list[str]] | str = "auto") -> Steps:
    """Steps that number the levels, and fill in for unseen ones by the strategy `unseen`."""
    codes = OrdinalEncoder(
        categories=levels, handle_unknown="use_encoded_value", unknown_value=np.nan
    )
    return [("codes", codes), ("unseen", _fill(unseen))]
