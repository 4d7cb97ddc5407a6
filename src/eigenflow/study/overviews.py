"""A comparison's small tables, as text, for the terminal, a notebook and the report."""

from collections.abc import Mapping

import pandas as pd
from rich.filesize import decimal

from eigenflow.arms.arm import ArmName, arm_title, is_rival
from eigenflow.evaluation.digits import Digits, Scoreboard
from eigenflow.evaluation.records import Comparison, Gain
from eigenflow.shipping.costs import ROWS, Costs


def of_pca(comparison: Comparison) -> pd.DataFrame:
    board = Scoreboard.of(comparison)
    rows = {
        name: {
            "without PCA": board.digits(board.score(name, "without_pca")),
            "with PCA": board.digits(board.score(name, "with_pca")),
            "k": str(model.components),
            **gain_cells(board.gain(name, "with_pca"), board.digits),
        }
        for name, model in comparison.models.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def of_rivals(comparison: Comparison) -> pd.DataFrame:
    """Empty if there are none. Gains are against the model without a reducer."""
    board = Scoreboard.of(comparison)
    rows = {
        f"{name} {arm_title(arm)}": {
            "score": board.digits(board.score(name, arm)),
            "k": str(model.reductions[arm].components),
            **gain_cells(board.gain(name, arm), board.digits),
        }
        for name, model in comparison.models.items()
        for arm in filter(is_rival, model.reductions)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("rival")


def of_costs(costs: Mapping[ArmName, Costs]) -> pd.DataFrame:
    columns = {
        arm_title(arm): {
            "bytes per row": f"{cost.bytes_per_row:,}",
            "model's size": decimal(cost.model_bytes),
            "whole pipeline's size": decimal(cost.pipeline_bytes),
            f"model, {ROWS:,} rows": f"{1000 * cost.model_seconds:,.1f} ms",
            f"whole pipeline, {ROWS:,} rows": f"{1000 * cost.pipeline_seconds:,.1f} ms",
        }
        for arm, cost in costs.items()
    }
    return pd.DataFrame(columns).rename_axis("cost")


def gain_cells(gain: Gain, digits: Digits) -> dict[str, str]:
    mean, interval = digits(gain.mean, "+"), digits.interval(gain)
    return {"gain": mean, "95 % interval": interval, "verdict": gain.verdict}
