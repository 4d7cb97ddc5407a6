import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.studies import make_table, planned, signal
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn.model_selection import PredefinedSplit, ShuffleSplit

import eigenflow
from eigenflow.evaluation.compression import Candidates, compress
from eigenflow.evaluation.fold import ComparedRows
from eigenflow.evaluation.scoring import ArmScores
from eigenflow.evaluation.verdicts import Judge

WOBBLE = np.array([-2, -1, 0, 1, 2]) / 1000
REACH = stats.t.ppf(0.95, 4) * WOBBLE.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
QUICK = {"models": "linear", "repeats": 1, "workers": 1, "goal": "compress"}


def compressed(losses, choosing=0.5, best=None, noise=1):
    """Of ten columns, from each k's mean loss."""
    table = make_table(*signal(100, 10), models="linear", repeats=1)
    plan = planned(table)
    judge = Judge(plan, ComparedRows(table, plan.rows), np.full(5, 0.2), 1)

    def folds(loss, noise=noise):
        return [ArmScores({"accuracy": 0.9 - loss + noise * wobble}) for wobble in WOBBLE]

    at = {k: folds(loss) for k, loss in losses.items()}
    arm = Candidates(at, folds(choosing), best or max(losses))
    return compress(judge, ("linear", "with_pca"), arm, [folds(0, 0)])


def test_k_steps_down_while_the_bound_holds_and_not_past_a_failure():
    found = compressed({2: 0.0, 4: 0.009, 6: 0.002, 8: 0.0, 10: 0.0})
    assert (found.components, found.of, found.shown) == (6, 10, True)
    assert found.loss_at_most == pytest.approx(0.002 + REACH)
    assert found.within(0.02) == 2


def test_rows_that_all_keep_their_class_do_not_show_a_loss_of_nothing():
    found = compressed({2: 0.1, 4: 0.0, 10: 0.0}, noise=0)
    assert (found.components, found.loss_at_most) == (4, 0.01)
    found = compressed({2: 0.004, 4: 0.0, 10: 0.0}, noise=0)
    assert found.curve["loss_at_most"].tolist() == pytest.approx([0.004] * 3)


def test_a_model_that_is_best_with_few_components_starts_there_if_its_own_choice_passes():
    losses = {2: 0.1, 3: 0.001, 4: -0.02, 10: 0.05}
    assert compressed(losses, choosing=-0.01, best=4).components == 3
    assert not compressed(losses, choosing=0.02, best=4).shown


def test_no_saving_comes_with_the_margin_and_the_rows_that_would_show_one():
    losses = {5: 0.1, 9: 0.002, 10: 0.0}
    found = compressed(losses, noise=10)
    assert (found.shown, found.components, found.loss_at_most) == (False, 10, 0)
    assert replace(found, margin=found.margin_to_show).components == 9
    assert found.margin_to_show == pytest.approx(0.002 + 10 * REACH, rel=0.05)
    assert found.rows_to_show == pytest.approx(100 * (10 * REACH / 0.008) ** 2, rel=0.05)
    assert compressed({9: 0.05, 10: 0.0}).rows_to_show is None


@settings(max_examples=15)
@given(st.lists(st.floats(-0.02, 0.03), min_size=2, max_size=9))
def test_every_k_that_is_offered_has_its_own_loss_within_its_bound(losses):
    curve = compressed(dict(enumerate(losses, start=1)), choosing=0, best=2).curve
    assert (curve["loss_at_most"] >= np.array(losses) + REACH - 1e-12).all()


