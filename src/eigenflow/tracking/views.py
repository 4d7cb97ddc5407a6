"""Ready-made views of MLflow's runs page, which keeps its saved views in experiment tags."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from eigenflow.tracking import tags

_CURVES = ("eigenvalue", "cumulative_variance", "explained_variance_ratio", "score_by_k")
_OFFERED = "eigenflow.views"
"""On an experiment that was given the views, so that one which a user deletes stays deleted."""
_OUTDATED = ("c068d0995ea0ce40", "86147da1f535e1cf")
"""Digests of the views that earlier releases saved. Whoever changes a view adds its digest."""


def missing_views(labels: Mapping[str, str]) -> dict[str, str]:
    """The tags that an experiment with these tags lacks. A view that a user changed is theirs."""
    return {
        key: value
        for key, value in (saved_views() | {_OFFERED: "true"}).items()
        if (is_outdated(labels[key]) if key in labels else _OFFERED not in labels)
    }


def is_outdated(view: str) -> bool:
    return sha256(view.encode()).hexdigest()[:16] in _OUTDATED


def saved_views() -> dict[str, str]:
    """The experiment tags that put "Studies", "Models" and "Savings" into the page's Views menu."""
    verdict, scaler, metric = f"tags.`{tags.VERDICT}`", "params.`scaler`", "params.`metric`"
    recommended = f"tags.`{tags.RECOMMENDED}`"
    studies = _state(
        "study",
        [scaler, "metrics.`components`", "tags.`eigenflow.drift`", verdict, recommended, metric],
        ["recommended_components", "recommended_score", "gain", "variance_kept"],
        [*(_chart("LINE", key) for key in _CURVES), _chart("BAR", "gain")],
    )
    models = _state(
        "arm",
        [scaler, "params.`components`", verdict, metric],
        ["score", "gain", "gain_low", "gain_high"],
        [_chart("BAR", "score"), _chart("BAR", "gain"), _chart("LINE", "score_by_k")],
    )
    # In any order but by date, the page lists children on their own and not folded into parents.
    models |= {"orderByKey": "metrics.`score`", "orderByAsc": False}
    savings = _state(
        "study",
        ["metrics.`fewest_components`", "metrics.`dimensions`", "metrics.`loss_at_most`", metric],
        ["recommended_score", "neighbours_kept"],
        [_chart("LINE", "loss_at_most_by_k"), _chart("LINE", "neighbours_by_k")],
    )
    savings["searchFilter"] += " AND params.goal = 'compress'"
    return {
        f"mlflow.sharedViewState.{name.lower()}": json.dumps(
            {"name": name, "createdAt": 0, "state": json.dumps(state)}
        )
        for name, state in (("Studies", studies), ("Models", models), ("Savings", savings))
    }


def _state(
    kind: str, columns: list[str], metrics: list[str], charts: list[dict[str, Any]]
) -> dict[str, Any]:
    section = {"uuid": "eigenflow", "name": "Eigenflow", "display": True, "isReordered": True}
    columns = [*columns, *(f"metrics.`{key}`" for key in metrics)]
    name = "attributes.`Run Name`"
    return {
        "searchFilter": f"tags.`{tags.KIND}` = '{kind}'",
        "selectedColumns": columns,
        # The page applies a width only to a column that is in this order.
        "columnOrder": [name, *columns],
        "columnWidths": dict.fromkeys(columns, 115) | {name: 320},
        "compareRunCharts": charts,
        "compareRunSections": [section | {"deleted": False, "isGenerated": False, "columns": 2}],
        "isAccordionReordered": True,
    }


def _chart(kind: str, metric: str) -> dict[str, Any]:
    return {
        "uuid": f"eigenflow-{metric}",
        "type": kind,
        "metricKey": metric,
        "metricSectionId": "eigenflow",
        "deleted": False,
        "isGenerated": False,
        "runsCountToCompare": 10,
    } | ({"xAxisKey": "step", "scaleType": "linear", "lineSmoothness": 0} if kind == "LINE" else {})
