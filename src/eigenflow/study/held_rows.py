"""A test table, read as its study's model takes it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from eigenflow.arms.columns import take_rows
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.evaluation.challenge import coded
from eigenflow.findings import Finding
from eigenflow.sources.addresses import open_source
from eigenflow.sources.database import is_database
from eigenflow.sources.parts import part_digest, table_digest
from eigenflow.tables.conform import conform_labelled
from eigenflow.tables.hashing import twin_codes
from eigenflow.tables.names import listing
from eigenflow.tables.records import Schema
from eigenflow.tables.splitting import group_keys


@dataclass(frozen=True)
class HeldRows:
    """Those rows of a test table that have a target that the study knows."""

    features: pd.DataFrame
    labels: np.ndarray
    """The study's classes."""
    y: np.ndarray
    """Numbers, or positions in `labels`."""
    weights: np.ndarray | None
    units: np.ndarray
    """Rows that are not independent share a code."""
    groups: list[str] | None
    numbers: np.ndarray
    """1 is the table's first row of data."""
    findings: tuple[Finding, ...]

    @classmethod
    def read(cls, config: Config, schema: Schema) -> Self:
        """From `config.data`."""
        features, target, weights, names = conform_labelled(config, schema)
        known = target.isin(schema.classes) if schema.classes else target.notna()
        if not known.any():
            raise InputError(
                f"No row of {schema.target!r} holds one of the study's classes, "
                f"{listing([*map(str, schema.classes)])}."
            )
        kept = np.flatnonzero(known)
        features = features.iloc[kept].reset_index(drop=True)
        labels, y = coded(target.iloc[kept].infer_objects().to_numpy(), schema.classes)
        units, groups, findings = twin_codes(features), None, []
        if config.group and config.group in names:
            groups = group_keys(names[config.group].iloc[kept], config.group_pattern, config.group)
            units = pd.factorize(pd.Series([key or row for row, key in enumerate(groups)]))[0]
        elif config.group:
            message = (
                f"The test table lacks the group column {config.group!r}, so its intervals take "
                "the rows for independent, and may be too narrow."
            )
            findings.append(Finding("test-without-groups", message, (config.group,), True))
        if unlabelled := int(target.isna().sum()):
            message = f"{unlabelled:,} test row(s) have no target, and are left out."
            findings.append(Finding("test-unlabelled", message))
        if strangers := len(target) - len(kept) - unlabelled:
            message = (
                f"{strangers:,} test row(s) hold a class that the study never saw, and are left "
                "out. If that is no misspelling, the model gets them all wrong."
            )
            findings.append(Finding("test-unknown-class", message, attention=True))
        if config.time:
            message = f"That the test rows are later in {config.time!r} is not checked."
            findings.append(Finding("test-time-unchecked", message, (config.time,)))
        weights = take_rows(weights, kept)
        return cls(features, labels, y, weights, units, groups, kept + 1, tuple(findings))


def held_rows(config: Config, schema: Schema) -> HeldRows:
    """A study's `test`, which is written as its `data` is, but is another table."""
    if is_database(str(config.test)):
        raise InputError("test: a database needs a query of its own. Use eigenflow score --query.")
    try:
        return HeldRows.read(_as_data(config), schema)
    except InputError as error:
        raise InputError(f"test: {error}") from None


def digest_of_test(config: Config) -> str | None:
    """Of the files behind `test`. `None` too if they cannot be read, which the study reports."""
    with suppress(InputError):
        if config.test and isinstance(parts := open_source(_as_data(config)), list):
            return table_digest(parts, [part_digest(part) for part in parts])
    return None


def _as_data(config: Config) -> Config:
    same_kind = str(config.test).rpartition(".")[2] == str(config.data).rpartition(".")[2]
    other: dict[str, Any] = {"data": config.test, "sha256": None, "query": None, "stream": None}
    other |= {} if same_kind else {"sheet": None, "separator": None, "skip_rows": None}
    return config.model_copy(update=other)
