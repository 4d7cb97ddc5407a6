import json
import shutil

import numpy as np
import pandas as pd
import pytest
from own_parts import cost
from shipped import QUICK, customers, invoke, record
from sklearn.metrics import accuracy_score, f1_score, make_scorer, r2_score, recall_score

import eigenflow
from eigenflow.errors import InputError
from eigenflow.runtime.home import home

TRAIN, NEW = customers(), customers(200, seed=1)
TEMPLATE = {"target": "plan", "models": "linear"} | QUICK


def compared(test=NEW, rows=TRAIN, **options):
    return eigenflow.compare(rows, test=test, **TEMPLATE | options)


def found(test):
    return {finding.code: finding for finding in test.findings}


def test_every_pipeline_is_scored_and_the_test_rows_choose_nothing():
    result = compared(models="linear,tree")
    document, untested = result.to_dict(), compared(None, models="linear,tree").to_dict()
    assert document | {"test": None} == untested
    for model, scored in document["test"]["models"].items():
        for arm in ("without_pca", "with_pca"):
            predicted = result.pipeline(model, arm).predict(NEW)
            assert scored[arm] == pytest.approx(accuracy_score(NEW["plan"], predicted))
        assert scored["interval"][0] <= scored["gain"] <= scored["interval"][1]
        assert scored["gain"] == pytest.approx(scored["with_pca"] - scored["without_pca"])
    test = result.test
    reach = 1.96 * np.sqrt(test.score * (1 - test.score) / 200)
    assert test.interval == pytest.approx((test.score - reach, test.score + reach), abs=0.015)
    assert (test.subject, test.findings) == (result.comparison.recommended, ())
    assert test.headline in repr(result)


def test_a_file_as_people_save_it_scores_as_the_frame_does(save):
    messy = NEW.sample(frac=1, random_state=0).iloc[:, ::-1].rename(columns=str.upper)
    messy["PLAN"] = messy["PLAN"].str.upper()
    path = save(messy.to_csv(index=False, sep=";", decimal=","))
    assert compared(path).test.arms == pytest.approx(compared().test.arms)


def test_arrays_weights_and_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 4))
    y = X.sum(axis=1) + rng.normal(size=160)
    result = eigenflow.compare(X[:100], y[:100], test=(X[100:], y[100:]), models="linear", **QUICK)
    expected = r2_score(y[100:], result.pipeline().predict(X[100:]))
    assert result.test.score == pytest.approx(expected)
    assert eigenflow.score(result, X[100:], y[100:]).score == pytest.approx(expected)

    weighted = compared(NEW.assign(w=NEW["visits"]), TRAIN.assign(w=1 + TRAIN["tier"]), weights="w")
    predicted = weighted.pipeline().predict(NEW)
    expected = accuracy_score(NEW["plan"], predicted, sample_weight=NEW["visits"])
    assert weighted.test.score == pytest.approx(expected)
    w = 1 + rng.random(160)
    test, options = (X[100:], y[100:], w[100:]), {"models": "linear", "weights": w[:100]} | QUICK
    result = eigenflow.compare(X[:100], y[:100], test=test, **options)
    assert result.test.score == pytest.approx(result.pipeline().score(*test))


def test_training_rows_are_flagged_and_the_score_without_them_is_given():
    result = compared(pd.concat([NEW, TRAIN[:30].assign(customer_id="renamed")]))
    assert result.test.overlap.tolist() == list(range(201, 231))
    assert result.test.unseen_score == pytest.approx(compared().test.score)
    assert result.findings[0].attention
    assert "30 of the 230 test rows" in result.findings[0].message


def test_rows_without_a_target_or_with_a_new_class():
    plan = np.array([None] * 10 + ["a gift"] * 5 + list(NEW["plan"][15:]))
    result = compared(NEW.assign(plan=plan), metric="f1", positive="plus")
    predicted = result.pipeline().predict(NEW)[15:]
    assert result.test.score == pytest.approx(f1_score(plan[15:] == "plus", predicted == "plus"))
    assert set(found(result.test)) == {"test-unlabelled", "test-unknown-class"}


def test_a_test_that_cannot_be_scored_loses_no_study():
    result = compared(NEW[NEW["plan"] == "plus"], metric="roc_auc")
    assert (result.test, result.findings[0].code) == (None, "test-failed")
    with pytest.raises(InputError, match="ROC AUC is undefined"):
        eigenflow.score(result, NEW[:1])


def test_whole_groups_are_resampled():
    rows, new = TRAIN.assign(shop=np.arange(120) // 4), NEW.assign(shop=np.arange(200) // 20)
    few = compared(new, rows, group="shop").test
    assert "few-test-units" in found(few)
    assert json.dumps(few.to_dict(), allow_nan=False)
    assert "200 of the 200 test rows belong" in found(few)["test-shares-groups"].message
    apart = compared(new.assign(shop=np.arange(200) // 4 + 30), rows, group="shop").test
    assert not apart.findings
    assert "test-without-groups" in found(compared(NEW, rows, group="shop").test)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (NEW.drop(columns="plan"), "test: The table lacks 'plan'"),
        (NEW.drop(columns="income"), "test: The table lacks 'income'"),
        (NEW.assign(plan="gold"), "test: No row of 'plan' holds one of the study's classes"),
        ("absent.csv", "test: .*absent.csv"),
    ],
)
def test_a_bad_test_table_is_refused_before_any_fold(test, message, monkeypatch):
    monkeypatch.setattr("eigenflow.study.sequence.score_fold", None)
    with pytest.raises(InputError, match=message):
        compared(test)


def test_a_stored_model_is_scored_later_as_its_study_would_have(store, save):
    path = save(pd.concat([NEW, TRAIN[:3]]).to_csv(index=False))
    result = record(store, TRAIN, test=path, **TEMPLATE | {"metric": "recall", "positive": "basic"})
    run_id, uris = result.tracked.run_id, result.tracked.model_uris["linear"]
    assert json.loads(invoke("score", run_id, path, "--json").stdout) == result.test.to_dict()
    assert store.client.get_run(run_id).data.metrics["test_score"] == result.test.score
    assert "3 of the 203 test rows" in " ".join(invoke("score", run_id, path).stdout.split())

    other = eigenflow.score(uris["with_pca"], NEW, positive="plus")
    predicted = result.pipeline("linear", "with_pca").predict(NEW)
    assert other.score == pytest.approx(recall_score(NEW["plan"], predicted, pos_label="plus"))
    own = eigenflow.score(uris["with_pca"], NEW, metric=make_scorer(cost, greater_is_better=False))
    assert own.score == pytest.approx(-cost(NEW["plan"], predicted))


def test_on_another_machine_the_overlap_comes_from_the_table_or_is_not_known(store, save):
    path = save(TRAIN.to_csv(index=False))
    run_id = record(store, path, **TEMPLATE).tracked.run_id
    shutil.rmtree(home() / "training-rows")
    assert len(eigenflow.score(run_id, path).overlap) == len(TRAIN)
    NEW.to_csv(path, index=False)
    assert set(found(eigenflow.score(run_id, path))) == {"test-overlap-unknown"}


def test_a_models_folder_is_scored_without_its_study(store, study, tmp_path, monkeypatch):
    logged = store.client.get_logged_model(study.tracked.model_uris["linear"]["with_pca"][8:])
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    test = eigenflow.score(logged.artifact_location.removeprefix("file://"), NEW)
    predicted = study.pipeline("linear", "with_pca").predict(NEW)
    assert test.score == pytest.approx(accuracy_score(NEW["plan"], predicted))
    assert (test.subject, test.gains) == (("the model", "with_pca"), {})
