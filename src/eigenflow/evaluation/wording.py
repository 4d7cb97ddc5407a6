"""A study's answer in plain sentences."""

from collections.abc import Iterable

import numpy as np

from eigenflow.arms.arm import ARMS, ArmName
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ModelComparison

Models = dict[str, ModelComparison]


def splitting(plan: Plan) -> str:
    inner = f", k chosen on {plan.folds.inner_count} inner folds"
    return plan.folds.words + (inner if plan.components.searching else "")


def headline(plan: Plan, models: Models, best: str) -> str:
    """The verdict on the recommended model, and a word on weaker ones that PCA helps."""
    subject = f"the {best} model" if len(models) == 1 else f"the best model, {best}"
    opening = {
        "helps": f"PCA helps {subject}",
        "hurts": f"PCA hurts {subject}",
        "equivalent": f"PCA makes no real difference to {subject}",
        "inconclusive": f"There is no clear evidence that PCA helps {subject}",
    }[models[best].verdict]
    with_pca, without = (_score(plan, models[best], arm) for arm in ("with_pca", "without_pca"))
    sentence = (
        f"{opening}: {plan.metric.title} is {number(with_pca)} with PCA "
        f"and {number(without)} without."
    )
    helped = [name for name in models if name != best and models[name].verdict == "helps"]
    if helped and models[best].verdict != "helps":
        sentence += f" It helps {listed(helped)}, but not enough to beat {best}."
    return sentence


def advice(
    plan: Plan,
    models: Models,
    recommended: tuple[str, ArmName],
    baseline: float,
) -> str:
    """What to ship, and why."""
    name, arm = recommended
    model, verdict = models[name], models[name].verdict
    if not beats_constant(plan, model, arm, baseline):
        return (
            f"Ship none of these yet: {name} {ARMS[arm].title} does not clearly beat a constant "
            f"prediction, which scores {number(baseline)}."
        )
    low, high = model.gain.interval
    interval = f"(95% interval of the gain: {number(low, '+')} to {number(high, '+')})"
    size, plain = number(abs(model.gain.mean)), f"Ship {name} without PCA"
    text = {
        "helps": f"Ship {name} with {components(model.components)}: it gains {size} {interval}.",
        "hurts": f"{plain}: adding it costs {size} {interval}.",
        "equivalent": f"{plain}: it is simpler, and as good {interval}.",
        "inconclusive": f"{plain}: it is simpler, and no gain is shown {interval}.",
    }[verdict]
    if verdict != model.gain.verdict:
        text = (
            f"{plain}, as it is simpler. Taken alone, PCA {model.gain.verdict} it {interval}, "
            f"but among {len(models)} models that may be luck."
        )
    if verdict in ("helps", "equivalent") and model.fewest_components < model.components:
        text += (
            f" If you want compression, {components(model.fewest_components)} scored within "
            f"{plan.margin:g} of the best."
        )
    sign = plan.metric.sign
    rival = max(models, key=lambda other: sign * _score(plan, models[other], "with_pca"))
    score = _score(plan, models[rival], "with_pca")
    if rival != name and sign * (score - _score(plan, model, arm)) > plan.margin:
        text += f" With PCA, {rival} did better ({number(score)}), but that gain may be luck."
    return text


def beats_constant(plan: Plan, model: ModelComparison, arm: ArmName, baseline: float) -> bool:
    """Whether the arm leads a constant predictor by more than the margin and its standard error."""
    scores = model.arms[arm].folds[plan.metric.name]
    lead = plan.metric.sign * (scores.mean() - baseline)
    return bool(lead > max(plan.margin, np.nan_to_num(scores.std()) / plan.folds.count**0.5))


def number(value: float, sign: str = "") -> str:
    """Three decimals for scores, and sensible digits for errors in the target's own units."""
    if abs(value) >= 100:
        return f"{value:{sign},.0f}"
    return (
        f"{value:{sign}.3f}" if abs(value) >= 5e-4 or abs(value) < 1e-12 else f"{value:{sign}.2g}"
    )


def components(k: int) -> str:
    return f"{k} component{'' if k == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def _score(plan: Plan, model: ModelComparison, arm: ArmName) -> float:
    return model.arms[arm].scores[plan.metric.name]
