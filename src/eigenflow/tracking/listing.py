"""The studies in a store, newest first, one line each."""

import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from heapq import merge
from itertools import groupby, islice
from math import inf
from typing import Any

from mlflow.entities import Run, ViewType

from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.metrics import METRICS
from eigenflow.findings import VERDICTS
from eigenflow.study.outcome import Saving
from eigenflow.tracking import tags
from eigenflow.tracking.labelling import own_tags
from eigenflow.tracking.naming import label_of, name_of
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import STUDIES, holding

_PAGE = 1000
_AGES = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Filters:
    """`name` is any part of the study's name. It and `author` ignore case."""

    experiment: str | None = None
    name: str | None = None
    verdict: str | None = None
    model: str | None = None
    author: str | None = None
    since: datetime | None = None
    tags: dict[str, str] = field(default_factory=dict)
    deleted: bool = False


@dataclass(frozen=True)
class Listed:
    """What a study has not reached is `None`."""

    run_id: str
    name: str
    label: str
    """The name, with what sets the study apart from others of that name."""
    experiment: str
    started: datetime
    author: str | None
    status: str
    """`finished`, `incomplete` if one of its models failed, `running`, `killed` or `failed`."""
    verdict: str | None
    headline: str | None
    models: list[str]
    recommended: str | None
    worth_shipping: bool | None
    metric: str | None
    score: float | None
    gain: float | None
    interval: list[float] | None
    components: int | None
    """Of the recommended reducer, or else of PCA. `verdict` and `gain` are always PCA's."""
    compression: Saving | None
    """Only where the goal is to compress."""
    neighbours_kept: float | None
    drift: str | None
    tags: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "started": self.started.isoformat(timespec="seconds"),
            "compression": self.compression and self.compression.model_dump(),
        }


_RANKS: dict[str, Callable[[Listed], Any]] = {
    "started": lambda study: -study.started.timestamp(),
    "name": lambda study: study.label.casefold(),
    "verdict": lambda study: study.verdict,
    "score": lambda study: study.score and -sign_of(study.metric) * study.score,
    "gain": lambda study: study.gain and -study.gain,
    "k": lambda study: study.components,
    "components": lambda study: study.components,
}


def list_studies(store: Store, filters: Filters, limit: int | None = None) -> list[Listed]:
    if filters.experiment:
        store.require_active(experiment := store.named_experiment(filters.experiment))
        experiments = {experiment.experiment_id: experiment.name}
    else:
        experiments = store.experiments()
    view = ViewType.DELETED_ONLY if filters.deleted else ViewType.ACTIVE_ONLY
    size = min(limit, _PAGE) if limit and not filters.tags else _PAGE
    searches = [
        store.runs(condition, list(experiments), run_view_type=view, max_results=size)
        for condition in _conditions(filters)
    ]
    # In MLflow's own order, so that a run which both searches find comes twice in a row.
    merged = merge(*searches, key=lambda run: (-run.info.start_time, run.info.run_id))
    runs = (next(same) for _, same in groupby(merged, lambda run: run.info.run_id))
    matching = (run for run in runs if _matches(run, filters))
    return [listed(run, experiments[run.info.experiment_id]) for run in islice(matching, limit)]


def ranked(studies: list[Listed], key: str, reverse: bool = False) -> list[Listed]:
    """The newest, the best or the fewest first. Studies without the figure come last either way.

    Scores and gains are ranked within each metric, since no two metrics share a scale.
    """
    if key not in _RANKS:
        raise InputError(f"sort: {key!r} is unknown. {suggest(key, _RANKS)}")
    rank = _RANKS[key]
    ordered = sorted((s for s in studies if rank(s) is not None), key=rank, reverse=reverse)
    if key in ("score", "gain"):
        ordered.sort(key=lambda study: str(study.metric))
    return ordered + [study for study in studies if rank(study) is None]


def sign_of(metric: str | None) -> int:
    """1 if higher is better, as it is for every scikit-learn scorer."""
    return METRICS[metric].sign if metric in METRICS else 1


