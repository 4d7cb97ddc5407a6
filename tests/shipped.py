"""Recorded studies for the tests of what comes after one, written without Prefect or a report."""

import time
import uuid
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import eigenflow
from eigenflow.arms.arm import PAIR
from eigenflow.cli.app import app
from eigenflow.report.page import Report
from eigenflow.tracking.writer import Origin, write_study

QUICK = {"components": 2, "folds": 2, "repeats": 1, "workers": 1}


def customers(rows=120, seed=0):
    """One column of each kind that a raw file can hold; `plan` follows from `income`."""
    rng = np.random.default_rng(seed)
    income = rng.normal(50, 10, rows)
    return pd.DataFrame(
        {
            "customer_id": [f"C-{number:04}" for number in rng.permutation(rows)],
            "income": income,
            "spend": np.where(rng.random(rows) < 0.1, np.nan, income + rng.normal(0, 9, rows)),
            "visits": rng.integers(0, 30, rows),
            "member": rng.random(rows) < 0.5,
            "city": rng.choice(np.array(["Oslo", "Lima", "Pune", None]), rows),
            "tier": rng.integers(1, 4, rows),
            "plan": np.where(income + rng.normal(0, 4, rows) > 50, "plus", "basic"),
        }
    )


def fitted(source, **options):
    result = eigenflow.compare(source, **QUICK | options)
    names, pipelines = result.comparison.models if result.comparison else (), result.pipelines
    models = {name: {arm: pipelines.get(name, arm) for arm in PAIR} for name in names}
    return result, SimpleNamespace(pca=pipelines.pca, models=models)


def record(store, source, **options):
    result = eigenflow.compare(source, **QUICK | options)
    origin = Origin(str(uuid.uuid4()), None, int(time.time() * 1000), {}, {})
    tracked = write_study(store, result, Report("<p>report</p>", {}), origin)
    return replace(result, tracked=tracked)


def invoke(*arguments):
    """Run a command in this process. Its errors are raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
