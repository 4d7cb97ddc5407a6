"""Tables whose cells are shaded by value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

STEPS = 10
"""Shades on each side of 0. The style sheet has a class for each."""


@dataclass(frozen=True)
class Heat:
    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[tuple[str, int], ...]], ...]
    """Each row's name, then each of its cells' text and shade."""


def shade(values: pd.DataFrame, spec: str, strength: pd.DataFrame | None = None) -> Heat:
    """Write `values` in the format `spec`, shaded by `strength` (default: themselves), -1 to 1."""
    depth = np.nan_to_num((values if strength is None else strength).to_numpy(float))
    shades = np.round(depth.clip(-1, 1) * STEPS).astype(int).tolist()
    texts = [
        [format(value, spec) if np.isfinite(value) else "" for value in row]
        for row in values.to_numpy(float).tolist()
    ]
    rows = zip(values.index, texts, shades, strict=True)
    return Heat(
        tuple(map(str, values.columns)),
        tuple((str(name), tuple(zip(text, tone, strict=True))) for name, text, tone in rows),
    )
