"""Is the advice worth acting on? Study a few rows of a large table, and check on the others.

It reads every Parquet table with a column `y` in the folder `EIGENFLOW_POPULATIONS`. The peer is
what a careful person writes in ten lines, without PCA.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import eigenflow
from benchmarks.draws import draw_rows, populations

SIZES, SEEDS = (200, 1000), (1, 2, 3)


def main(quick: bool = False) -> None:
    if not (paths := populations()):
        return
    cases = [(path, n, seed) for path in paths for n in SIZES for seed in SEEDS]
    draws = pd.DataFrame([draw(*case) for case in (cases[:1] if quick else cases)])
    draws["lead"] = draws["ours"] - draws["peer"]
    print(draws.groupby(["table", "n"])[["ours", "peer", "lead"]].mean().round(3).to_string())
    by_table, large = draws.groupby("table")["lead"].mean(), draws[draws["n"] == SIZES[-1]]
    error = draws["lead"].sem()
    print(f"ours minus the peer's, mean: {draws['lead'].mean():+.4f} +/- {error:.4f} (target: 0)")
    print(f"worst table, {by_table.idxmin()}: {by_table.min():+.3f} (target: -0.05)")
    print(f"worst draw: {draws['lead'].min():+.3f}")
    unclear = (large["verdict"] == "inconclusive").mean()
    print(f"inconclusive at n = {SIZES[-1]:,}: {unclear:.1%} (target: at most 20%)")
    wrong, total = draws["contradicted"].sum(), draws["verdicts"].sum()
    print(f"verdicts that unseen rows contradict: {wrong} of {total} (target: at most 3%)")
    print(f"the same for the study's own verdict: {draws['headline_wrong'].sum()} of {len(draws)}")
    print(draws.groupby("n")["verdict"].value_counts().to_string())


def draw(path: Path, n: int, seed: int, **options: Any) -> dict[str, Any]:
    studied, unseen = draw_rows(path, n, seed)
    result = eigenflow.compare(studied, target="y", **options)
    comparison = result.comparison
    assert comparison
    scorer, X = get_scorer(comparison.metric.name), unseen.drop(columns="y")
    scores = {
        name: {arm: scorer(result.pipeline(name, arm), X, unseen["y"]) for arm in model.shipped}
        for name, model in comparison.models.items()
    }
    gains = {name: arms["with_pca"] - arms["without_pca"] for name, arms in scores.items()}
    stated = {name: model.gain.verdict for name, model in comparison.models.items()}
    best, arm = comparison.recommended
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        theirs = scorer(peer(studied, comparison.metric.name), X, unseen["y"])
    return {
        "table": path.stem,
        "n": n,
        "ours": scores[best][arm],
        "peer": theirs,
        "verdict": comparison.verdict,
        "verdicts": len(stated),
        "contradicted": sum(is_wrong(stated[m], gains[m], comparison.margin) for m in stated),
        "headline_wrong": is_wrong(comparison.verdict, gains[best], comparison.margin),
    }


def is_wrong(verdict: str, gain: float, margin: float) -> bool:
    """Whether the gain on unseen rows lies outside what the verdict claims."""
    claims = {"helps": gain > 0, "hurts": gain < 0, "equivalent": abs(gain) <= margin}
    return not (claims | {"no-gain": gain < margin, "inconclusive": True})[verdict]


def peer(rows: pd.DataFrame, metric: str) -> Pipeline:
    X, y = rows.drop(columns="y"), rows["y"]
    models = [
        RidgeCV(np.logspace(-3, 4, 15)),
        ensemble.RandomForestRegressor(random_state=0),
        ensemble.HistGradientBoostingRegressor(random_state=0),
    ]
    if metric != "r2":
        weights = "balanced" if metric == "balanced_accuracy" else None
        models = [
            LogisticRegressionCV(class_weight=weights, scoring=metric, max_iter=1000),
            ensemble.RandomForestClassifier(class_weight=weights, random_state=0),
            ensemble.HistGradientBoostingClassifier(class_weight=weights, random_state=0),
        ][: 3 if y.nunique() <= 3 else 2]
    encode = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    pipelines = [make_pipeline(encode, model) for model in models]
    best = max(pipelines, key=lambda p: cross_val_score(p, X, y, scoring=metric).mean())
    return best.fit(X, y)
