"""The candidates that inner folds choose among, and the rule that chooses.

A classifier names its likeliest class, which suits accuracy and ignores a rare class. For metrics
that count each class, it gets a threshold on the probability, which leaves that as it is. Where
there is none to move, or more than two classes, its classes are weighted instead.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eigenflow.arms.arm import Threshold
from eigenflow.arms.estimators import innermost, parameter
from eigenflow.arms.families import MODELS
from eigenflow.arms.models import Model, Params
from eigenflow.evaluation.metrics import Metric, Weights
from eigenflow.evaluation.scorers import reads_labels

Cut = float | Literal["share"] | None
"""A threshold; `share` is the positive class's share of the training rows."""

_CUTS: dict[str, tuple[Cut, ...]] = {
    "balanced_accuracy": ("share",),
    "recall": ("share",),
    "precision": (None, "share"),
    "f1": (None, 0.4, 0.3, 0.2, "share", 0.1, 0.03),
}
_BY_CLASS = {"class_weight", "priors", "scale_pos_weight", "is_unbalance", "threshold"}
"""If the user has set one of these, the classes are seen to."""
RARE = 1 / 3
"""Below this share of one class, a built-in model's threshold is tuned for any scorer too."""
ERROR_SHARE = 0.6
"""The standard error of a mean over folds that share rows, in their standard deviations."""


@dataclass(frozen=True)
class Choice:
    """Positions among a model's candidates and a search's cuts."""

    k: int
    candidate: int = 0
    cut: int = 0


@dataclass(frozen=True)
class ClassRule:
    """How one model is fitted to the deciding metric."""

    cuts: tuple[Cut, ...] = (None,)
    positive: int = 1
    balanced: bool = False

    def params(self, model: Model, y: np.ndarray) -> Params:
        """For the training rows' class codes."""
        if not self.balanced:
            return {}
        if key := parameter(model.estimator, "class_weight"):
            return {key: "balanced"}
        classes = len(np.unique(y))
        return {str(parameter(model.estimator, "priors")): [1 / classes] * classes}

    def threshold(
        self, cut: int, y: np.ndarray, w: Weights, labels: np.ndarray
    ) -> Threshold | None:
        share = float(np.average(y == self.positive, weights=w))
        if (given := self.cuts[cut]) is None or not 0 < share < 1:
            return None
        return Threshold(labels[self.positive].item(), share if isinstance(given, str) else given)


def class_rule(model: Model, metric: Metric, counts: np.ndarray, positive: int | None) -> ClassRule:
    """`counts` are the classes' rows."""
    classes, cuts = len(counts), _CUTS.get(metric.name)
    is_rare = classes == 2 and counts.min() < RARE * counts.sum()
    if is_rare and model.name in MODELS and reads_labels(metric):
        cuts = (None, 0.3 if counts[positive] == counts.min() else 0.7, "share")
    set_by_user = {key.rpartition("__")[2] for key in (*model.given, *model.candidates[0])}
    if not cuts or set_by_user & _BY_CLASS:
        return ClassRule()
    # An SVM's own answers do not follow its probabilities, nor do those of a tuned threshold.
    own_mind = "probability" in set_by_user or hasattr(
        innermost(model.estimator), "response_method"
    )
    if classes == 2 and hasattr(model.estimator, "predict_proba") and not own_mind:
        return ClassRule(cuts, 1 if positive is None else positive)
    takes = parameter(model.estimator, "class_weight") or parameter(model.estimator, "priors")
    return ClassRule(balanced=bool(takes) and metric.name != "precision" and not metric.is_scorer)


def choose(
    scores: np.ndarray, counts: Any, metric: Metric, tolerance: tuple[float, float] = (0, 0)
) -> Choice:
    """The best candidate at the smallest k that practically ties with the best.

    `scores` has the shape (folds, counts of k, candidates, cuts). A k ties if it trails by no more
    than the standard error of that difference, which is held within `tolerance`.
    """
    signed, means, best = _best_at_each(scores, metric)
    if np.isneginf(means).all():
        return Choice(int(counts[-1]))  # With nothing to go by, discard the least.
    along = np.arange(len(best))
    curve, by_fold = means[along, best], signed[:, along, best]
    lag = by_fold[:, [curve.argmax()]] - by_fold
    error = np.nan_to_num(np.nanstd(lag, axis=0) * ERROR_SHARE)
    ties = curve >= curve.max() - error.clip(*tolerance) - 1e-12 * abs(curve.max())
    return choose_at_each(scores, counts, metric)[int(ties.argmax())]


def choose_at_each(scores: np.ndarray, counts: Any, metric: Metric) -> list[Choice]:
    """The best candidate at each k, as `choose` would find it were that the only one."""
    best = zip(counts, _best_at_each(scores, metric)[2], strict=True)
    return [Choice(int(k), *map(int, divmod(place, scores.shape[3]))) for k, place in best]


def _best_at_each(scores: np.ndarray, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    signed = metric.sign * scores.reshape(*scores.shape[:2], -1)
    means = np.nan_to_num(np.nanmean(signed, axis=0), nan=-np.inf, neginf=-np.inf)
    best = np.isclose(means, means.max(axis=1)[:, None], rtol=1e-12, atol=0).argmax(axis=1)
    return signed, means, best
