"""A study's answer in plain sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

from eigenflow.arms.arm import ARMS, ArmName
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ModelComparison

Models = dict[str, ModelComparison]


def splitting(plan: Plan) -> str:
    tuned = any(len(model.candidates) > 1 for model in plan.models.values())
    chosen = ["k"] * plan.components.searching + ["hyperparameters"] * tuned
    inner = f", {listed(chosen)} chosen on {plan.folds.inner_count} inner folds" if chosen else ""
    return plan.folds.words + inner


def headline(plan: Plan, models: Models, best: str) -> str:
    """The verdict on the recommended model, and a word on weaker ones that PCA helps."""
    subject = f"the {best} model" if len(models) == 1 else f"the best model, {best}"
    opening = {
        "helps": f"PCA helps {subject}",
        "hurts": f"PCA hurts {subject}",
        "equivalent": f"PCA makes no real difference to {subject}",
        "no-gain": f"PCA does not help {subject}",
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
    plan: Plan, models: Models, recommended: tuple[str, ArmName], baseline: float, all_rows: int
) -> str:
    """What to ship, and why."""
    name, arm = recommended
    model, verdict = models[name], models[name].verdict
    if arm not in model.useful:
        why = f"does not clearly beat a constant prediction, which scores {number(baseline)}"
        if plan.metric.one_sided:
            why = "does not clearly tell the classes apart better than a constant prediction"
        return f"Ship none of these yet: {name} {ARMS[arm].title} {why}."
    low, high = model.gain.interval
    interval = f"(95% interval of the gain: {number(low, '+')} to {number(high, '+')})"
    size, plain = number(abs(model.gain.mean)), f"Ship {name} without PCA"
    reduced = f"Ship {name} with {components(model.components)}"
    text = {
        "helps": f"{reduced}: it gains {size} {interval}.",
        "hurts": f"{plain}: adding it costs {size} {interval}.",
        "equivalent": f"{plain}: it is simpler, and as good {interval}.",
        "no-gain": f"{plain}: a gain of {plan.margin:g} or more is ruled out {interval}.",
        "inconclusive": f"{plain}: it is simpler, and no gain is shown. A gain above "
        f"{number(high)} is ruled out at 95%, and so is a loss above {number(-low)}.",
    }[verdict]
    if verdict == "inconclusive" and model.rows_to_settle is None and len(model.useful) == 1:
        text = f"{reduced if arm == 'with_pca' else plain}: the other arm is no better than chance."
    elif verdict != model.gain.verdict and (verdict == "inconclusive"):
        text = (
            f"{plain}, as it is simpler. Taken alone, PCA {model.gain.verdict} it {interval}, "
            f"but among {len(models)} models that may be luck."
        )
    if rows := model.rows_to_settle:
        source = (
            ": set sample_rows" if rows <= all_rows else f", where {len(plan.rows):,} were used"
        )
        text += f" About {rows:,} rows would settle it{source}."
    if verdict in ("helps", "equivalent") and model.fewest_components < model.components:
        text += (
            f" If you want compression, {components(model.fewest_components)} scored within "
            f"{plan.margin:g} of the best."
        )
    rival = max(
        models, key=lambda other: plan.metric.sign * _score(plan, models[other], "with_pca")
    )
    score = _score(plan, models[rival], "with_pca")
    lead = plan.metric.sign * (score - _score(plan, model, arm))
    if rival != name and lead > plan.margin and "with_pca" in models[rival].useful:
        text += f" With PCA, {rival} did better ({number(score)}), but that gain may be luck."
    return text


def settings(params: Mapping[str, Any]) -> str:
    """
    >>> settings({"C": 0.1, "threshold": 0.26537, "max_leaf_nodes": None})
    'C=0.1, threshold=0.265, max_leaf_nodes=None'
    """
    shown = {"priors": "equal"}
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={shown.get(key, value)}"
        for key, value in params.items()
    )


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
