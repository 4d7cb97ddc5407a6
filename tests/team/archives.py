"""Small stores and archives for the tests of export and import."""

import json
import zipfile
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import pytest
from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModelOutput, Metric, Param

from eigenflow.tracking import tags
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import PARENT

FORMAT_1 = Path(__file__).with_name("format-1.zip")
"""`record_study`, as the first release exported it. It must always import; never write it anew."""
EIGENVALUES = [2.938, 0.920, 0.148, 0.021]
"""Of scikit-learn's iris, scaled."""


@contextmanager
def store_in(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIGENFLOW_HOME", str(home))
        with connect() as store:
            yield store


def record_study(store, experiment, scratch):
    """A parent and a child with one of everything that a run can hold. Returns the parent."""
    client, experiment_id = store.client, store.experiment_id(experiment)
    labels = {tags.FORMAT: "1", "mlflow.user": "analyst"}
    parent = client.create_run(experiment_id, 1000, labels | {tags.KIND: "study"}, "iris: héllo")
    parent_id = parent.info.run_id
    labels |= {tags.KIND: "arm", PARENT: parent_id}
    child_id = client.create_run(experiment_id, 2000, labels, "linear").info.run_id

    points = [Metric("eigenvalue", value, 1000, k) for k, value in enumerate(EIGENVALUES, 1)]
    points += [Metric("undefined", float("nan"), 1000, 0), Metric("tiny", 0.1 + 2e-17, 1000, 0)]
    client.log_batch(parent_id, points, [Param("target", "espèce"), Param("empty", "")])
    dataset = Dataset("iris", "abc", "local", '{"uri": "iris"}', profile='{"num_rows": 150}')
    client.log_inputs(parent_id, [DatasetInput(dataset, [InputTag("context", "training")])])

    model = client.create_logged_model(experiment_id, "linear", child_id, {"a": "b"}, {"k": "2"})
    card = f"artifact_path: file:///elsewhere\nmodel_id: {model.model_id}\nrun_id: {child_id}\n"
    (scratch / "model").mkdir(exist_ok=True)
    (scratch / "model" / "MLmodel").write_text(card)
    (scratch / "model" / "model.skops").write_bytes(bytes(range(256)))
    client.log_model_artifacts(model.model_id, str(scratch / "model"))
    client.log_outputs(child_id, [LoggedModelOutput(model.model_id, 3)])
    client.log_metric(child_id, "accuracy", 0.96, 2000, model_id=model.model_id)
    client.finalize_logged_model(model.model_id, "READY")

    client.set_tag(parent_id, "best", model.model_uri)
    client.log_dict(parent_id, {"run_id": parent_id, "model_uri": model.model_uri}, "study.json")
    client.log_text(parent_id, "k,eigenvalue\n1,2.938\n", "tables/é x.csv")
    client.set_terminated(child_id, "FINISHED", 3000)
    client.set_terminated(parent_id, "FINISHED", 4000)
    return client.get_run(parent_id)


def entries_of(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def write_zip(path, entries, sign=True):
    """With `sign`, the checksums are made right, so that only the content can be at fault."""
    if sign:
        others = {name: data for name, data in entries.items() if name != "manifest.json"}
        digests = {name: sha256(data).hexdigest() for name, data in others.items()}
        manifest = json.loads(entries["manifest.json"]) | {"sha256": digests}
        entries = others | {"manifest.json": json.dumps(manifest)}
    with zipfile.ZipFile(path, "w") as file:
        for name, data in entries.items():
            file.writestr(name, data)
    return path
