"""The headline ratios again, on real tables that the code's speed was not tuned to.

They are the numeric columns of the tables in `EIGENFLOW_POPULATIONS`. The peers are those of `pca`,
`compare` and `study`, so both sides choose k alone, among every k.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eigenflow
from benchmarks import compare, study
from benchmarks.draws import populations
from benchmarks.measure import Cost, measure, show
from benchmarks.processes import Home

WHOLE_COMMANDS = 5
"""On the first so many tables, as the peer takes a minute for each."""


def main(quick: bool = False) -> None:
    tables = {path.stem: numeric(path)[: 200 if quick else None] for path in populations()}
    tables = dict(list(tables.items())[: 1 if quick else None])
    compare.warm_up()
    summarise("scaled PCA", tables, scaled_pca)
    summarise("every k, linear", tables, every_k)
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        few = dict(list(tables.items())[:WHOLE_COMMANDS])
        summarise("whole command", few, partial(whole_command, Path(folder)))


def numeric(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    X = frame.drop(columns="y").select_dtypes("number").astype(float)
    return X.loc[:, X.nunique() > 1].assign(y=frame["y"]).dropna()


def summarise(work: str, tables: dict[str, pd.DataFrame], race: Callable[..., Any]) -> None:
    ratios = []
    for name, frame in tables.items():
        ours, peer = race(frame)
        show(f"{work}, {name}, {len(frame):,} x {frame.shape[1] - 1}", ours, peer)
        ratios.append(peer.seconds / ours.seconds)
    if ratios:
        print(f"{work}: median {np.median(ratios):.1f}x, worst {min(ratios):.1f}x\n")


def scaled_pca(frame: pd.DataFrame) -> tuple[Cost, Cost]:
    X = frame.drop(columns="y").to_numpy()
    sides = eigenflow.PCA(scale=True), make_pipeline(StandardScaler(), PCA())
    ours, peer = (measure(lambda side=side: [side.fit(X) for _ in range(50)], 3) for side in sides)
    return ours, peer


def every_k(frame: pd.DataFrame) -> tuple[Cost, Cost]:
    counts = list(range(1, frame.shape[1]))
    ours = measure(partial(compare.by_eigenflow, frame, "linear", counts), 3)
    return ours, measure(partial(compare.by_hand, frame, ours.value.plan, counts))


def whole_command(folder: Path, frame: pd.DataFrame) -> tuple[Cost, Cost]:
    """With two classes, as the peer has: the commonest against the rest, or the upper half."""
    y, path = frame["y"], folder / "table.csv"
    is_one = y > y.median() if y.dtype.kind == "f" else y == y.mode()[0]
    frame.assign(y=is_one.astype(int)).to_csv(path, index=False)
    source, is_new = (path, ",", "y", 1), not (folder / "home").exists()
    ours = partial(study.by_eigenflow, Home(folder / "home"), source, frame.shape[1] - 1)
    peer = partial(study.by_hand, folder, source)
    if is_new:  # Neither side is timed while it creates its databases.
        ours(), peer()
    return measure(ours), measure(peer)
