"""Does `--goal compress` keep its promise? Study a few rows, and take the loss on the others.

The tables and draws are those of `advice`. The peer is the plain rule, written apart from ours:
tuned ridge on 5 folds x 3, and k steps down from all components while the one-sided bound holds.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import get_scorer
from sklearn.model_selection import RepeatedKFold

import eigenflow
from benchmarks.draws import draw_rows, populations

SIZES, SEEDS = (300, 1200), range(1, 9)
PENALTIES = np.logspace(-3, 5, 17)


def main(quick: bool = False) -> None:
    if not (paths := populations()):
        return
    cases = [(path, n, seed) for path in paths for n in SIZES for seed in SEEDS]
    draws = pd.DataFrame([draw(*case) for case in (cases[:1] if quick else cases)])
    print(draws.groupby(["table", "n"]).mean().round(3).to_string())
    print(draws.drop(columns="table").groupby("n").mean().round(3).to_string())
    print(f"promise broken: {draws['broken'].sum()} of {len(draws)} (target: at most 5%)")
    ours, theirs = draws[["kept", "kept_by_peer"]].mean()
    print(f"columns kept: {ours:.1%} (target: at most the peer's {theirs:.1%})")


def draw(path: Path, n: int, seed: int, **options: Any) -> dict[str, Any]:
    studied, unseen = draw_rows(path, n, seed)
    result = eigenflow.compare(
        studied, target="y", goal="compress", **{"models": "linear"} | options
    )
    assert result.comparison
    found, metric = result.comparison.compression, result.comparison.metric.name
    scorer, X, loss = get_scorer(metric), unseen.drop(columns="y"), 0.0
    if found.shown:
        plain = result.pipeline(found.model, "without_pca")
        loss = scorer(plain, X, unseen["y"]) - scorer(result.pipeline(), X, unseen["y"])
    k = step_down(result.design.matrix, studied["y"].to_numpy(), metric, found.margin)
    return {
        "table": path.stem,
        "n": n,
        "broken": loss > found.margin,
        "past_its_bound": loss > found.loss_at_most + 1e-9,
        "loss": loss,
        "kept": found.components / found.of,
        "kept_by_peer": k / found.of,
    }


def step_down(X: np.ndarray, y: np.ndarray, metric: str, margin: float) -> int:
    splits = RepeatedKFold(n_splits=5, n_repeats=3, random_state=0).split(X)
    curves = [ridge_by_k(X[a], y[a], X[b], y[b], metric) for a, b in splits]
    ranks = min(map(len, curves))
    losses = np.array([curve[-1] - curve[:ranks] for curve in curves])
    error = losses.std(axis=0, ddof=1) * np.sqrt(1 / len(losses) + 1 / 4)
    failing = np.flatnonzero(losses.mean(axis=0) + stats.t.ppf(0.95, 14) * error > margin)
    return min(X.shape[1], int(failing.max(initial=-1)) + 2)


def ridge_by_k(X: np.ndarray, y: np.ndarray, T: np.ndarray, t: np.ndarray, metric: str) -> Any:
    """The score at every k, each with the penalty of the least leave-one-out error."""
    classes = np.unique(y)
    Y = y[:, None].astype(float) if metric == "r2" else (y[:, None] == classes).astype(float)
    level, mean = Y.mean(axis=0), X.mean(axis=0)
    U, s, V = np.linalg.svd(X - mean, full_matrices=False)
    keep = s > 1e-8 * s[0]
    U, s, Z = U[:, keep], s[keep], (T - mean) @ V[keep].T
    moments, errors, predictions = U.T @ (Y - level), [], []
    for penalty in PENALTIES:
        shrunk = s**2 / (s**2 + penalty)
        fitted = level + np.cumsum((U * shrunk)[:, :, None] * moments, axis=1)
        leverage = 1 / len(X) + np.cumsum(U**2 * shrunk, axis=1)
        errors.append(
            np.square((Y[:, None] - fitted) / (1 - leverage)[:, :, None]).sum(axis=(0, 2))
        )
        predictions.append(level + np.cumsum((Z * shrunk / s)[:, :, None] * moments, axis=1))
    best = np.array(predictions)[np.argmin(errors, axis=0), :, np.arange(len(s))]
    if metric == "r2":
        return 1 - np.square(best[:, :, 0] - t).mean(axis=1) / t.var()
    if metric == "accuracy":
        return (classes[best.argmax(axis=2)] == t).mean(axis=1)
    right = classes[(best / level).argmax(axis=2)] == t
    return np.mean([right[:, t == label].mean(axis=1) for label in np.unique(t)], axis=0)
