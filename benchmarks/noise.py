"""Calibration: on tables whose target is pure noise, how often is PCA said to help?"""

import numpy as np
import pandas as pd

import eigenflow

ROWS, COLUMNS = 200, 30


def main(quick: bool = False) -> None:
    tables = 4 if quick else 200
    studies = pd.DataFrame([_study(seed) for seed in range(tables)])
    print(f"{tables} tables of {ROWS} x {COLUMNS} noise; linear, 5 folds x 3 repeats, every k")
    shares = studies["verdict"].value_counts(normalize=True)
    for verdict in ("helps", "hurts", "equivalent", "inconclusive"):
        target = " (target: at most 5%)" if verdict == "helps" else ""
        print(f"{verdict:<40} {shares.get(verdict, 0):6.1%}{target}")
    print(f"{'interval covers 0':<40} {studies['covers'].mean():6.1%}")
    print(f"{'mean gain, in points':<40} {100 * studies['gain'].mean():+6.2f} (target: under 1)")
    print(f"{'the same if the best k scored itself':<40} {100 * studies['naive'].mean():+6.2f}")


def _study(seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((ROWS, COLUMNS))).add_prefix("x")
    frame["y"] = rng.integers(2, size=ROWS)
    result = eigenflow.compare(frame, target="y", models=["linear"], repeats=3, seed=seed)
    assert result.comparison
    model = result.comparison.models["linear"]
    return {
        "verdict": result.comparison.verdict,
        "gain": model.gain.mean,
        "covers": model.gain.interval[0] <= 0 <= model.gain.interval[1],
        "naive": model.curve.max() - model.arms["without_pca"].scores["accuracy"],
    }
