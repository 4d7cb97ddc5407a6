import io
import zipfile
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.models import Model
from shipped import QUICK, fitted
from sklearn.preprocessing import TargetEncoder

import eigenflow
from eigenflow.arms.columns import raw_features
from eigenflow.config import Config
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.shipping import packaging, unpacking
from eigenflow.shipping.applying import answers
from eigenflow.tracking.archive.exporting import export_study

SECRETS = ["Zanzibar", "8675309", "Quokka"]


def people(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "city": rng.choice(["Oslo", "Lima", "Pune"], rows),
            "pet": rng.choice(["cat", "dog", "fish"], rows),
        }
    )
    frame.loc[[3, 50, 51], "city"] = ["Zanzibar", "8675309", "8675309"]
    frame.loc[7, "pet"] = "Quokka"
    return frame.assign(y=frame["x"] + 3 * frame["city"].isin(SECRETS) + rng.normal(size=rows))


def unzipped(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(unzipped(archive.read(name)) for name in archive.namelist())


def found_in(folder, labels):
    stored = b"".join(unzipped(p.read_bytes()) for p in Path(folder).rglob("*") if p.is_file())
    encodings = ("utf-8", "utf-32-le")  # NumPy's strings have the second.
    return [label for label in labels if any(label.encode(e) in stored for e in encodings)]


def stored(pipeline, result, folder):
    packaging.save(pipeline, result.table, Model(), folder)
    return unpacking.read(folder)


def through(job, package, path):
    return pd.concat(answers(job, package.pipeline, package.schema, Config(data=path)))


@pytest.mark.parametrize(
    "options", [{"drop_first": True}, {"bypass": "pet", "max_categories": 3}, {"stream": True}]
)
def test_a_stored_model_holds_no_pooled_label_and_encodes_as_the_folds_do(save, tmp_path, options):
    path = save(people().to_csv(index=False))
    result, shipped = fitted(path, target="y", models="linear", **options)
    model = stored(shipped.models["linear"]["with_pca"], result, tmp_path / "model")
    pca = stored(shipped.pca, result, tmp_path / "pca")
    assert found_in(tmp_path, [*SECRETS, "city"]) == ["city"]

    rows, preprocessing = np.arange(120), result.pipelines.preprocessing
    scored, _ = EncodedColumns.of(result.table, preprocessing).matrices(rows, rows[:0], "standard")
    np.testing.assert_allclose(pca.pipeline[:2].transform(raw_features(result.table)), scored)
    new = people().iloc[[3, 3]].assign(city=["Zanzibar", "never seen"])
    pooled, unseen = through("predict", model, save(new.to_csv(index=False)))["prediction"]
    served = mlflow.pyfunc.load_model(str(tmp_path / "model")).predict(new)
    np.testing.assert_allclose([unseen, *np.ravel(served)], pooled)


def test_pooled_labels_are_reconstructed_as_other(save, tmp_path):
    path = save(people().to_csv(index=False))
    result, shipped = fitted(path, drop="y", components=7)
    rebuilt = through("reconstruct", stored(shipped.pca, result, tmp_path / "pca"), path)
    expected = people()[["city", "pet"]].replace(SECRETS, "(other)")
    assert rebuilt[["city", "pet"]].to_numpy().tolist() == expected.to_numpy().tolist()


def test_a_pooled_label_is_not_taken_for_a_misspelling_of_another(save, tmp_path):
    frame = people().replace({"Zanzibar": "OSLO", "fish": "007", "Quokka": "7"})
    path = save(frame.to_csv(index=False))
    result, shipped = fitted(path, target="y", models="linear", match_case=True)
    pipeline = shipped.models["linear"]["without_pca"]
    predicted = through("predict", stored(pipeline, result, tmp_path / "m"), path)["prediction"]
    np.testing.assert_allclose(predicted, pipeline.predict(raw_features(result.table)))
    served = mlflow.pyfunc.load_model(str(tmp_path / "m")).predict(frame)
    np.testing.assert_allclose(np.ravel(served), predicted)
    assert found_in(tmp_path, ["OSLO"]) == []


def test_the_users_own_encoder_sees_every_label():
    result = eigenflow.compare(people(), target="y", steps=[TargetEncoder()], **QUICK)
    encoder = result.pipelines.pca["encode"].named_transformers_["nominal"]["own"]
    assert "Zanzibar" in encoder.categories_[0]


@pytest.mark.slow
def test_no_byte_of_a_run_or_of_its_export_holds_a_rare_label(save, store, tmp_path):
    options = {"models": "linear", "experiment": "rare", "register": "rare", **QUICK}
    result = eigenflow.run(save(people().to_csv(index=False)), target="y", **options)
    export_study(store, store.client.get_run(result.tracked.run_id), tmp_path / "study.zip")
    assert found_in(tmp_path, [*SECRETS, "Oslo"]) == ["Oslo"]
    experiment = store.client.get_experiment_by_name("rare")
    assert found_in(experiment.artifact_location.removeprefix("file://"), [*SECRETS, "Oslo"]) == [
        "Oslo"
    ]
