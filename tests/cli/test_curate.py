"""Several studies of one table: telling them apart, and keeping them in order."""

import json
import shlex

import pytest
from shipped import invoke, record

import eigenflow
from eigenflow.errors import InputError
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import children, find_study

EXPERIMENT = "it's curated"
ROBUST, LOSS, AGAIN = "shop (scaler=robust)", "shop (metric=log_loss)", "shop #2"


@pytest.fixture(scope="module", autouse=True)
def results(table):
    options = {"target": "plan", "models": "linear", "tune": False, "name": "shop"}
    changes = {"shop": {}, ROBUST: {"scaler": "robust"}, LOSS: {"metric": "log_loss"}, AGAIN: {}}
    with connect() as store:
        return {
            label: record(store, table, experiment=EXPERIMENT, **options | changed)
            for label, changed in changes.items()
        }


def answer(*arguments):
    return json.loads(invoke(*arguments, "--json").stdout)


def labels(*flags):
    return [study["label"] for study in answer("runs", "--experiment", EXPERIMENT, *flags)]


def do_as_printed(error):
    setting_and_command = shlex.split(str(error.value).split("`")[1])
    assert setting_and_command[0] == "eigenflow"
    invoke(*setting_and_command[1:])


def test_a_label_holds_what_sets_a_study_apart_and_finds_it(results, store, table):
    assert labels() == list(results)[::-1]
    robust = results[ROBUST]
    assert find_study(store, ROBUST).info.run_id == robust.tracked.run_id
    assert eigenflow.predict(ROBUST, table).equals(eigenflow.predict(robust, table))
    with pytest.raises(InputError, match="Several runs go by 'shop'") as refused:
        invoke("delete", "shop")
    assert all(result.tracked.run_id in str(refused.value) for result in results.values())


def test_a_name_given_in_mlflow_is_shown_and_found(results, store):
    run = find_study(store, ROBUST).info
    store.client.update_run(run.run_id, name="Zoë's 100% pick")
    try:
        assert labels("--name", "zoë's") == ["Zoë's 100% pick"]
        assert len(labels("--name", "shop")) == 4
        assert answer("show", "Zoë's 100% pick")["run_id"] == run.run_id
    finally:
        store.client.update_run(run.run_id, name=run.run_name)


def test_show_gives_what_run_gave(results):
    shown, printed = answer("show", ROBUST), json.loads(json.dumps(results[ROBUST].to_dict()))
    for key in ("models", "verdict", "findings", "pca", "run_id", "url", "pca_uri"):
        assert shown[key] == printed[key]
    assert shown["interval"] == printed["models"]["linear"]["interval"]
    done = invoke("show", ROBUST, "--fail-on", printed["verdict"])
    assert (done.exit_code, printed["headline"] in done.stdout) == (3, True)


def test_scores_are_ranked_within_their_metric(results):
    listed = answer("runs", "--experiment", EXPERIMENT, "--sort", "score")
    assert [study["metric"] for study in listed] == ["accuracy"] * 3 + ["log_loss"]
    scores = [study["score"] for study in listed[:3]]
    assert scores == sorted(scores, reverse=True)
    assert labels("--reverse", "--limit", 1) == ["shop"]
    with pytest.raises(InputError, match="Did you mean 'gain'"):
        labels("--sort", "gains")


def test_tags_are_set_found_and_removed():
    said = answer("tag", LOSS, "stage=a=b", "db=postgresql://ada:pw@db/x")
    assert said["tags"] == {"db": "postgresql://***@db/x", "stage": "a=b"}
    assert (labels("--tag", "stage=a=b"), labels("--tag", "stage=a")) == ([LOSS], [])
    assert list(answer("tag", LOSS, "--remove", "db")["tags"]) == ["stage"]
    for mistake in (["stage"], ["eigenflow.verdict=helps"], ["../x=1"], ["--remove", "stag"]):
        with pytest.raises(InputError):
            invoke("tag", LOSS, *mistake)


def test_any_pipeline_is_registered_afterwards(results, store):
    tracked = results[LOSS].tracked
    uris, (_, recommended) = tracked.model_uris["linear"], results[LOSS].comparison.recommended
    child = children(store, find_study(store, LOSS))[1].info.run_id
    for arguments, uri in [
        ([LOSS], uris[recommended]),
        ([LOSS, "--model", "linear"], uris[recommended]),
        ([LOSS, "--arm", "with_pca"], uris["with_pca"]),
        ([child], uris["with_pca"]),
        ([LOSS, "--arm", "pca"], tracked.pca_uri),
    ]:
        said = answer("register", arguments[0], "later", *arguments[1:])
        version = store.client.get_model_version(*said["registered"].split("/")[1:])
        assert (said["model_uri"], uri.removeprefix("models:/") in version.source) == (uri, True)
    for mistake in (["a/b"], ["later", "--model", "tree"], ["later", "--arm", "with-pca"]):
        with pytest.raises(InputError):
            invoke("register", LOSS, *mistake)
    assert len(store.client.search_model_versions("name = 'later'")) == 3


def test_a_study_is_deleted_and_restored_with_its_children_and_models(results, store, table):
    study, uri = find_study(store, AGAIN), results[AGAIN].tracked.model_uris["linear"]["with_pca"]
    runs = [study, *children(store, study)]
    invoke("delete", AGAIN)
    assert (AGAIN in labels(), labels("--deleted"), children(store, study)) == (False, [AGAIN], [])
    assert not any(store.models_of(run) for run in runs)
    with pytest.raises(InputError, match="was deleted") as refused:
        invoke("show", study.info.run_id[:8])
    do_as_printed(refused)
    assert (labels("--deleted"), len(children(store, study))) == ([], 2)
    assert len(eigenflow.predict(uri, table)) == 120


def test_a_champions_study_goes_only_by_force_and_its_model_stays(store, table):
    invoke("register", ROBUST, "crowned")
    store.client.set_registered_model_alias("crowned", "champion", "1")
    with pytest.raises(InputError, match="holds crowned@champion"):
        invoke("delete", AGAIN, ROBUST)
    assert len(labels()) == 4
    assert answer("delete", ROBUST, "--force")["kept"] == ["models:/crowned/1"]
    assert len(eigenflow.predict("crowned", table)) == 120
    invoke("restore", ROBUST)


def test_a_deleted_experiment_comes_back_by_the_printed_command(store, table):
    invoke("delete", AGAIN)
    store.client.delete_experiment(store.experiment_id(EXPERIMENT))
    with pytest.raises(InputError, match="was deleted") as refused:
        store.experiment_id(EXPERIMENT)
    do_as_printed(refused)
    assert len(labels()) == 4
    for label in (AGAIN, LOSS):
        assert len(eigenflow.predict(label, table)) == 120


def test_diff_takes_several_studies_and_keeps_metrics_apart():
    lines = [line.split() for line in invoke("diff", AGAIN, ROBUST, LOSS).stdout.splitlines()]
    assert ["Config", "scaler", "standard", "robust", "standard"] in lines
    gains = {line[2]: line[3:] for line in lines if line[:2] == ["linear", "gain"]}
    assert {key: len(row) for key, row in gains.items()} == {"(accuracy)": 2, "(log_loss)": 1}
    assert all(len(figure) <= 9 for row in gains.values() for figure in row)
    robust, loss = answer("diff", AGAIN, ROBUST, LOSS)["differences"]
    assert "gain" in robust["models"]["linear"]
    assert set(loss["models"].get("linear", {})) <= {"verdict", "components"}
