"""A few rows of a large table to study, and others on which to check the answer."""

import os
from pathlib import Path

import pandas as pd
from pyarrow import parquet

UNSEEN = 4000


def populations() -> list[Path]:
    """Every Parquet table with a column `y` in the folder `EIGENFLOW_POPULATIONS`."""
    if not (folder := os.environ.get("EIGENFLOW_POPULATIONS")):
        print("Set EIGENFLOW_POPULATIONS to a folder of tables.")
        return []
    return [
        p for p in sorted(Path(folder).glob("*.parquet")) if "y" in parquet.read_schema(p).names
    ]


def draw_rows(path: Path, n: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_parquet(path).drop_duplicates().sample(frac=1, random_state=seed)
    return rows[:n], rows[n : n + UNSEEN]
