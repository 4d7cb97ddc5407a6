"""`--goal compress` on 100,000 embeddings of 768 numbers, against a loop over k by hand."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline

from benchmarks.measure import Cost, measure, show
from benchmarks.processes import Home


def main(quick: bool = False) -> None:
    X, y = embeddings(*((3_000, 64) if quick else (100_000, 768)))
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        path = save(Path(folder), X, y)
        ours = measure(partial(study, Path(folder), path))
    rows, counts = ours.value["compared_rows"], ours.value["compression"]["curve"]["components"]
    print(f"{ours.value['headline']} Compared on {rows:,} rows, at {len(counts)} counts.")
    name = f"eigenflow run, {len(X):,} x {X.shape[1]}"
    show(f"{name}; loop, all rows", ours, loop(X, y, counts, [1.0]), "10x, 60 s, 2000 MB")
    tuned = loop(X[:rows], y[:rows], counts, np.logspace(-3, 2, 6))
    show(f"{name}; tuned loop, sample", ours, tuned)


def embeddings(rows: int, width: int, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors whose spectrum falls off by a power, and classes that need much of it."""
    rng = np.random.default_rng(0)
    spread = np.arange(1, width + 1, dtype=np.float32) ** -0.5
    Z = rng.standard_normal((rows, width), np.float32) * spread
    logits = Z @ (rng.standard_normal((width, classes)) * spread[:, None] ** 0.5)
    X = Z @ np.linalg.qr(rng.standard_normal((width, width), np.float32))[0] + 0.05
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, (2 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def save(folder: Path, X: np.ndarray, y: np.ndarray) -> Path:
    vectors = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
    parquet.write_table(pa.table({"embedding": vectors, "y": y}), folder / "embeddings.parquet")
    return folder / "embeddings.parquet"


def study(folder: Path, path: Path) -> dict:
    flags = ["--target", "y", "--models", "linear", "--goal", "compress", "--json"]
    done = Home(folder / "home").run("run", path, *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def loop(X: np.ndarray, y: np.ndarray, counts: list[int], Cs: np.ndarray | list[float]) -> Cost:
    """Five folds for each k and penalty, on two cores. It neither tracks, ships nor bounds."""
    grid = {"pca__n_components": counts, "logisticregression__C": Cs}
    pipeline = make_pipeline(PCA(), LogisticRegression(max_iter=1000))
    search = GridSearchCV(pipeline, grid, cv=StratifiedKFold(5), n_jobs=2, refit=False)
    return measure(partial(search.fit, X, y))
