"""A study's models and arms, as its child runs recorded them."""

from dataclasses import dataclass
from typing import cast

from mlflow.entities import Run

from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.records import Verdict
from eigenflow.shipping.fitting import PCA_ALONE
from eigenflow.tracking import tags
from eigenflow.tracking.listing import gain_interval, sign_of
from eigenflow.tracking.registry import uri_of, versions_of
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import children


@dataclass(frozen=True)
class RecordedArm:
    model: str
    arm: str
    run_id: str
    score: float | None
    components: int | None
    gain: float | None
    """Like `interval` and `verdict`, `None` for the arm that the others are set against."""
    interval: list[float] | None
    verdict: Verdict | None
    better: bool
    """Whether it stands for its model. Earlier studies do not say."""
    model_uri: str | None
    """`None` for a control, which is only scored."""
    registered: list[str]


def arms_of(store: Store, study: Run) -> list[RecordedArm]:
    return [_arm(store, run) for run in children(store, study)]


def model_uri(store: Store, run: Run) -> str | None:
    return next((str(one.model_uri) for one in store.models_of(run) if one.status == "READY"), None)


def choose_pipeline(
    store: Store, study: Run, model: str | None, arm: str | None
) -> tuple[str, str]:
    """The name and the URI of the pipeline that `Result.pipeline(model, arm)` would give."""
    recommended = study.data.tags.get(tags.RECOMMENDED)
    if arm == PCA_ALONE or (model, arm, recommended) == (None, None, None):
        if uri := model_uri(store, study):
            return PCA_ALONE, uri
        raise InputError("This study's PCA pipeline was deleted.")
    if not recommended:
        raise InputError("This study is PCA alone, and has no models. Leave out --model and --arm.")
    fitted = [one for one in arms_of(store, study) if one.model_uri]
    for key, wanted in (("model", model), ("arm", arm)):
        known = [getattr(one, key) for one in fitted]
        if wanted is not None and wanted not in known:
            raise InputError(f"This study has no fitted {key} {wanted!r}. {suggest(wanted, known)}")
        fitted = [one for one in fitted if wanted in (None, getattr(one, key))]
    if arm is None:  # A reducer has to earn its place.
        earned = [one for one in fitted if one.better]
        earned = earned or [one for one in fitted if one.verdict in ("helps", None)]
        best = [one for one in fitted if f"{one.model}/{one.arm}" == recommended]
        fitted = best or (earned if model else [])
    if not fitted:
        command = store.command("restore", study.info.run_id)
        raise InputError(f"That pipeline was deleted. Bring it back with `{command}`.")
    sign = sign_of(study.data.params["metric"])
    chosen = max(fitted, key=lambda one: sign * (one.score or 0))
    return f"{chosen.model}/{chosen.arm}", str(chosen.model_uri)


def _arm(store: Store, run: Run) -> RecordedArm:
    labels, metrics, k = run.data.tags, run.data.metrics, run.data.params.get("components", "")
    model, _, arm = labels[tags.PART].rpartition("/")
    compared = labels.get(tags.VERDICT, "reference") != "reference"
    return RecordedArm(
        model=model,
        arm=arm,
        run_id=run.info.run_id,
        score=metrics.get("score"),
        components=int(k) if k.isdecimal() else None,
        gain=metrics["gain"] if compared else None,
        interval=gain_interval(run) if compared else None,
        verdict=cast("Verdict", labels[tags.VERDICT]) if compared else None,
        better=tags.BETTER in labels,
        model_uri=model_uri(store, run),
        registered=[uri_of(version) for version in versions_of(store, run.info.run_id)],
    )
