"""Ready-made views of MLflow's runs page, which keeps its saved views in experiment tags."""

import json
from typing import Any

from eigenflow.tracking import tags

_CURVES = ("cumulative_variance", "explained_variance_ratio", "score_by_k")


def saved_views() -> dict[str, str]:
    """The experiment tags that put "Studies" and "Models" into the page's Views menu."""
    studies = _state(
        "study",
        [f"tags.`{tags.VERDICT}`", "params.`metric`", "params.`scaler`"],
        ["recommended_score", "gain", "components", "variance_kept"],
        [*(_chart("LINE", key) for key in _CURVES), _chart("BAR", "gain")],
    )
    models = _state(
        "arm",
        [f"tags.`{tags.NAME}`", f"tags.`{tags.VERDICT}`", "params.`metric`"],
        ["score", "gain", "gain_low", "gain_high"],
        [_chart("BAR", "score"), _chart("BAR", "gain"), _chart("LINE", "score_by_k")],
    )
    # In any order but by date, the page lists children on their own and not folded into parents.
    models |= {"orderByKey": "metrics.`score`", "orderByAsc": False}
    return {
        f"mlflow.sharedViewState.{name.lower()}": json.dumps(
            {"name": name, "createdAt": 0, "state": json.dumps(state)}
        )
        for name, state in (("Studies", studies), ("Models", models))
    }


def _state(
    kind: str, columns: list[str], metrics: list[str], charts: list[dict[str, Any]]
) -> dict[str, Any]:
    section = {"uuid": "eigenflow", "name": "Eigenflow", "display": True, "isReordered": True}
    return {
        "searchFilter": f"tags.`{tags.KIND}` = '{kind}'",
        "selectedColumns": [*columns, *(f"metrics.`{key}`" for key in metrics)],
        "columnWidths": {"tags.`mlflow.runName`": 420},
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
