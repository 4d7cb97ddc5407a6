"""`predict`, `transform` and `runs` as whole commands, beside the script that one would write."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Cost, measure, save_csv, show, table

APPLY = """
import sys, mlflow.sklearn, pandas as pd
job, uri, source, out = sys.argv[1:]
model, rows = mlflow.sklearn.load_model(uri), pd.read_csv(source)
if job == "predict":
    pd.DataFrame(model.predict_proba(rows)).assign(y=model.predict(rows)).to_csv(out, index=False)
else:
    model.transform(rows).to_csv(out, index=False)
"""
LIST = """
import mlflow
studies = "tags.`eigenflow.kind` = 'study'"
print(mlflow.search_runs(search_all_experiments=True, filter_string=studies).to_json())
"""


def main(quick: bool = False) -> None:
    import eigenflow

    studies = 50 if quick else 1000
    with tempfile.TemporaryDirectory() as scratch:
        database = f"sqlite:///{Path(scratch).resolve()}/mlflow.db"
        with patch.dict(os.environ, EIGENFLOW_HOME=scratch, MLFLOW_TRACKING_URI=database):
            result = eigenflow.run(table(2000, 50), target="y", models="linear", components=20)
            assert result.tracked
            uris = {
                "predict": result.tracked.model_uris["linear"]["with_pca"],
                "transform": result.tracked.pca_uri,
            }
            source, out = f"{scratch}/rows.csv", f"{scratch}/out.csv"
            for rows in (20_000,) if quick else (1, 100_000, 1_000_000):
                save_csv(table(rows, 50), source)
                for job, uri in uris.items():
                    ours = _python("-m", "eigenflow", job, uri, source, "-o", out)
                    peer = _python("-c", APPLY, job, uri, source, out)
                    show(f"{job}, {rows:,} x 50", ours, peer)
            _multiply(result.tracked.run_id, studies - 1)
            peer = _python("-c", LIST)
            for flags in ([], ["--json"]):
                ours = _python("-m", "eigenflow", "runs", *flags)
                show(f"{' '.join(['runs', *flags])}, {studies:,} studies", ours, peer)


def _python(*arguments: str) -> Cost:
    command = [sys.executable, *arguments]
    return measure(lambda: subprocess.run(command, check=True, capture_output=True))


def _multiply(run_id: str, copies: int) -> None:
    """Copy a study's runs with their tags, parameters and scores, but not their files."""
    from mlflow.entities import Metric, Param

    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import children, find_study

    with connect() as store:
        client, study = store.client, find_study(store, run_id)
        for run in [study, *children(store, study)] * copies:
            copy = client.create_run(run.info.experiment_id, tags=run.data.tags).info.run_id
            metrics = [Metric(key, value, 0, 0) for key, value in run.data.metrics.items()]
            client.log_batch(copy, metrics, [Param(*pair) for pair in run.data.params.items()])
            client.set_terminated(copy)
