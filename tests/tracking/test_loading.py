import numpy as np
import pytest
from lightgbm import LGBMClassifier
from shipped import record

import eigenflow
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.tracking.history import recall
from eigenflow.tracking.loading import load
from eigenflow.tracking.studies import find_study


def test_a_study_stands_for_its_recommended_pipeline_or_its_components(store, study):
    tracked, (model, arm) = study.tracked, study.comparison.recommended
    loaded = load(store, tracked.run_id)
    assert (loaded.uri, loaded.schema) == (tracked.model_uris[model][arm], study.table.schema)
    assert load(store, f"runs:/{tracked.run_id}/model").uri == loaded.uri
    assert load(store, tracked.run_id[:8], "transform").uri == tracked.pca_uri


def test_a_model_transforms_by_its_own_pca_or_else_by_its_studys(store, study):
    uris = study.tracked.model_uris["linear"]
    assert load(store, uris["with_pca"], "transform").uri == uris["with_pca"]
    assert load(store, uris["without_pca"], "transform").uri == study.tracked.pca_uri


def test_columns_that_bypass_pca_stay_out_of_a_models_components(store, table):
    result = record(store, table, target="plan", models="linear", bypass="visits")
    uri = result.tracked.model_uris["linear"]["with_pca"]
    own, whole = (eigenflow.transform(model, table, reconstruct=True) for model in (uri, result))
    np.testing.assert_allclose(own["income"], whole["income"])
    assert own["visits"].tolist() == result.table.features["visits"].tolist()


def test_names_versions_aliases_children_and_folders(store, study):
    client, uris = store.client, list(study.tracked.model_uris["linear"].values())
    client.create_registered_model("plans")
    for uri in uris:
        logged = client.get_logged_model(uri.removeprefix("models:/"))
        client.create_model_version(
            "plans", logged.artifact_location, logged.source_run_id, model_id=logged.model_id
        )
    assert load(store, "plans").uri == uris[1]
    client.set_registered_model_alias("plans", "champion", "1")
    for text in ("plans", "plans/1", "plans@champion", "models:/plans@champion"):
        assert load(store, text).uri == uris[0]
    for text in ("models:/plans/latest", logged.source_run_id):
        assert load(store, text).uri == uris[1]
    assert (
        "pca" in load(store, logged.artifact_location.removeprefix("file://")).pipeline.named_steps
    )
    for text, message in [
        ("plans@champoin", "Did you mean 'champion'"),
        ("plan", "Did you mean 'plans'"),
        ("plans/9", "not found"),
    ]:
        with pytest.raises(InputError, match=message):
            eigenflow.predict(text, "rows.csv")


def test_pca_alone_predicts_nothing(store, pca_study):
    with pytest.raises(InputError, match="Use transform"):
        load(store, pca_study.tracked.run_id)


@pytest.mark.parametrize(
    ("name", "model"),
    [("lightgbm", LGBMClassifier(n_estimators=3)), ("xgboost", "xgboost.XGBClassifier")],
)
def test_a_foreign_model_takes_trust_or_a_schedule_that_names_it(store, table, name, model):
    result = record(store, table, target="plan", models={"mine": model})
    run_id = result.tracked.run_id
    assert load(store, run_id, "transform").uri == result.tracked.pca_uri
    predicted = eigenflow.predict(run_id, table, trust=name)
    assert predicted.equals(eigenflow.predict(result, table))
    assert set(predicted["prediction"]) == {"basic", "plus"}

    study, plain = find_study(store, run_id), Config(data=table, target="plan")
    with pytest.raises(InputError, match=f"--trust {name} "):
        recall(store, study, plain, "predict", "the champion", run_id)
    for config in (result.config, Config(data=table, trust=name)):
        champion = recall(store, study, config, "predict", "the champion", run_id)
        assert champion.schema == result.table.schema