def worth_shipping(study: Run) -> bool | None:
    if (labels := study.data.tags).keys().isdisjoint({tags.VERDICT, tags.WORTH_SHIPPING}):
        return None
    by_name = str(not study.info.run_name.endswith("ship nothing yet")).lower()
    return bool(labels.get(tags.WORTH_SHIPPING, by_name) == "true")


def gain_interval(run: Run) -> list[float] | None:
    """`None` if there were too few rows for one. A database keeps infinity as the largest float."""
    ends = [run.data.metrics.get(key, inf) for key in ("gain_low", "gain_high")]
    return ends if all(abs(end) < sys.float_info.max for end in ends) else None


def parse_since(text: str) -> datetime:
    """A moment from an ISO date or time, local unless it says otherwise, or from an age."""
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text.strip()):
            return datetime.now().astimezone() - timedelta(**{_AGES[age[2]]: int(age[1])})
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise InputError(
            f"since: {text!r} is no date such as 2026-03-01, nor an age such as 30m, 12h, 7d or 2w."
        ) from None


def _conditions(filters: Filters) -> list[str]:
    """A study meets one of these. The store does most of the filtering, and `_matches` the rest."""
    if (verdict := filters.verdict) and verdict not in VERDICTS:
        raise InputError(f"verdict: {verdict!r} is unknown. {suggest(verdict, VERDICTS)}")
    parts = {
        f"tags.`{tags.VERDICT}`": filters.verdict,
        "params.models": filters.model,
        "tags.`mlflow.user`": filters.author,
    }
    conditions = [STUDIES, *(holding(key, text) for key, text in parts.items() if text)]
    if filters.since:
        conditions.append(f"attributes.start_time >= {int(filters.since.timestamp() * 1000)}")
    common = " AND ".join(conditions)
    if not filters.name:
        return [common]
    names = (f"tags.`{tags.NAME}`", "attributes.run_name")
    return [f"{common} AND {holding(name, filters.name)}" for name in names]


def _matches(run: Run, filters: Filters) -> bool:
    labels = run.data.tags
    if filters.author and filters.author.lower() != labels.get("mlflow.user", "").lower():
        return False
    if filters.model and filters.model not in _models(run):
        return False
    if not filters.tags.items() <= labels.items():
        return False
    names = (labels.get(tags.NAME, ""), label_of(run))
    return any((filters.name or "").lower() in name.lower() for name in names)


def _models(run: Run) -> list[str]:
    return run.data.params.get("models", "").split(",") if tags.VERDICT in run.data.tags else []


def _saving(run: Run) -> Saving | None:
    metrics = run.data.metrics
    if run.data.params.get("goal") != "compress" or "dimensions" not in metrics:
        return None
    k, of = int(metrics["fewest_components"]), int(metrics["dimensions"])
    return Saving(shown=k < of, components=k, of=of, loss_at_most=metrics["loss_at_most"])


def listed(run: Run, experiment: str) -> Listed:
    labels, params, metrics = run.data.tags, run.data.params, run.data.metrics
    status = run.info.status.lower()
    if status == "finished" and labels.get(tags.COMPLETE) == "false":
        status = "incomplete"
    compared = tags.VERDICT in labels
    k = metrics.get("recommended_components") or metrics.get("components")
    return Listed(
        run_id=run.info.run_id,
        name=name_of(run),
        label=label_of(run),
        experiment=experiment,
        started=datetime.fromtimestamp(run.info.start_time / 1000).astimezone(),
        author=labels.get("mlflow.user"),
        status=status,
        verdict=labels.get(tags.VERDICT),
        headline=labels.get(tags.HEADLINE),
        models=_models(run),
        recommended=labels.get(tags.RECOMMENDED),
        worth_shipping=worth_shipping(run),
        metric=params.get("metric") if compared else None,
        score=metrics.get("recommended_score"),
        gain=metrics.get("gain"),
        interval=gain_interval(run),
        components=int(k) if k else None,
        compression=_saving(run),
        neighbours_kept=metrics.get("neighbours_kept"),
        drift=labels.get("eigenflow.drift"),
        tags=own_tags(run),
    )
