"""`eigenflow.PCA` beside scikit-learn's `StandardScaler` and `PCA` with its default solver."""

import time
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import Cost, measure, show, table
from eigenflow.pca.estimator import PCA


@dataclass(frozen=True)
class Case:
    rows: int
    columns: int
    k: int | None = None
    scale: bool = True
    form: str = "array"
    method: str = "fit"
    calls: int = 1

    def __str__(self) -> str:
        notes = [f"{self.rows:,} x {self.columns:,}", self.method]
        notes += [f"k={self.k}"] * bool(self.k) + ["unscaled"] * (not self.scale)
        notes += [self.form] * (self.form != "array") + [f"{self.calls} calls"] * (self.calls > 1)
        return ", ".join(notes)


TARGETS = [Case(1_000_000, 50), Case(200_000, 300), Case(5_000, 1_000), Case(500, 20_000)]
OTHERS = [
    Case(150, 4, calls=500),
    Case(1_600, 11, calls=500),
    Case(2_000_000, 5),
    Case(1_000, 1_000),
    Case(5_000, 1_000, k=10),
    Case(2_000, 2_000, k=10),
    Case(500, 20_000, k=10),
    Case(1_000_000, 50, form="DataFrame"),
    Case(1_000_000, 50, form="float32"),
    Case(1_000_000, 50, scale=False),
    Case(200_000, 300, scale=False),
    Case(500, 20_000, scale=False),
    Case(1_000_000, 50, k=10, method="fit_transform"),
    Case(1_000_000, 50, method="fit_transform"),
]


def main(quick: bool = False) -> None:
    ratios = [_compare(case, quick) for case in TARGETS]
    print(f"Geometric mean of these four: {geometric_mean(ratios):.1f}x (target 4x)")
    for case in OTHERS:
        _compare(case, quick)


def _compare(case: Case, quick: bool) -> float:
    target = "2x" if case in TARGETS else ""
    if quick:
        case = replace(case, rows=min(case.rows, 200 + case.rows // 20), calls=min(case.calls, 20))
        case = replace(case, columns=min(case.columns, 300 + case.columns // 20))
    X = _rows(case)
    ours = PCA(case.k, scale=case.scale)
    theirs = decomposition.PCA(case.k, random_state=0)
    peer = make_pipeline(StandardScaler(), theirs) if case.scale else theirs
    our_cost, peer_cost = (_cost(model, case, X, quick) for model in (ours, peer))
    # With a few components of a large table, the peer's default solver only approximates.
    np.testing.assert_allclose(
        ours.explained_variance_,
        theirs.explained_variance_[: ours.n_components_],
        atol=ours.explained_variance_[0] * (1e-2 if case.k or case.form == "float32" else 1e-9),
    )
    show(str(case), our_cost, peer_cost, target)
    return peer_cost.seconds / our_cost.seconds


def _rows(case: Case) -> np.ndarray | pd.DataFrame:
    frame = table(case.rows, case.columns).drop(columns="y")
    if case.form == "DataFrame":
        return frame.copy()
    return np.ascontiguousarray(frame, dtype=np.float32 if case.form == "float32" else np.float64)


def _cost(model: Any, case: Case, X: np.ndarray | pd.DataFrame, quick: bool) -> Cost:
    def work() -> None:
        for _ in range(case.calls):
            getattr(model, case.method)(X)

    # BLAS threads spin for a moment after their work, which would tax whoever is timed next.
    time.sleep(0.2)
    return measure(work, repeats=1 if quick else 5)
