"""Tables larger than memory: the streamed spectrum beside its peers, and whole studies."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyarrow import parquet
from sklearn.decomposition import IncrementalPCA
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import measure, show, table
from eigenflow.config import Config
from eigenflow.pca.decompose import from_moments
from eigenflow.sources.parts import find_parts
from eigenflow.streaming.load import stream_table
from eigenflow.streaming.pieces import on_threads

COLUMNS = 100
PART_ROWS = 286_000
"""Such a part takes 250 MB."""


def main(quick: bool = False) -> None:
    rows = 5_000 if quick else PART_ROWS
    with scratch(rows) as part:
        for count in (2,) if quick else (4, 40):
            folder = repeated(part, count)
            cost = measure(partial(run_study, folder))
            gigabytes = count * part.stat().st_size / 1e9
            show(f"eigenflow run, {gigabytes:.2f} GB of Parquet", cost, target="1500 MB")
        spectra(repeated(part, 4 if quick else 7), rows)


def spectra(folder: Path, part_rows: int) -> None:
    """Ours also types the columns and draws the sample, and at first digests the files."""
    print(f"The spectrum of {len(list(folder.iterdir())) * part_rows:,} x {COLUMNS}, beside")
    digesting = measure(partial(streamed, folder, digest=True), repeats=3)
    ours = measure(partial(streamed, folder, digest=False), repeats=3)
    theirs = measure(partial(incremental, folder))
    show("StandardScaler + IncrementalPCA", ours, theirs, "8x")
    show("the same, with our SHA-256 of the files", digesting, theirs)
    np.testing.assert_allclose(ours.value, theirs.value, rtol=1e-6)
    if find_spec("dask_ml"):
        theirs = measure(partial(with_dask_ml, folder))
        show("dask-ml's StandardScaler + PCA", ours, theirs)
        np.testing.assert_allclose(ours.value, theirs.value, rtol=1e-6)
    else:
        print("dask-ml is not installed")


@contextmanager
def scratch(rows: int) -> Iterator[Path]:
    """One part, in a temporary folder that also holds the studies' home."""
    with TemporaryDirectory(prefix="eigenflow-benchmark-") as folder:
        part = Path(folder, "part.parquet")
        table(rows, COLUMNS).to_parquet(part)
        yield part


def repeated(part: Path, count: int) -> Path:
    """A folder of `count` links to the part: each is decoded anew, though from the disk's cache."""
    folder = part.with_name(f"{count} parts")
    folder.mkdir()
    for number in range(count):
        (folder / f"part-{number}.parquet").hardlink_to(part)
    return folder


def run_study(folder: Path, options: Sequence[str] = ()) -> None:
    command = [sys.executable, "-m", "eigenflow", "run", str(folder), "--target", "y", "--stream"]
    environment = os.environ | {"EIGENFLOW_HOME": str(folder.with_name("home"))}
    subprocess.run([*command, *options], env=environment, check=True, capture_output=True)


def streamed(folder: Path, digest: bool) -> np.ndarray:
    config = Config(data=str(folder), drop=["y"])
    parts = [part if digest else replace(part, digest="known") for part in find_parts(str(folder))]
    statistics = stream_table(parts, config, partial(on_threads, workers=config.workers)).statistics
    assert statistics
    return from_moments(statistics.moments).eigenvalues


def incremental(folder: Path) -> np.ndarray:
    def batches() -> Iterator[np.ndarray]:
        for path in sorted(folder.iterdir()):
            for batch in parquet.ParquetFile(path).iter_batches(20_000):
                yield batch.drop_columns("y").to_pandas().to_numpy()

    scaler, pca = StandardScaler(), IncrementalPCA()
    for X in batches():
        scaler.partial_fit(X)
    for X in batches():
        pca.partial_fit(scaler.transform(X))
    return pca.explained_variance_


def with_dask_ml(folder: Path) -> np.ndarray:
    import dask.dataframe as dd
    from dask_ml import decomposition, preprocessing

    X = dd.read_parquet(folder).drop(columns="y").to_dask_array(lengths=True)
    pca = decomposition.PCA(svd_solver="full").fit(preprocessing.StandardScaler().fit_transform(X))
    return pca.explained_variance_
