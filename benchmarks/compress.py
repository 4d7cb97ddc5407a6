"""Does `--goal compress` keep its promise? Study a few rows, and take the loss on the others.

The tables and draws are those of `advice`. The peer is the plain rule on the same folds' scores:
k steps down from all components while the one-sided bound holds.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import get_scorer

from benchmarks.draws import draw_rows, populations
from eigenflow.config import Config
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.sources.addresses import lend
from eigenflow.streaming.intake import load_table
from eigenflow.study.assembly import Prepared
from eigenflow.study.sequence import Stages, evaluate, examine

SIZES, SEEDS = (300, 1200), range(1, 9)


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
    folds: list[FoldScores] = []

    def keeping_folds(study: Prepared) -> list[FoldScores]:
        folds.extend(evaluate(study))
        return folds

    with lend(studied) as data:
        config = Config(data=data, target="y", goal="compress", models="linear", **options)
        result = examine(load_table(config), config, Stages(evaluate=keeping_folds))
    assert result.comparison
    found, metric = result.comparison.compression, result.comparison.metric.name
    scorer, X = get_scorer(metric), unseen.drop(columns="y")
    plain, shipped = result.pipeline(arm="without_pca"), result.pipeline()
    loss = scorer(plain, X, unseen["y"]) - scorer(shipped, X, unseen["y"])
    return {
        "table": path.stem,
        "n": n,
        "broken": loss > found.margin,
        "past_its_bound": loss > found.loss_at_most + 1e-9,
        "loss": loss,
        "kept": found.components / found.of,
        "kept_by_peer": (step_down(folds, metric, found.margin) or found.of) / found.of,
    }


def step_down(folds: list[FoldScores], metric: str, margin: float) -> int | None:
    arms = [fold.models["linear"].arms for fold in folds]
    by_k = [[at.scores for at in arm["with_pca"].by_k] for arm in arms]
    counts = np.max([[at["components"] for at in fold] for fold in by_k], axis=0)
    plain = np.array([[arm["without_pca"].scores[metric]] for arm in arms])
    losses = plain - [[at[metric] for at in fold] for fold in by_k]
    error = losses.std(axis=0, ddof=1) * np.sqrt(1 / len(folds) + 1 / 4)
    passes = losses.mean(axis=0) + stats.t.ppf(0.95, len(folds) - 1) * error <= margin
    return min(counts[np.logical_and.accumulate(passes[::-1])[::-1]], default=None)
