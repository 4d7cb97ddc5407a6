"""How far a reducer can compress: the loss at each k, and a bound on it that holds at 95 %.

The smallest k whose own bound passes would be the luckiest of many. So the counts are tested in
an order that is fixed beforehand, from the largest down, up to the first failure. That needs no
correction for their number.

Some models do better with few components than with all, and would fail at once. For them the
order has a second start, at the best k. It is open only if the arm that chooses its k on inner
folds passes too, at half the error rate, since that arm's score owes nothing to luck in k.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eigenflow.evaluation.gains import ALPHA
from eigenflow.evaluation.plan import Key
from eigenflow.evaluation.records import Compression
from eigenflow.evaluation.scoring import ArmScores
from eigenflow.evaluation.verdicts import Judge, by_fold

Folds = list[ArmScores]


@dataclass(frozen=True)
class Candidates:
    """One arm's scores on the outer folds."""

    at: dict[int, Folds]
    """At each k, rising."""
    choosing: Folds
    """At the k that each fold chose for itself."""
    best: int
    """The k that scores best."""


def compress(
    judge: Judge, key: Key, arm: Candidates, references: list[Folds], alpha: float = ALPHA
) -> Compression:
    """The loss is the largest against any of the `references`."""
    curves = [_losses(judge, plain, arm, alpha) for plain in references]
    curve = pd.concat(curves).groupby(level=0).max().rename_axis("components")
    plan = judge.plan
    if plan.metric.task == "classification" and np.isfinite(plan.metric.bounds[1]):
        curve["loss_at_most"] = _beyond_sight(judge, curve["loss_at_most"])
    found = Compression(*key, plan.widths[key[0]], plan.margin, curve)
    hopeful = curve.loc[found.savings.index].query(f"loss < {plan.margin}")
    if found.shown or hopeful.empty:
        return found
    rows = (judge.rows_for(most - loss, plan.margin - loss) for loss, most in hopeful.to_numpy())
    return replace(found, rows_to_show=min(rows))


def _beyond_sight(judge: Judge, bounds: pd.Series) -> pd.Series:
    """Where no held-out row changes its class the bound is 0, yet up to 3 in n new ones may.

    Such a k has passed, so it is given the margin at most, and no more than a smaller k.
    """
    tested = np.unique(np.concatenate([split.test for split in judge.plan.folds.splits]))
    return bounds.replace(0.0, min(3 / len(tested), judge.plan.margin, *bounds[bounds > 0]))


def _losses(judge: Judge, plain: Folds, arm: Candidates, alpha: float) -> pd.DataFrame:
    losses, own = np.array([_loss(judge, plain, folds, alpha) for folds in arm.at.values()]).T
    bounds = _from_the_last(own)
    if arm.best in arm.at and len(arm.at) > 1:
        end = list(arm.at).index(arm.best) + 1
        gate = _loss(judge, plain, arm.choosing, alpha / 2)[1]
        bounds[:end] = np.minimum(bounds[:end], np.maximum(gate, _from_the_last(own[:end])))
    return pd.DataFrame({"loss": losses, "loss_at_most": bounds}, list(arm.at))


def _from_the_last(bounds: np.ndarray) -> np.ndarray:
    """A k is reached only if all larger ones have passed."""
    return np.maximum.accumulate(bounds[::-1])[::-1].copy()


def _loss(judge: Judge, plain: Folds, folds: Folds, alpha: float) -> tuple[float, float]:
    """The mean, and its one-sided bound. A model that is of no use has none."""
    name = judge.plan.metric.name
    is_defined = np.isfinite(by_fold(folds, name) - by_fold(plain, name)).sum() >= min(
        2, len(plain)
    )
    if not is_defined:
        return np.nan, np.inf
    gain, usual = judge.gain(plain, folds, 2 * alpha), judge.gain(plain, folds, ALPHA)
    # A sure loss takes the wider bound, or a study at this k could say that the reducer hurts.
    if usual.interval[1] < 0 and usual.interval[0] < gain.interval[0]:
        gain = usual
    return 0.0 - gain.mean, 0.0 - gain.interval[0] if judge.is_useful(folds) else np.inf
