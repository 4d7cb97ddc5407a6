"""Small tables with all that makes large ones awkward, and ways to save them in parts."""

import numpy as np
import pandas as pd

from eigenflow.streaming import load, pieces
from eigenflow.tables.reading import chunks, frames


def awkward(rows=3000, seed=0):
    """Sorted by class, with missing values, offsets, and values that few rows have."""
    rng = np.random.default_rng(seed)

    def masked(values, share):
        return pd.Series(values).mask(rng.random(rows) < share)

    signal = rng.standard_normal(rows)
    frame = pd.DataFrame(
        {
            "signal": signal,
            "offset": masked(1e8 + signal + rng.standard_normal(rows), 0.1),
            "skewed": masked(np.exp(signal + rng.standard_normal(rows)), 0.3),
            "count": rng.poisson(2, rows),
            "town": masked([f"town {n}" for n in rng.zipf(1.5, rows) % 45], 0.05),
            "size": masked(rng.choice(["S", "M", "L"], rows, p=[0.6, 0.3, 0.1]), 0.1),
            "member": rng.choice(["yes", "no", "Yes"], rows, p=[0.5, 0.45, 0.05]),
            "y": np.where(signal + rng.standard_normal(rows) > 0.5, "b", "a"),
        }
    ).sort_values("y", ignore_index=True)
    middle = rows // 2
    frame["once"] = np.where(frame.index == middle, 7.5, 1.0)
    frame["late"] = pd.Series(1e8 + rng.standard_normal(rows)).where(frame.index // 300 == 5)
    frame["colour"] = np.where(frame.index.isin(range(middle, middle + 6)), "red", "grey")
    frame.loc[middle + 10, "colour"] = "teal"
    frame.loc[middle + 20 : middle + 23, "y"] = "rare"
    frame.loc[::50, "y"] = None
    return frame


def save(frame, folder, parts=6, ending="parquet"):
    folder.mkdir(exist_ok=True, parents=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
        part, path = frame.iloc[rows], folder / f"part-{number}.{ending}"
        (part.to_parquet if ending == "parquet" else part.to_csv)(path, index=False)
    return folder


def shrink(monkeypatch, sample=200):
    """Make a table of kilobytes take several pieces and blocks, and a sample."""
    monkeypatch.setattr(pieces, "PIECE_BYTES", 15_000)
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 40_000)
    monkeypatch.setattr(frames, "CHUNK_CELLS", 1)
    monkeypatch.setattr(load, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(load, "MIN_SAMPLE", sample)
