"""`eigenflow.compare` beside the same study written with nested `GridSearchCV`.

Both use two cores, warm workers, the same outer and inner folds and the same candidates for k,
which is all that either tunes.
The peer has scikit-learn's default solvers, and ends with the search that gives the curve by k.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eigenflow
from benchmarks.measure import measure, show, table
from eigenflow.evaluation.plan import Plan

CORES = 2
FEW = (2, 5, 10, 20)


@dataclass(frozen=True)
class Row:
    title: str
    model: str
    rows: int
    columns: int
    classes: int | None
    target: str
    candidates: Sequence[int] | None = None
    """By default, every k."""


ROWS = [
    Row("binary logistic", "linear", 20_000, 100, 2, "15x"),
    Row("ridge", "linear", 20_000, 100, None, "30x"),
    Row("naive Bayes", "naive-bayes", 20_000, 100, 2, "10x"),
    Row("5-class logistic", "linear", 3_000, 50, 5, "4x"),
    Row("k-NN", "knn", 3_000, 50, 2, "2x"),
    Row("tree", "tree", 3_000, 30, 2, "1x", range(1, 31)),
    Row("forest", "forest", 1_000, 30, 2, "1x", FEW),
    Row("boosting", "boosting", 1_000, 30, 2, "1x", FEW),
    Row("svm", "svm", 3_000, 30, 2, "1x", FEW),
]


def main(quick: bool = False) -> None:
    warm_up()
    for row in ROWS:
        rows, columns = (120, 3) if quick else (row.rows, row.columns)
        candidates = [1, 2] if quick else list(row.candidates or range(1, columns + 1))
        frame = table(rows, columns, row.classes)
        light = quick and row.model == "forest"
        settings = {"hyperparameters": {"forest": {"n_estimators": 5}}} if light else {}
        ours = measure(
            partial(by_eigenflow, frame, row.model, candidates, **settings), 1 if quick else 3
        )
        peer = measure(partial(by_hand, frame, ours.value.plan, candidates))
        show(f"{row.title}, {rows:,} x {columns}, {len(candidates)} k", ours, peer, row.target)
        score = ours.value.to_dict()["models"][row.model]["with_pca"]
        print(f"{'':<4}score with PCA: {score:.4f} | peer {peer.value:.4f}")


def by_eigenflow(frame: pd.DataFrame, model: str, candidates: list[int], **settings: Any) -> Any:
    return eigenflow.compare(
        frame, target="y", models=[model], components=candidates, repeats=1, workers=CORES,
        tune=False, **settings,
    )  # fmt: skip


def by_hand(frame: pd.DataFrame, plan: Plan, candidates: list[int]) -> float:
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    model = next(iter(plan.models.values())).estimator
    if model.get_params().get("solver") == "newton-cg":
        model = type(model)()
    pipeline = make_pipeline(StandardScaler(), PCA(), model)
    search = partial(GridSearchCV, pipeline, {"pca__n_components": candidates}, n_jobs=CORES)
    outer = [(split.train, split.test) for split in plan.folds.splits]
    scores = []
    with warnings.catch_warnings(action="ignore"):
        cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=outer, n_jobs=CORES)
        for index, (train, test) in enumerate(outer):
            inner = [
                (train.searchsorted(split.train), train.searchsorted(split.test))
                for split in plan.folds.inner(index)
            ]
            scores.append(search(cv=inner).fit(X[train], y[train]).score(X[test], y[test]))
        search(cv=outer, refit=False).fit(X, y)
    return float(np.mean(scores))


def warm_up() -> None:
    """Imports, and both sides' worker processes."""
    frame = table(200, 4)
    plan = by_eigenflow(frame, "boosting", [1, 2, 3, 4]).plan
    by_hand(frame, plan, [1])
