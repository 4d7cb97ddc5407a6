"""A sparse matrix of 100,000 by 50,000, 0.1 % filled: whole studies, and scikit-learn by hand."""

import os
import sys
from functools import partial
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.measure import measure, show
from benchmarks.processes import Home

BY_HAND = """
import sys
import pandas as pd
from scipy.sparse import load_npz
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = load_npz(sys.argv[1]), pd.read_csv(sys.argv[2])["y"]
X, T, y, actual = train_test_split(X, y, test_size=0.2, random_state=0)
for reducer in ([], [PCA(100, svd_solver="arpack")]):
    model = make_pipeline(StandardScaler(with_mean=False), *reducer, LogisticRegression())
    print(f"  by hand, {reducer}: {model.fit(X, y).score(T, actual):.3f}")
"""


def main(quick: bool = False) -> None:
    shape = (3_000, 1_500) if quick else (100_000, 50_000)
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        files = save(Path(folder), *topics(*shape, filled=50))
        ours = measure(partial(study, Path(folder), *files))
        # It scores one k on one split, and tunes and ships nothing.
        theirs = measure(partial(run, [sys.executable, "-c", BY_HAND, *files], check=True))
    show(f"eigenflow run, {shape[0]:,} x {shape[1]:,}", ours, theirs, "2000 MB")


def topics(rows: int, columns: int, filled: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Counts, a fifth of them from each row's topic, and which half of ten topics that is in.

    The others are uniform, so all later eigenvalues nearly tie: the slowest case for Lanczos.
    """
    rng = np.random.default_rng(0)
    topic = rng.integers(10, size=rows)
    words = rng.integers(columns, size=(rows, filled), dtype=np.int32)
    own = words[:, : filled // 5]
    own += topic[:, np.newaxis] - own % 10
    starts = np.arange(0, words.size + 1, filled, dtype=np.int32)
    X = sparse.csr_array((np.ones(words.size), words.ravel(), starts), (rows, columns))
    X.sum_duplicates()
    return X, (topic % 2) ^ (rng.random(rows) < 0.1)


def save(folder: Path, X: sparse.csr_array, y: np.ndarray) -> tuple[str, str]:
    sparse.save_npz(folder / "matrix.npz", X)
    pd.DataFrame({"y": y}).to_csv(folder / "labels.csv", index=False)
    return str(folder / "matrix.npz"), str(folder / "labels.csv")


def study(folder: Path, matrix: str, labels: str) -> None:
    done = Home(folder / "home").run("run", matrix, "--labels", labels, "--target", "y")
    assert done.returncode == 0, done.stderr
    print(f"{done.stdout}CPU time: {os.times().children_user:.0f} s", flush=True)
