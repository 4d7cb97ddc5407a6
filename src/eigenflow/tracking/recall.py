"""Read back what `contents` wrote."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from mlflow.entities import Run, ViewType

from eigenflow.runtime.home import folder, replacing
from eigenflow.shipping.spreadsheet import unescaped
from eigenflow.study.difference import Recorded
from eigenflow.study.outcome import Outcome
from eigenflow.tracking import tags
from eigenflow.tracking.store import Store
from eigenflow.tracking.studies import children, read_file, require_finished

RERUN_OF = "eigenflow.rerun_of"


def recall(store: Store, study: Run) -> Recorded:
    require_finished(study)
    vectors = io.BytesIO(read_file(store, study, "tables/eigenvectors.csv"))
    return Recorded(
        run_id=study.info.run_id,
        outcome=Outcome.model_validate_json(read_file(store, study, "study.json")),
        settings=stored_settings(store, study),
        versions={
            key.removeprefix("version."): value
            for key, value in study.data.tags.items()
            if key.startswith("version.")
        },
        eigenvectors=pd.read_csv(vectors, index_col=0, dtype={0: str}, keep_default_na=False),
    )


def stored_settings(store: Store, study: Run) -> dict[str, Any]:
    """A study's `config.yaml`, with what its format took for granted spelled out."""
    settings = yaml.safe_load(read_file(store, study, "config.yaml"))
    settings.setdefault("reducers", ["pca"] if settings.get("target") else [])
    if study.data.tags[tags.FORMAT] != "1":
        return settings
    labels = []
    if settings["task"] == "classification":
        arm, *_ = children(store, study, ViewType.ALL)
        scored = io.BytesIO(read_file(store, arm, "per_class.csv"))
        labels = pd.read_csv(scored, dtype=str, keep_default_na=False).iloc[:, 0].tolist()
    positive = unescaped(labels[1]) if len(labels) == 2 else None
    return settings | {"tune": False, "positive": positive}


def mark_rerun(store: Store, run_id: str, original: str) -> None:
    store.client.set_tag(run_id, RERUN_OF, original)


def report_page(store: Store, study: Run) -> Path:
    """The study's report on this disk, downloaded if it was written elsewhere."""
    page = folder("reports") / f"{study.info.run_id}.html"
    if not page.exists():
        with replacing(page) as draft:
            draft.write_bytes(read_file(store, study, "report.html"))
    return page
