"""The k that each rule would choose, beside the k that predicts best."""

from dataclasses import dataclass

from eigenflow.pca.rules import applies, choose, for_variance, reaches
from eigenflow.study.result import Result

_SHARES = (0.8, 0.9, 0.95)
_RULE_TITLES = {"kaiser": "Kaiser", "elbow": "elbow", "parallel": "parallel analysis"}


@dataclass(frozen=True)
class Choice:
    title: str
    k: int
    flag: str
    """How to run a study with this choice."""


def by_rule(result: Result) -> list[Choice]:
    return [
        Choice(
            title,
            choose(result.spectrum, rule, X=result.design.matrix, seed=result.config.seed),
            f"--components {rule}",
        )
        for rule, title in _RULE_TITLES.items()
        if applies(result.spectrum, rule)
    ]


def by_variance(result: Result) -> list[Choice]:
    return [
        Choice(
            f"{share:.0%} of variance", for_variance(result.spectrum, share), f"--variance {share}"
        )
        for share in _SHARES
        if reaches(result.spectrum, share)
    ]


def by_score(result: Result) -> list[Choice]:
    """Each model's best k, among those that the study tried."""
    if not result.comparison:
        return []
    sign = result.comparison.metric.sign
    curves = {name: model.curve.dropna() for name, model in result.comparison.models.items()}
    best = {name: int((sign * curve).idxmax()) for name, curve in curves.items() if len(curve) > 1}
    return [Choice(f"best score: {name}", k, f"--components {k}") for name, k in best.items()]
