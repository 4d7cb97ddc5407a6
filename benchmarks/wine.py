"""The popular red wine result, repeated over many seeds, and then done fairly.

It reads winequality-red.csv from the folder `EIGENFLOW_TEST_DATA`, or else downloads it.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import eigenflow
from eigenflow.arms.quiet import quiet

PUBLISHED_GAIN = 0.7458 - 0.7125


def main(quick: bool = False) -> None:
    folder = os.environ.get("EIGENFLOW_TEST_DATA")
    source = {"data": Path(folder) / "winequality-red.csv"} if folder else {}
    result = eigenflow.compare("wine", **source)
    X, y = result.table.features.to_numpy(), np.asarray(result.table.target)
    scaled = scale(X)
    scores = PCA(6).fit_transform(scaled)
    seeds = range(5 if quick else 200)
    with quiet():
        # The tutorial scales only the PCA arm, fits on all rows, and splits each arm anew.
        runs = pd.DataFrame(
            {
                "raw columns": [_accuracy(X, y, 2 * seed) for seed in seeds],
                "6 components": [_accuracy(scores, y, 2 * seed + 1) for seed in seeds],
                "scaled columns": [_accuracy(scaled, y, 2 * seed + 1) for seed in seeds],
            }
        )
    print(f"The tutorial's procedure over {len(seeds)} seeds")
    print(runs.agg(["mean", "std", "min", "max"]).T.round(3))
    gains = runs["6 components"] - runs["raw columns"]
    print(f"gain: mean {gains.mean():+.3f}, deviation {gains.std():.3f}")
    print(f"PCA seems to win: {(gains > 0).mean():.1%}")
    print(f"by the published {PUBLISHED_GAIN:.3f} or more: {(gains >= PUBLISHED_GAIN).mean():.1%}")

    assert result.comparison
    model = result.comparison.models["linear"]
    print(f"\nEigenflow: {result.comparison.splitting}")
    for name, arm in model.arms.items():
        line = f"{name:<12} {arm.scores['accuracy']:.3f}"
        if gain := model.gains.get(name):
            low, high = gain.interval
            line += f"  {gain.mean:+.3f} ({low:+.3f} to {high:+.3f}) {gain.verdict}"
        print(line)
    print("accuracy by k:", model.curve.round(3).to_dict())


def _accuracy(X: np.ndarray, y: np.ndarray, seed: int) -> float:
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    return LogisticRegression().fit(X_train, y_train).score(X_test, y_test)
