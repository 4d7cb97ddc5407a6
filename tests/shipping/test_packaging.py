import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.models import Model
from shipped import customers, fitted

from eigenflow.arms.models import models_for
from eigenflow.shipping import packaging, unpacking

SMALL = {"forest": {"n_estimators": 3}, "boosting": {"max_iter": 3}}
ODD_ROWS = [
    {"income": 70.5, "spend": None, "visits": 3, "member": True, "city": None, "tier": 2},
    {"income": 30.5, "spend": 41, "visits": None, "member": None, "city": "Bern", "tier": None},
]


def as_studied(result):
    return result.table.features.astype(dict.fromkeys(result.table.schema.categorical, object))


def served(pipeline, result, folder):
    packaging.save(pipeline, result.table, Model(), folder)
    return mlflow.pyfunc.load_model(str(folder))


@pytest.mark.parametrize(("target", "task"), [("plan", "classification"), ("income", "regression")])
def test_every_model_loads_and_predicts_the_raw_file(table, tmp_path, target, task):
    options = {"models": models_for(task), "hyperparameters": SMALL, "categorical": "tier"}
    result, shipment = fitted(table, target=target, **options)
    assert list(shipment.models) == models_for(task)
    for name, arms in shipment.models.items():
        expected = arms["with_pca"].predict(as_studied(result)).tolist()
        model = served(arms["with_pca"], result, tmp_path / name)
        assert model.predict(pd.read_csv(table)).tolist() == pytest.approx(expected)
        ours = unpacking.read(tmp_path / name).pipeline
        assert ours.predict(as_studied(result)).tolist() == expected


def test_raw_spellings_reach_the_same_components(tmp_path):
    frame = customers().astype({"spend": object, "tier": object})
    frame["city"] = " " + frame["city"].fillna("?")
    frame.loc[frame["spend"].isna(), "spend"] = " "
    frame.loc[:4, "tier"], frame.loc[:4, "visits"] = None, -999
    frame.to_csv(path := tmp_path / "untidy.csv", index=False)
    result, shipment = fitted(path, categorical=["tier", "member"], missing="-999")
    model, raw = served(shipment.pca, result, tmp_path / "pca"), pd.read_csv(path)
    expected = shipment.pca.transform(as_studied(result)).to_numpy()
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
    assert predicted.tolist() == pipeline.predict(as_studied(result)).tolist()


@pytest.mark.slow
def test_a_model_serves_from_an_environment_without_eigenflow(table, tmp_path):
    result, shipment = fitted(table, target="plan", models="linear", categorical="tier")
    pipeline, folder = shipment.models["linear"]["without_pca"], tmp_path / "model"
    packaging.save(pipeline, result.table, Model(), folder)
    uv, programs = Path(sys.executable).with_name("uv"), tmp_path / "clean" / "bin"
    python = programs / "python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, programs.parent], check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "-p", python, "-r", folder / "requirements.txt"], check=True
    )
    absent = subprocess.run([python, "-I", "-c", "import eigenflow"], capture_output=True)
    assert b"ModuleNotFoundError" in absent.stderr

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = ["models", "serve", "-m", folder, "--env-manager", "local", "-h", "127.0.0.1"]
    server = subprocess.Popen(
        [programs / "mlflow", *serve, "-p", str(port)],
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        cwd=tmp_path,
        start_new_session=True,
    )

    def ask(kind, body):
        url = f"http://127.0.0.1:{port}/invocations"
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                answer = requests.post(url, body, headers={"Content-Type": kind}, timeout=120)
                assert answer.ok, answer.text
                return answer.json()["predictions"]
            time.sleep(0.5)
        pytest.fail("the model's server stopped")

    try:
        assert ask("text/csv", table.read_bytes()) == pipeline.predict(as_studied(result)).tolist()
        for rows, labels in ((ODD_ROWS, ["plus", "basic"]), (ODD_ROWS[1:], ["basic"])):
            assert ask("application/json", json.dumps({"dataframe_records": rows})) == labels
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
