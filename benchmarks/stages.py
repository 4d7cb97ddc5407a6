"""Reading a table, beside `pandas.read_csv`, and drawing its report, which has no peer."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import eigenflow
from benchmarks.measure import measure, save_csv, show, table
from eigenflow.config import Config
from eigenflow.report.page import render
from eigenflow.streaming.intake import load_table

SHAPES = ((100_000, 50), (1_000_000, 50), (500, 7_000))


def main(quick: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        for rows, columns in ((1000, 10),) if quick else SHAPES:
            frame = table(rows, columns, seed=5)
            save_csv(frame, path)
            ours = measure(partial(load_table, Config(data=str(path), target="y", stream=False)))
            show(f"ingest, {rows:,} x {columns:,}", ours, measure(partial(pd.read_csv, path)))
            cheap = {"models": "linear", "components": 5, "repeats": 1, "sample_rows": 5000}
            result = eigenflow.compare(frame, target="y", **cheap)
            show(f"report, {rows:,} x {columns:,}", measure(partial(render, result)))
