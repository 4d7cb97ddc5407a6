"""From a study to answers over HTTP, out of an environment that holds only the requirements."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from hypothesis import given, settings
from matrices import counts
from mlflow.models import Model
from rows import ROWS, arrangements
from shipped import QUICK, customers, invoke
from xgboost import XGBClassifier

import eigenflow
from eigenflow.errors import InputError
from eigenflow.shipping import packaging

pytestmark = pytest.mark.slow

ODD_ROWS = [
    {"income": 70.5, "spend": None, "visits": 3, "member": True, "city": None, "tier": 2},
    {"income": 30.5, "spend": 41, "visits": None, "member": None, "city": "Bern", "tier": None},
]


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    """Serves a model's folder. Gives a function from a request's body, CSV or JSON, to answers."""
    uv, programs = Path(sys.executable).with_name("uv"), tmp_path_factory.mktemp("clean") / "bin"
    python = programs / "python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, programs.parent], check=True)
    absent = subprocess.run([python, "-I", "-c", "import eigenflow"], capture_output=True)
    assert b"ModuleNotFoundError" in absent.stderr

    @contextmanager
    def serving(folder):
        install = [uv, "pip", "install", "-q", "-p", python, "-r", folder / "requirements.txt"]
        subprocess.run(install, check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        serve = ["models", "serve", "-m", folder, "--env-manager", "local", "-h", "127.0.0.1"]
        server = subprocess.Popen(
            [programs / "mlflow", *serve, "-p", str(port)],
            env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
            cwd=programs.parent,
            start_new_session=True,
        )

        def ask(body):
            kind = "text/csv" if isinstance(body, str) else "application/json"
            content = body if isinstance(body, str) else json.dumps(body)
            url = f"http://127.0.0.1:{port}/invocations"
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    reply = requests.post(url, content, headers={"Content-Type": kind}, timeout=120)
                    assert reply.ok, reply.text
                    return reply.json()["predictions"]
                time.sleep(0.5)
            pytest.fail("the model's server stopped")

        try:
            yield ask
        finally:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()

    return serving


def bodies(rows):
    split = {"index": rows.index.tolist()} if rows.index.nlevels == 1 else {}
    split |= json.loads(rows.to_json(orient="split", index=False, double_precision=15))
    records = [dict(zip(split["columns"], row, strict=True)) for row in split["data"]]
    return rows.to_csv(index=False), {"dataframe_split": split}, {"dataframe_records": records}


def test_the_built_in_steps_and_pca_answer_each_row_by_itself(serving, tmp_path):
    joined = pd.Series(pd.date_range("2020-01-01", periods=ROWS, freq="5D")).dt.strftime("%d/%m/%Y")
    frame = customers(ROWS).assign(joined=joined.mask(joined.index == 0))
    steps = ["log", "power", "quantile", "snv", "derivative", "dates"]
    result = eigenflow.compare(frame, drop="plan", categorical="tier", steps=steps, **QUICK)
    assert "joined" in result.table.schema.dates
    packaging.save(result.pipelines.pca, result.table, Model(), tmp_path)
    expected = eigenflow.transform(tmp_path, frame)[["PC1", "PC2"]]
    with serving(tmp_path) as ask:

        @settings(max_examples=15)
        @given(arrangements(steady="income"))
        def check(arranged):
            places, rows = arranged
            for body in bodies(rows.assign(joined=frame["joined"].to_numpy()[places])):
                wanted = expected.iloc[places].reset_index(drop=True)
                pd.testing.assert_frame_equal(pd.DataFrame(ask(body)), wanted)

        check()


def test_probabilities_are_served_when_asked_for(serving, tmp_path):
    options = {"target": "plan", "models": "linear", "metric": "balanced_accuracy"}
    result, rows = eigenflow.compare(customers(), **QUICK | options), customers(5, seed=1)
    packaging.save(result.pipelines.get("linear", "with_pca"), result.table, Model(), tmp_path)
    expected, body = eigenflow.predict(tmp_path, rows).drop(columns="customer_id"), bodies(rows)[2]
    with serving(tmp_path) as ask:
        assert ask(body) == expected["prediction"].tolist()
        answers = ask(body | {"params": {"probabilities": True}})
    pd.testing.assert_frame_equal(pd.DataFrame(answers), expected)


def test_a_study_of_an_array_is_served_arrays(serving, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 4))
    X[:, 0] = X[:, 0].round()
    result = eigenflow.compare(X, X[:, 1] + X[:, 2], models="linear", **QUICK)
    packaging.save(result.pipelines.get("linear", "with_pca"), result.table, Model(), tmp_path)
    expected = result.pipeline("linear", "with_pca").predict(X)
    with serving(tmp_path) as ask:
        for body in ({"inputs": X.tolist()}, {"instances": X.tolist()}, *bodies(pd.DataFrame(X))):
            assert ask(body) == pytest.approx(expected)


def test_a_study_of_a_sparse_matrix_is_served_its_rows(serving, tmp_path):
    X, y = counts()
    result = eigenflow.compare(X, y, models="linear", steps="log", **QUICK)
    packaging.save(result.pipelines.get("linear", "with_pca"), result.table, Model(), tmp_path)
    with serving(tmp_path) as ask:
        answers = ask({"inputs": X.toarray().tolist()})
    assert answers == result.pipeline("linear", "with_pca").predict(X).tolist()


def test_lightgbm_and_xgboost_go_from_run_to_a_served_prediction(serving, store, table):
    models = {"lightgbm": "lightgbm.LGBMClassifier", "xgboost": XGBClassifier(n_estimators=5)}
    result = eigenflow.run(table, target="plan", models=models, categorical="tier", **QUICK)
    rows = pd.read_csv(table).sample(frac=1, random_state=0)
    assert "PC2" in eigenflow.transform(result.tracked.run_id, table)  # It needs no trust.
    for name in models:
        uri, pipeline = (
            result.tracked.model_uris[name]["without_pca"],
            result.pipeline(name, "without_pca"),
        )
        with pytest.raises(InputError, match=f"--trust {name} "):
            invoke("predict", uri, table)
        scored = pd.read_csv(io.StringIO(invoke("predict", uri, table, "--trust", name).stdout))
        expected = scored["prediction"][rows.index].tolist()
        assert expected == pipeline.predict(rows).tolist()
        np.testing.assert_allclose(
            scored["probability_plus"][rows.index], pipeline.predict_proba(rows)[:, 1], atol=1e-6
        )
        logged = store.client.get_logged_model(uri.removeprefix("models:/"))
        with serving(Path(logged.artifact_location.removeprefix("file://"))) as ask:
            for body in bodies(rows):
                assert ask(body) == expected
            assert ask({"dataframe_records": ODD_ROWS}) == ["plus", "basic"]
            assert ask({"dataframe_records": ODD_ROWS[1:]}) == ["basic"]
