import io

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.models import Model
from rows import as_studied
from shipped import customers, fitted

from eigenflow.arms.families import models_for
from eigenflow.shipping import packaging, unpacking

SMALL = {"forest": {"n_estimators": 3}, "boosting": {"max_iter": 3}}


def served(pipeline, result, folder):
    packaging.save(pipeline, result.table, Model(), folder)
    return mlflow.pyfunc.load_model(str(folder))


@pytest.mark.parametrize(("target", "task"), [("plan", "classification"), ("income", "regression")])
def test_every_model_loads_and_predicts_the_raw_file(table, tmp_path, target, task):
    options = {"models": models_for(task), "hyperparameters": SMALL, "categorical": "tier"}
    result, shipment = fitted(table, target=target, **options)
    assert list(shipment.models) == models_for(task)
    for name, arms in shipment.models.items():
        expected = arms["with_pca"].predict(as_studied(result.table)).tolist()
        model = served(arms["with_pca"], result, tmp_path / name)
        assert model.predict(pd.read_csv(table)).tolist() == pytest.approx(expected)
        ours = unpacking.read(tmp_path / name).pipeline
        assert ours.predict(as_studied(result.table)).tolist() == expected


def test_raw_spellings_reach_the_same_components(tmp_path):
    frame = customers().astype({"spend": object, "tier": object})
    frame["city"] = " " + frame["city"].fillna("?")
    frame.loc[frame["spend"].isna(), "spend"] = " "
    frame.loc[:4, "tier"], frame.loc[:4, "visits"] = None, -999
    frame.to_csv(path := tmp_path / "untidy.csv", index=False)
    result, shipment = fitted(path, categorical=["tier", "member"], missing="-999")
    model, raw = served(shipment.pca, result, tmp_path / "pca"), pd.read_csv(path)
    expected = shipment.pca.transform(as_studied(result.table)).to_numpy()
    np.testing.assert_allclose(model.predict(raw), expected, atol=1e-12)
    for row in (0, 9):  # Alone, a row's columns get other types.
        alone = pd.read_csv(io.StringIO(raw.iloc[[row]].to_csv(index=False)))
        np.testing.assert_allclose(model.predict(alone), expected[[row]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("penguins.csv", "species"),
        ("titanic.csv", "survived"),
        ("Employee.csv", "LeaveOrNot"),
        ("Telco-Customer-Churn.csv", "Churn"),
    ],
)
def test_real_files_as_pandas_reads_them(data, tmp_path, name, target):
    result, shipment = fitted(data / name, target=target, models="naive-bayes")
    pipeline = shipment.models["naive-bayes"]["with_pca"]
    predicted = served(pipeline, result, tmp_path).predict(pd.read_csv(data / name))
    assert predicted.tolist() == pipeline.predict(as_studied(result.table)).tolist()
