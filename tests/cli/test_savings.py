"""The commands on studies that compress, that recommend a rival of PCA, or that have no target."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from shipped import invoke, record

import eigenflow
from eigenflow.cli.terminal import show_json
from eigenflow.errors import InputError
from eigenflow.study.difference import difference
from eigenflow.study.matrix import Cell, Summary
from eigenflow.study.outcome import Outcome
from eigenflow.study.reproduction import stored_config
from eigenflow.tracking.listing import gain_interval
from eigenflow.tracking.recall import recall
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import find_study

ICA = "sklearn.decomposition.FastICA"


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    factors, noise = rng.normal(size=(200, 3)), rng.normal(size=(200, 12))
    flat = factors @ rng.normal(size=(3, 12)) + 0.01 * noise
    vectors = pd.DataFrame({"vector": list(flat)})
    quick = {"experiment": "savings", "components": [2, 3, 6], "folds": 4, "tune": False}
    compress = {"goal": "compress", "models": ["linear", "knn"]}
    rivals = {"models": "knn", "reducers": ["select", ICA]}
    studies = {
        "small": (flat, {"y": factors[:, 0], **compress}),
        "rival": (noise, {"y": noise[:, 3] - noise[:, 7], **rivals}),
        "near": (vectors, {"goal": "compress"}),
        "far": (pd.DataFrame({"vector": list(noise)}), {"goal": "compress", "components": 2}),
        "unasked": (vectors, {"components": 2}),
    }
    with connect() as store:
        return {
            name: record(store, source, name=name, **quick | options)
            for name, (source, options) in studies.items()
        }


def answer(*arguments):
    return json.loads(invoke(*arguments, "--json").stdout)


def line_of(name):
    flags = ["runs", "--experiment", "savings", "--name", name]
    return invoke(*flags).stdout.splitlines()[-1], answer(*flags)[0]


@pytest.mark.parametrize("name", ["small", "near"])
def test_a_saving_is_told_wherever_a_study_is(results, store, name):
    saving = Outcome.of(results[name]).saving
    assert str(saving).startswith("3 of 12, loss at most 0.")
    text, listed = line_of(name)
    assert str(saving) in text
    assert listed["compression"].items() <= results[name].to_dict()["compression"].items()
    assert find_study(store, name).info.run_name.startswith(f"{name}: {saving}")
    assert results[name].to_dict()["advice"] in invoke("show", name).stdout


def test_neighbours_without_a_saving(results):
    text, listed = line_of("far")
    assert ("no saving" in text, listed["worth_shipping"]) == (True, False)
    with pytest.raises(InputError, match="nothing that is worth shipping"):
        invoke("register", "far", "far")
    text, listed = line_of("unasked")
    assert (listed["compression"], listed["worth_shipping"]) == (None, None)
    assert f"{results['unasked'].neighbours.curve.loc[2, 'kept']:.3f} neighbours kept" in text


def test_a_recommended_rival_is_listed_with_its_own_k(results, store):
    text, listed = line_of("rival")
    assert results["rival"].components != 2 == listed["components"]
    assert "knn with column selection" in text
    assert find_study(store, "rival").info.run_name.endswith("with column selection (k=2)")


def test_register_takes_the_arm_that_the_result_takes(results):
    for name in ("small", "rival"):
        for model, found in results[name].comparison.models.items():
            said = answer("register", name, "chosen", "--model", model)
            assert said["pipeline"] == f"{model}/{found.better_arm}"
    said = answer("register", "rival", "ica", "--arm", f"with_{ICA}")
    assert said["model_uri"] == results["rival"].tracked.model_uris["knn"][f"with_{ICA}"]
    shown = answer("show", "rival")["models"]["knn"]["reducers"][ICA]
    assert shown["model_uri"] == said["model_uri"]


def test_diff_compares_savings_within_their_scale(results):
    assert answer("diff", "near", "far")["verdicts"]["saving"] == ["3 of 12", "not shown"]
    assert "loss_at_most" not in answer("diff", "near", "small")["verdicts"]
    text = invoke("diff", "near", "small", "rival").stdout
    for row in (
        "loss_at_most (neighbours)",
        "loss_at_most (r2)",
        "knn select components",
        "no angle",
    ):
        assert row in text


def test_show_writes_scores_as_run_does(results):
    text = " ".join(invoke("show", "rival").stdout.split())
    for table in results["rival"].tables():
        for _, row in table.iterrows():
            assert " ".join(row.iloc[-5:]) in text


def test_a_matrix_writes_errors_in_small_units(results):
    document = results["rival"].to_dict() | {"metric": "rmse"}
    document["models"]["knn"] |= {"without_pca": 3e-5, "with_pca": 2e-5, "gain": 1e-5}
    table = Summary("m", (Cell("a", "t", "none", Outcome(**document)),)).overview()
    assert table.loc[0, ["with PCA", "gain"]].tolist() == ["0.0000200", "+0.0000100"]


def test_a_matrix_tells_savings_and_rivals(results):
    cells = [Cell(name, "t", "standard", Outcome.of(result)) for name, result in results.items()]
    summary = Summary("m", tuple(cells))
    assert "saving 2" in summary.headline
    assert "no saving 1" in summary.headline
    table = summary.overview().set_index("study")
    assert table.loc["rival", "ship"] == "knn with column selection (k=2)"
    assert table.loc["small", "saving"].tolist() == [str(cells[0].study.saving), ""]


@pytest.mark.slow
def test_an_import_keeps_savings_and_rivals(results, tmp_path, monkeypatch):
    before = {name: line_of(name)[1] for name in ("near", "rival")}
    for name in before:
        invoke("export", name, "-o", tmp_path / name)
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "home"))
    for name, listed in before.items():
        invoke("import", tmp_path / name)
        assert line_of(name)[1] | {"run_id": listed["run_id"]} == listed
    rows = np.ones((1, 12))
    assert eigenflow.transform("rival", rows).equals(eigenflow.transform(results["rival"], rows))


def test_a_study_without_a_target_from_before_these_settings_reruns_unchanged(
    results, store, monkeypatch
):
    study = find_study(store, "unasked")
    now = recall(store, study)
    lacking = {"goal", "distance", "share", "reducers", "fail_on"}
    settings = {key: value for key, value in now.settings.items() if key not in lacking}
    with monkeypatch.context() as patch:
        patch.setattr(yaml, "safe_load", lambda _: settings)
        old = recall(store, study)
    old = replace(old, outcome=old.outcome.model_copy(update={"neighbours": None}))
    assert stored_config(old, data="t.parquet").reducers == []
    assert (difference(old, now).config, difference(old, now).same_result) == ({}, True)


def test_an_interval_on_too_few_rows_is_null(store, capsys):
    run_id = store.client.create_run(store.experiment_id("savings")).info.run_id
    for key, end in (("gain_low", -np.inf), ("gain_high", np.inf)):
        store.client.log_metric(run_id, key, end)
    store.client.set_terminated(run_id)
    assert gain_interval(store.client.get_run(run_id)) is None
    show_json([-np.inf, np.inf])
    assert json.loads(capsys.readouterr().out) == [None, None]
