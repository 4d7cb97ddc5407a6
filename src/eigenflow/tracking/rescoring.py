"""A stored model with what its study adds to a final check: the method, and the rows."""

from contextlib import suppress
from typing import Any

from mlflow.entities import Run

from eigenflow.arms.arm import PAIR
from eigenflow.config import Config
from eigenflow.config.trust import require_trust
from eigenflow.errors import EigenflowError, InputError
from eigenflow.shipping.components import projection
from eigenflow.streaming.intake import load_table
from eigenflow.study.final_check import METHOD, Shipped
from eigenflow.tables.fingerprints import Fingerprints
from eigenflow.tracking import studies, tags, training_rows
from eigenflow.tracking.loading import load
from eigenflow.tracking.recall import stored_settings
from eigenflow.tracking.store import Store


def stored_model(store: Store, model: str, asked: Config) -> Shipped:
    """`model` and its other arm. If a metric is `asked` for, the study's is not needed."""
    loaded = load(store, model, "predict", asked.trust)
    name, arm = "the model", PAIR[projection(loaded.pipeline, loaded.schema) is not None]
    settings, training, others = {"threshold": loaded.schema.threshold}, None, {}
    if run := _run_of(store, loaded.run_id):
        study = studies.find_study(store, run.info.run_id)
        settings = stored_settings(store, study)
        training = _training(study, settings)
        name, _, arm = run.data.tags[tags.PART].rpartition("/")
        other = PAIR[arm == "without_pca"]
        if child := studies.child(store, study, f"{name}/{other}"):
            others[name, other] = load(store, child.info.run_id, trust=asked.trust).pipeline
    kept = {key: settings[key] for key in METHOD if key in settings}
    method = Config.parse(kept | {"target": loaded.schema.target})
    if not asked.metric:
        require_trust(method.import_paths(), asked.trust, "This study's metric")
    pipelines = {(name, arm): loaded.pipeline} | others
    return Shipped(pipelines, (name, arm), loaded.schema, method, training)


def _run_of(store: Store, run_id: str | None) -> Run | None:
    """A model's folder may have come from another store."""
    with suppress(InputError):
        return studies.find_run(store, str(run_id))
    return None


def _training(study: Run, settings: dict[str, Any]) -> Fingerprints | None:
    """As this machine remembers them, or else from the table, if that is a file and unchanged."""
    if kept := training_rows.recall(study.info.run_id):
        return kept
    # A stored address or query is someone else's text.
    if any("://" in str(settings.get(key)) for key in ("data", "labels")):
        return None
    with suppress(EigenflowError):
        table = load_table(Config.parse(settings))
        if table.digest == study.data.tags[tags.DIGEST] and not table.schema.sparse:
            return Fingerprints.of(table.features, table.group_keys)
    return None
