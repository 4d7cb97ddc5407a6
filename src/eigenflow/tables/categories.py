"""Read labels as people type them: in any letter case, with stray spaces, as 1 or 1.0."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from eigenflow.tables.cells import MISSING_VALUES, Cells, distinct, flags, is_among
from eigenflow.tables.names import fold

MOST_FOLDED = 10_000
"""A column with more spellings holds names or prose, which are not worth merging."""


def read_categories(
    cells: Cells, missing: Sequence[str] = (), match_case: bool | None = None
) -> tuple[pd.Categorical, bool]:
    """The labels, each in its most frequent spelling, and whether any were respelled."""
    codes, spellings = distinct(cells)
    blank = is_among(spellings, (*MISSING_VALUES, *missing))
    spellings = pc.replace_substring_regex(spellings, r"^(-?\d+)\.0+$", r"\1")
    blank = flags(pc.or_(blank, is_among(spellings, missing)))
    labels = pd.array(pc.if_else(blank, None, spellings), dtype="str")
    respelled = False
    if len(labels) <= MOST_FOLDED and _may_merge(spellings):
        tidy = [_composed(label) if isinstance(label, str) else None for label in labels.tolist()]
        usual = {} if match_case else usual_spellings(tidy, np.bincount(codes), match_case)
        respelled = any(label != other for label, other in usual.items())
        labels = pd.array([label and usual.get(label, label) for label in tidy], dtype="str")
    positions, levels = pd.factorize(labels, sort=True)
    return pd.Categorical.from_codes(positions[codes], pd.Index(levels)), respelled


def match_levels(labels: Sequence[str], levels: Sequence[str]) -> list[str | None]:
    """The level that each label means: the same, or the only one like it."""
    exact = set(levels)
    alike: dict[str | float, list[str]] = {}
    for level in levels:
        alike.setdefault(_meaning(level), []).append(level)
    found = ([label] if label in exact else alike.get(_meaning(label), []) for label in labels)
    return [candidates[0] if len(candidates) == 1 else None for candidates in found]


def _may_merge(spellings: Cells) -> bool:
    """Whether two spellings could be one label. In plain ASCII, that is quick to rule out."""
    keys = pc.ascii_rtrim(pc.ascii_lower(spellings), ".")
    return len(keys.unique()) < len(keys) or not pc.all(pc.string_is_ascii(keys)).as_py()


def _composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def label_key(label: str) -> str:
    return fold(label).removesuffix(".")


def _meaning(label: str) -> str | float:
    try:
        return float(label.replace(",", ".")) if len(label) < 16 else label_key(label)
    except ValueError:
        return label_key(label)


def usual_spellings(
    labels: Sequence[str | None], counts: np.ndarray, match_case: bool | None
) -> dict[str, str]:
    variants: dict[str, dict[str, int]] = {}
    for label, count in zip(labels, counts.tolist(), strict=True):
        if label is not None:
            seen = variants.setdefault(label_key(label), {})
            seen[label] = seen.get(label, 0) + count
    mixed = [seen for seen in variants.values() if len(seen) > 1]
    if match_case is None and _case_has_meaning(mixed, len(variants)):
        return {}
    return {label: max(sorted(seen), key=seen.__getitem__) for seen in mixed for label in seen}


def _case_has_meaning(mixed: Sequence[dict[str, int]], levels: int) -> bool:
    """Whether these are codes such as the genotypes AA, Aa and aa, or both alphabets."""
    if any(len(label) > 2 for seen in mixed for label in seen):
        return False
    return levels == 1 or len(mixed) >= 8
