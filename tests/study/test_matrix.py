import json
from uuid import UUID

import pytest
import yaml
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from shipped import QUICK, invoke
from sklearn.linear_model import Ridge, RidgeClassifier
from typer.testing import CliRunner

import eigenflow
from eigenflow.cli.app import app
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.servers.session import session
from eigenflow.study.matrix import Cell, Summary, expand
from eigenflow.study.outcome import Outcome
from eigenflow.tracking import tags
from eigenflow.tracking.studies import read_file
from eigenflow.tracking.summaries import MATRIX, write_summary


def test_each_study_is_named_by_what_sets_it_apart():
    matrix = {
        "data": ["/a/t.csv", "/b/t.csv"],
        "scaler": "none",
        "models": ["knn", ["svm", "tree"]],
    }
    configs = expand(Config.parse({"name": "m", "matrix": matrix}))
    assert [config.name for config in configs] == [
        f"m / t #{table} / {models}" for table in (1, 2) for models in ("knn", "svm+tree")
    ]
    last = configs[-1]
    assert (last.data, last.scaler, last.models) == ("/b/t.csv", "none", ["svm", "tree"])


def test_models_of_one_name_are_studies_of_their_own():
    mine, other = Ridge(alpha=1), Ridge(alpha=9)
    matrix = {"models": [mine, other, {"my ridge": mine, "near": "knn"}, "tree", "tree"]}
    configs = expand(Config.parse({"name": "m", "data": "t.csv", "matrix": matrix}))
    assert {config.name: config.named_models for config in configs} == {
        "m / Ridge #1": {"Ridge": mine},
        "m / Ridge #2": {"Ridge": other},
        "m / my ridge+near": {"my ridge": mine, "near": "knn"},
        "m / tree": {"tree": "tree"},
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"matrix": {"scaler": "none"}}, "names no table"),
        ({"data": "t", "target": "y", "register": "r", "matrix": {}}, "register RUN NAME"),
        ({"matrix": {"data": [f"{n}.csv" for n in range(1001)]}}, "the limit is 1,000"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(InputError, match=message):
        expand(Config.parse(settings))


def test_a_summary_is_written_once_and_keeps_text_as_text(store, study, pca_study):
    cells = [
        Cell("=a", "t", "standard", Outcome.of(study)),
        Cell("b", "t", "none", Outcome.of(pca_study)),
        Cell("c|d", "t", "none", None, "no <b>file"),
    ]
    summary, config = Summary("m", tuple(cells)), Config(experiment="shipping")
    first, second = (write_summary(store, summary, config, "flow", None) for _ in range(2))
    assert first.run_id == second.run_id
    run = store.client.get_run(first.run_id)
    assert "c&#124;d: no &lt;b&gt;file" in run.data.tags["mlflow.note.content"]
    assert study.tracked.url in run.data.tags["mlflow.note.content"]
    assert read_file(store, run, "summary.csv").splitlines()[1].startswith(b"'=a,t,standard,linear")
    assert store.client.get_run(study.tracked.run_id).data.tags[MATRIX] == first.run_id
    assert summary.overview()["k"].tolist() == ["2", "7", ""]
    documents = [cell["study"] for cell in json.loads(json.dumps(summary.to_dict()))["cells"]]
    assert documents == [*json.loads(json.dumps([study.to_dict(), pca_study.to_dict()])), None]


def test_an_unknown_model_is_refused_before_any_study(table):
    with pytest.raises(InputError, match="Did you mean 'linear'"):
        eigenflow.run_matrix(table, target="plan", matrix={"models": ["knn", "lineal"]})


@pytest.mark.slow
def test_the_users_models_keep_their_names(store, table):
    odd, path = "*my_pca* | é", "sklearn.naive_bayes.GaussianNB"
    options = QUICK | {"hyperparameters": {path: {"var_smoothing": 0.1}}, "name": "own"}
    matrix = {"models": [{odd: RidgeClassifier()}, path]}
    summary = eigenflow.run_matrix(table, target="plan", matrix=matrix, **options)
    assert summary.to_frame()["model"].tolist() == [odd, path]
    note = store.client.get_run(summary.run_id).data.tags["mlflow.note.content"]
    assert r"\*my\_pca\* &#124; é" in note
    for name, cell in zip((odd, path), summary.cells, strict=True):
        (line,) = invoke("runs", "--model", name).stdout.splitlines()[2:]
        assert line.startswith(cell.study.run_id[:8])
        assert f"{name} with" in line


@pytest.mark.slow
def test_a_failing_study_loses_no_other(store, table, tmp_path):
    matrix = {"data": ["absent.csv", str(table)]}
    settings = {"name": "{m}", "target": "plan", "models": "linear", "matrix": matrix} | QUICK
    (path := tmp_path / "matrix.yaml").write_text(yaml.safe_dump(settings))
    with session(), get_client(sync_client=True) as client:
        done = CliRunner().invoke(app, ["run", str(path), "--json"])
        summary = json.loads(done.stdout)
        parent = UUID(store.client.get_run(summary["run_id"]).data.tags[tags.FLOW_RUN])
        subflows = client.read_flow_runs(
            flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [parent]})
        )
        pages = {p.key: p.data for p in client.read_artifacts() if p.flow_run_id == parent}
    assert isinstance(done.exception, InputError)
    assert "1 of 2 studies failed" in str(done.exception)
    assert "There is no file" in summary["cells"][0]["error"]
    states = {run.name: run.state_name for run in subflows}
    assert states == {"{m} / absent": "Failed", "{m} / customers": "Completed"}
    assert summary["cells"][1]["study"]["url"] in pages["matrix"]