def factors(rows, classes=False, columns=30, seed=0):
    """Four factors behind all columns, and a target that rests on all four."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, 4))
    X = Z @ np.random.default_rng(9).normal(size=(4, columns)) + 0.3 * rng.normal(
        size=(rows, columns)
    )
    y = Z.sum(axis=1) + 0.5 * rng.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x"), np.where(y > 0, "up", "down") if classes else y


@pytest.fixture(scope="module")
def result():
    return eigenflow.compare(*factors(400), **QUICK)


def test_the_fewest_components_are_found_recommended_and_shipped(result):
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    found = document["compression"]
    assert (found["model"], found["components"], found["of"]) == ("linear", 4, 30)
    assert 0 <= found["loss_at_most"] <= 0.01
    assert result.headline.startswith("4 of 30 dimensions lose at most 0")
    assert document["recommended"] == {"model": "linear", "arm": "with_pca"}
    assert document["pca"]["components"] == document["models"]["linear"]["components"] == 4
    X, y = factors(4000, seed=1)
    assert result.pipeline()["pca"].n_components_ == 4
    assert result.pipeline(arm="without_pca").score(X, y) - result.pipeline().score(X, y) < 0.01
    assert list(eigenflow.transform(result, X[:1])) == ["PC1", "PC2", "PC3", "PC4"]


def test_the_costs_stand_beside_it(result):
    costs = result.to_dict()["compression"]["costs"]
    assert (costs["without"]["bytes_per_row"], costs["with"]["bytes_per_row"]) == (120, 16)
    assert costs["with"]["model_bytes"] < costs["without"]["model_bytes"]
    assert costs["with"]["pipeline_bytes"] > costs["without"]["pipeline_bytes"]
    assert min(side["pipeline_seconds"] for side in costs.values()) > 0
    assert result.to_dict()["compression"]["costs"] == costs
    assert "bytes per row" in repr(result)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "f1"},
        {"models": "svm", "margin": 0.1, "tune": False},
        {"metric": "log_loss", "bypass": "x0"},
    ],
)
def test_a_study_at_the_advised_k_has_the_same_score_and_does_not_say_hurts(options):
    rows, options = factors(300, classes=True), QUICK | {"margin": 0.04} | options
    advised = eigenflow.compare(*rows, **options)
    assert advised.comparison.compression.shown
    again = eigenflow.compare(
        *rows, **options | {"goal": "score", "components": advised.components}
    )
    ours, theirs = (study.to_frame().iloc[0] for study in (advised, again))
    assert ours["with_pca"] == pytest.approx(theirs["with_pca"], abs=1e-3)
    assert again.comparison.verdict != "hurts"


def test_a_study_of_the_score_remarks_by_the_same_rule():
    plain = eigenflow.compare(*factors(400), **QUICK | {"goal": "score"})
    assert plain.comparison.recommended == ("linear", "without_pca")
    assert plain.to_dict()["models"]["linear"]["fewest_components"] == 4
    assert "4 of 30 dimensions lose at most" in plain.comparison.advice
    assert "costs" not in plain.to_dict()["compression"]


@pytest.mark.parametrize(("k", "arm"), [(6, "with_pca"), (1, "without_pca")])
def test_a_k_of_the_users_ships_only_if_it_passes(k, arm):
    result = eigenflow.compare(*factors(400), components=k, **QUICK)
    assert result.comparison.recommended == ("linear", arm)
    assert result.headline.startswith("6 of 30" if k == 6 else "No saving can be shown")
    assert f"{k} of 30 dimensions" in result.headline


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        (1, {}, "there is only one dimension."),
        (5, {"components": 5}, "k is 5, which keeps all dimensions."),
        (5, {"y": np.arange(200) % 7 / 2}, "linear is not shown to beat a constant"),
    ],
)
def test_the_headline_gives_the_true_reason_for_no_saving(columns, options, reason):
    X, y = factors(200, columns=columns)
    assert (
        reason in eigenflow.compare(X, **QUICK | {"y": y, "task": "regression"} | options).headline
    )


def test_rounding_is_no_loss():
    X, y = factors(200, columns=4)
    result = eigenflow.compare(X.assign(both=X["x0"] + X["x1"]), y, margin=0, **QUICK)
    assert result.headline.startswith("4 of 5 dimensions lose at most 0 of R2")


def test_transform_gives_the_columns_that_a_model_of_sampled_rows_takes():
    X, y = factors(900)
    result = eigenflow.compare(X, y, sample_rows=300, **QUICK)
    stored, pipeline = eigenflow.transform(result, X).to_numpy(), result.pipeline()
    np.testing.assert_allclose(pipeline[-1].predict(stored), pipeline.predict(X))


def test_controls_are_scored_at_the_k_that_ships():
    result = eigenflow.compare(*factors(300, columns=10), controls=True, margin=0.3, **QUICK)
    arms = result.comparison.models["linear"].arms
    assert result.components < 4
    for name in ("with_pca", "no_scaling", "elimination"):
        assert set(arms[name].folds["components"]) == {result.components}


def test_components_that_take_more_room_than_sparse_rows_are_said_to():
    rng = np.random.default_rng(0)
    X = np.eye(40)[rng.integers(40, size=400)] * rng.uniform(1, 2, (400, 1))
    options = QUICK | {"components": 30, "margin": 0.5, "tune": False}
    result = eigenflow.compare(csr_array(X), X @ rng.normal(size=40), **options)
    assert "That saves no space" in result.comparison.advice
    assert result.costs["with_pca"].bytes_per_row > result.costs["without_pca"].bytes_per_row


def test_the_margin_that_is_named_shows_a_saving():
    X = np.random.default_rng(0).normal(size=(200, 4))
    first = eigenflow.compare(X, X.sum(axis=1), **QUICK)
    margin = first.comparison.compression.margin_to_show
    assert (
        f"Ship linear without PCA. A margin of {margin:g} would allow 3" in first.comparison.advice
    )
    assert eigenflow.compare(X, X.sum(axis=1), margin=margin, **QUICK).components == 3


def test_a_weaker_model_is_not_shipped_for_compressing_well():
    X, _ = factors(300, columns=6)
    X["own"] = np.random.default_rng(1).normal(size=300)
    y = X["x0"] / X["x0"].std() + 2 * (X["own"].abs() > 0.7)
    result = eigenflow.compare(X, y, **QUICK | {"models": "linear,tree", "margin": 0.03})
    assert result.comparison.models["linear"].fewest_components < 7
    assert result.comparison.recommended == ("tree", "without_pca")


def test_folds_that_kept_all_they_had_are_no_evidence_for_fewer_than_all_rows_have():
    X, y = factors(40, columns=90)
    result = eigenflow.compare(X, y, reducers="pca", **QUICK | {"margin": 1e-6})
    curve = result.comparison.compression.curve
    assert curve.index[-2:].tolist() == [37, 39]
    assert curve.loc[39, "loss_at_most"] == pytest.approx(0, abs=1e-6)


def test_categories_that_only_all_rows_encode_are_not_dropped_on_the_folds_evidence():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4))).add_prefix("x")
    X["twin"] = X["x0"] + np.random.default_rng(1).normal(0, 1e-3, 200)
    X["state"] = [f"state {row // 5}" if row < 50 else "home" for row in range(200)]
    cv = PredefinedSplit(np.arange(200) % 5)  # No fold trains on five rows of any state.
    result = eigenflow.compare(X, X.iloc[:, :5].sum(axis=1), cv=cv, **QUICK)
    assert (result.spectrum.rank, result.comparison.compression.components) == (15, 13)


def test_recall_is_not_kept_by_naming_one_class():
    X = np.random.default_rng(0).normal(size=(300, 1)) + np.random.default_rng(1).normal(
        0, 0.1, (300, 5)
    )
    y = (X[:, 0] - X[:, 1] > -0.12).astype(int)
    result = eigenflow.compare(
        X, y, metric="recall", tune=False, hyperparameters={"linear": {"C": 100}}, **QUICK
    )
    assert result.comparison.compression.components > 1


def test_one_split_is_bounded_by_its_rows():
    cv = ShuffleSplit(1, test_size=0.5, random_state=0)
    result = eigenflow.compare(
        *factors(600, columns=6), cv=cv, **QUICK | {"repeats": None, "margin": 0.03}
    )
    assert result.comparison.compression.components == 4
