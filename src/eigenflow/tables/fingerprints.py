"""Recognise the rows that a study has seen, without keeping any of them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from eigenflow.tables.hashing import row_hashes


@dataclass(frozen=True)
class Fingerprints:
    """Salted, so that no file can be matched with another study's, or with prepared hashes."""

    salt: str
    columns: tuple[str, ...]
    hashes: np.ndarray
    """One 64-bit hash of the features per row, sorted."""
    groups: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    """One for each group."""

    @classmethod
    def of(cls, features: pd.DataFrame, groups: Sequence[str] = ()) -> Self:
        salt = secrets.token_hex(8)
        return cls(salt, tuple(features), np.sort(_hashes(features, salt)), _salted(groups, salt))

    def seen(self, features: pd.DataFrame) -> np.ndarray:
        """For each row, whether the study had one with the same features."""
        return np.isin(_hashes(features[list(self.columns)], self.salt), self.hashes)

    def in_groups(self, groups: Sequence[str]) -> np.ndarray:
        return np.isin(_salted(groups, self.salt), self.groups)

    def appended(self, features: pd.DataFrame) -> np.ndarray | None:
        """Which rows were added, or `None` unless all of the study's rows are still there."""
        hashes = _hashes(features[list(self.columns)], self.salt)
        before = self.hashes.searchsorted(hashes, "right") - self.hashes.searchsorted(hashes)
        added = pd.Series(hashes).groupby(hashes).cumcount().to_numpy() >= before
        return added if np.count_nonzero(~added) == len(self.hashes) else None


def _hashes(features: pd.DataFrame, salt: str) -> np.ndarray:
    # pandas applies a key to text alone.
    return _salted(row_hashes(features).astype(str), salt)


def _salted(texts: Sequence[str] | np.ndarray, salt: str) -> np.ndarray:
    return pd.util.hash_array(np.asarray(texts, dtype=object), hash_key=salt, categorize=False)
