"""The studies in a store, newest first, one line each."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, get_args

from mlflow.entities import Run

from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.records import Verdict
from eigenflow.tracking import tags
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import STUDIES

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


@dataclass(frozen=True)
class Listed:
    """What a study has not reached is `None`."""

    run_id: str
    name: str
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
    components: int | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"started": self.started.isoformat(timespec="seconds")}


def list_studies(store: Store, filters: Filters, limit: int | None = None) -> list[Listed]:
    experiments = {
        experiment.experiment_id: experiment.name
        for experiment in store.client.search_experiments(max_results=_PAGE)
    }
    ids = [key for key, name in experiments.items() if filters.experiment in (None, name)]
    if filters.experiment and not ids:
        hint = suggest(filters.experiment, experiments.values())
        raise InputError(f"There is no experiment {filters.experiment!r}. {hint}")
    runs = _search(store, ids, _condition(filters), min(limit or _PAGE, _PAGE))
    listed = (_listed(run, experiments[run.info.experiment_id]) for run in runs)
    return list(islice((study for study in listed if _matches(study, filters)), limit))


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


def _condition(filters: Filters) -> str:
    """Lets the store do most of the filtering; `_matches` has the last word."""
    if (verdict := filters.verdict) and verdict not in get_args(Verdict):
        raise InputError(f"verdict: {verdict!r} is unknown. {suggest(verdict, get_args(Verdict))}")
    parts = {
        f"tags.`{tags.NAME}`": filters.name,
        f"tags.`{tags.VERDICT}`": filters.verdict,
        "params.models": filters.model,
        "tags.`mlflow.user`": filters.author,
    }
    # MLflow's search has no escapes, so all but plain letters and digits become wildcards.
    conditions = [
        f"{key} ILIKE '%{re.sub('[^A-Za-z0-9]+', '%', text[:100])}%'"
        for key, text in parts.items()
        if text
    ]
    if filters.since:
        conditions.append(f"attributes.start_time >= {int(filters.since.timestamp() * 1000)}")
    return " AND ".join([STUDIES, *conditions])


def _matches(study: Listed, filters: Filters) -> bool:
    if filters.author and filters.author.lower() != (study.author or "").lower():
        return False
    if filters.model and filters.model not in study.models:
        return False
    return (filters.name or "").lower() in study.name.lower()


def _search(store: Store, experiment_ids: list[str], condition: str, size: int) -> Iterator[Run]:
    token = None
    while experiment_ids:
        page = store.client.search_runs(
            experiment_ids, condition, max_results=size, page_token=token
        )
        yield from page
        if not (token := page.token):
            return


def _listed(run: Run, experiment: str) -> Listed:
    labels, params, metrics = run.data.tags, run.data.params, run.data.metrics
    status = run.info.status.lower()
    if status == "finished" and labels.get(tags.COMPLETE) == "false":
        status = "incomplete"
    compared = tags.VERDICT in labels
    by_name = str(not run.info.run_name.endswith("ship nothing yet")).lower()
    return Listed(
        run_id=run.info.run_id,
        name=labels.get(tags.NAME, run.info.run_name),
        experiment=experiment,
        started=datetime.fromtimestamp(run.info.start_time / 1000).astimezone(),
        author=labels.get("mlflow.user"),
        status=status,
        verdict=labels.get(tags.VERDICT),
        headline=labels.get(tags.HEADLINE),
        models=params.get("models", "").split(",") if compared else [],
        recommended=labels.get(tags.RECOMMENDED),
        worth_shipping=labels.get(tags.WORTH_SHIPPING, by_name) == "true" if compared else None,
        metric=params.get("metric") if compared else None,
        score=metrics.get("recommended_score"),
        gain=metrics.get("gain"),
        components=int(metrics["components"]) if "components" in metrics else None,
    )
