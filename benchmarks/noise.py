"""Calibration: on tables whose target is pure noise, how often is PCA said to help?"""

import numpy as np
import pandas as pd

import eigenflow

ROWS, COLUMNS = 200, 30


def main(quick: bool = False) -> None:
    for balanced in (True, False):
        _report(2 if quick else 200, balanced)


def _report(tables: int, balanced: bool) -> None:
    studies = pd.DataFrame([_study(seed, balanced) for seed in range(tables)])
    labels = "equal classes" if balanced else "labels by coin toss"
    print(f"\n{tables} tables of {ROWS} x {COLUMNS}, {labels}; linear, 5 folds x 3 repeats")
    shares = studies["verdict"].value_counts(normalize=True)
    for verdict in ("helps", "hurts", "equivalent", "no-gain", "inconclusive"):
        target = " (target: at most 5%)" if verdict == "helps" else ""
        print(f"{verdict:<40} {shares.get(verdict, 0):6.1%}{target}")
    print(f"{'interval covers 0':<40} {studies['covers'].mean():6.1%}")
    print(f"{'mean gain, in points':<40} {100 * studies['gain'].mean():+6.2f} (target: < 0.5)")
    print(f"{'the same if the best k scored itself':<40} {100 * studies['naive'].mean():+6.2f}")


def _study(seed: int, balanced: bool) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((ROWS, COLUMNS))).add_prefix("x")
    frame["y"] = rng.permutation(ROWS) % 2 if balanced else rng.integers(2, size=ROWS)
    result = eigenflow.compare(frame, target="y", models=["linear"], repeats=3, seed=seed)
    assert result.comparison
    model = result.comparison.models["linear"]
    return {
        "verdict": result.comparison.verdict,
        "gain": model.gain.mean,
        "covers": model.gain.interval[0] <= 0 <= model.gain.interval[1],
        "naive": model.curve.max() - model.arms["without_pca"].scores["accuracy"],
    }
