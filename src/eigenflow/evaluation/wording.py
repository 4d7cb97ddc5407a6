"""A study's answer in plain sentences."""

from eigenflow.arms.arm import PAIR, arm_title, is_rival
from eigenflow.arms.reducers import OWN
from eigenflow.evaluation.digits import Scoreboard
from eigenflow.evaluation.phrases import components, listed, more_rows
from eigenflow.evaluation.plan import Key, Plan
from eigenflow.evaluation.savings import Savings


def splitting(plan: Plan) -> str:
    tuned = any(len(model.candidates) > 1 for model in plan.models.values())
    chosen = ["k"] * (plan.components.searching and plan.goal == "score") + [
        "hyperparameters"
    ] * tuned
    some = f"{plan.inner_runs} of " * (plan.inner_runs < plan.folds.inner_count)
    inner = (
        f", {listed(chosen)} chosen on {some}{plan.folds.inner_count} inner folds" if chosen else ""
    )
    return plan.folds.words + inner


def answer(savings: Savings, recommended: Key, baseline: float) -> tuple[str, str]:
    """The headline, and the advice: what to ship, and why."""
    plan, models, (name, arm) = savings.plan, savings.models, recommended
    model, compressing, board = models[name], plan.goal == "compress", savings.board
    number = board.digits
    headline = savings.headline() if compressing else _headline(plan, board, recommended)
    if arm not in model.useful:
        why = f"does not clearly beat a constant prediction, which scores {number(baseline)}"
        if plan.metric.one_sided:
            why = "does not clearly tell the classes apart better than a constant prediction"
        text = f"Ship none of these yet: {name} {arm_title(arm)} {why}."
        return headline, text + _runner_up(plan, board, recommended)
    if compressing and savings.fewest.shown:
        return headline, savings.advice()
    if compressing and arm == "without_pca":
        return headline, f"Ship {name} without PCA.{savings.remedy()}"
    k = model.reductions[arm].components if arm in model.reductions else None
    if is_rival(arm):
        gain = board.gain(name, arm)
        text = f"Ship {name} {arm_title(arm)} and k = {k}: it gains {number(gain.mean)}"
        text += f" {_interval(board, recommended)}."
    else:
        text = _on_pca(plan, board, recommended, savings.all_rows)
    if compressing:
        return headline, text + savings.remedy()
    return headline, text + savings.remark(k) + _runner_up(plan, board, recommended)


def _headline(plan: Plan, board: Scoreboard, recommended: Key) -> str:
    """PCA's verdict on the recommended model, then on weaker ones, then a better reducer."""
    (best, arm), models, number = recommended, board.models, board.digits
    subject = f"the {best} model" if len(models) == 1 else f"the best model, {best}"
    opening = {
        "helps": f"PCA helps {subject}",
        "hurts": f"PCA hurts {subject}",
        "equivalent": f"PCA makes no real difference to {subject}",
        "no-gain": f"PCA does not help {subject}",
        "inconclusive": f"There is no clear evidence that PCA helps {subject}",
    }[models[best].verdict]
    with_pca, without = (board.score(best, side) for side in ("with_pca", "without_pca"))
    sentence = (
        f"{opening}: {plan.metric.title} is {number(with_pca)} with PCA "
        f"and {number(without)} without."
    )
    helped = [name for name in models if name != best and models[name].verdict == "helps"]
    if helped and models[best].verdict != "helps":
        sentence += f" It helps {listed(helped)}, but not enough to beat {best}."
    if is_rival(arm):
        title = plan.reducers[arm].title
        title = title if plan.reducers[arm].kind == OWN else title[0].upper() + title[1:]
        sentence += f" {title} does better: {number(board.score(best, arm))}."
    return sentence


def _on_pca(plan: Plan, board: Scoreboard, recommended: Key, all_rows: int) -> str:
    (name, arm), models, number = recommended, board.models, board.digits
    model, verdict = models[name], models[name].verdict
    gain, interval = board.gain(name, "with_pca"), _interval(board, (name, "with_pca"))
    low, high = gain.interval
    size, plain = number(abs(gain.mean)), f"Ship {name} without PCA"
    reduced = f"Ship {name} with {components(model.components)}"
    text = {
        "helps": f"{reduced}: it gains {size} {interval}.",
        "hurts": f"{plain}: adding it costs {size} {interval}.",
        "equivalent": f"{plain}: it is simpler, and as good {interval}.",
        "no-gain": f"{plain}: a gain of {plan.margin:g} or more is ruled out {interval}.",
        "inconclusive": f"{plain}: it is simpler, and no gain is shown. A gain above "
        f"{number(high)} is ruled out at 95%, and so is a loss above {number(-low)}.",
    }[verdict]
    if (
        verdict == "inconclusive"
        and model.rows_to_settle is None
        and len(model.useful & {*PAIR}) == 1
    ):
        text = f"{reduced if arm == 'with_pca' else plain}: the other arm is no better than chance."
    elif verdict != model.gain.verdict and (verdict == "inconclusive"):
        text = (
            f"{plain}, as it is simpler. Taken alone, PCA {model.gain.verdict} it {interval}, "
            f"but among {len(models)} models that may be luck."
        )
    if rows := model.rows_to_settle:
        text += f" {more_rows(rows, 'settle it', len(plan.rows), all_rows)}"
    return text


def _runner_up(plan: Plan, board: Scoreboard, recommended: Key) -> str:
    """A pipeline with a reducer that scored clearly higher, but has not shown its gain."""
    models = board.models

    def merit(key: Key) -> float:
        return plan.metric.sign * board.score(*key)

    reduced = [(name, arm) for name, model in models.items() for arm in model.reductions]
    name, arm = best = max(reduced, key=merit)
    is_told = best == (recommended[0], "with_pca")  # The verdict is about that one.
    if is_told or merit(best) - merit(recommended) <= plan.margin or arm not in models[name].useful:
        return ""
    score = board.digits(board.score(*best))
    return (
        f" With {plan.reducers[arm].title}, {name} did better ({score}), but that gain may be luck."
    )


def _interval(board: Scoreboard, key: Key) -> str:
    return f"(95% interval of the gain: {board.digits.interval(board.gain(*key))})"
