import numpy as np
import pandas as pd
import pytest
from evaluation.studies import codes, signal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import eigenflow
from eigenflow.errors import InputError
from eigenflow.evaluation.metrics import METRICS
from eigenflow.evaluation.tuning import Choice, choose

X, Y = signal()


def study(X, y, models="linear", **options):
    return eigenflow.compare(X, y, models=models, **{"repeats": 1, "workers": 1} | options)


def loans(rows, seed=0, share=0.1):
    """`bad` is rare, and never likelier than `good` by much."""
    rng = np.random.default_rng(seed)
    bad = rng.random(rows) < share
    return rng.normal(size=(rows, 4)) + 0.5 * bad[:, None], np.where(bad, "bad", "good")


def test_the_smallest_k_that_practically_ties_is_chosen():
    wobble = np.random.default_rng(0).normal(size=(10, 4, 1, 1)) / 50
    scores = np.array([0.5, 0.897, 0.899, 0.9])[:, None, None] + wobble - wobble.mean(axis=0)
    counts, accuracy = (1, 2, 4, 8), METRICS["accuracy"]
    assert choose(scores, counts, accuracy).k == 8
    assert choose(scores, counts, accuracy, (0.001, 0.005)).k == 2
    assert choose(-scores, counts, METRICS["rmse"], (0, 0.002)).k == 4
    assert choose(np.array([[[[0.1], [0.3], [0.1 + 0.2]]]]), [5], accuracy) == Choice(5, 1, 0)


def test_a_penalty_in_both_arms_takes_away_most_of_the_gain_that_k_alone_shows():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 3))
    wide = factors @ rng.normal(size=(3, 100)) + 2 * rng.normal(size=(200, 100))
    y = factors.sum(axis=1) + rng.normal(size=200)
    unfair, fair = (study(wide, y, tune=tune, repeats=2) for tune in (False, True))
    assert (unfair.comparison.verdict, codes(unfair)) == ("helps", {"untuned-model"})
    assert fair.to_frame()["gain"].item() < unfair.to_frame()["gain"].item() / 3
    chosen = fair.to_dict()["models"]["linear"]["chosen"]
    assert fair.pipeline(arm="without_pca")[-1].alpha == chosen["without_pca"]["alpha"] > 10
    assert unfair.to_dict()["models"]["linear"]["chosen"] == {"without_pca": {}, "with_pca": {}}


@pytest.mark.parametrize(
    ("options", "candidates"),
    [
        ({"models": "tree", "hyperparameters": {"tree": {"max_depth": 2}}}, [{}]),
        (
            {
                "models": "svm",
                "hyperparameters": {"svm": {"C": 2}},
                "grids": {"svm": {"C": [1, 3]}},
            },
            [{}],
        ),
        ({"models": "boosting", "hyperparameters": {"boosting": {"max_depth": 2}}}, [{}]),
        ({"grids": {"linear": {"C": [0.01, 1]}}}, [{"C": 0.01}, {"C": 1}]),
        ({"grids": {"linear": {"C": [0.01, 1]}}, "tune": False}, [{}]),
        ({"models": {"m": LogisticRegression()}}, [{}]),
        ({"models": {"m": LogisticRegression()}, "grids": {"m": {"tol": 0.1}}}, [{"tol": 0.1}]),
    ],
)
def test_what_is_fixed_is_not_tuned(options, candidates):
    (model,) = study(X, Y, components=2, folds=2, **options).plan.models.values()
    assert list(model.candidates) == candidates


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grids": {"linear": {"c": [1]}}}, "grids.linear: LogisticRegression has no 'c'"),
        ({"grids": {"linear": {"tol": [1, -1]}}}, "grids.linear: The 'tol' parameter"),
        ({"grids": {"linear": {"tol": []}}}, "at least 1 item"),
        ({"grids": {"lineal": {"tol": [1]}}}, "Did you mean 'linear'"),
        ({"grids": {"linear": {"max_iter": range(1, 500)}}}, "the limit is 1,000"),
        ({"positive": "2"}, "positive: '2' is no class"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        study(X, Y, **options)


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        "naive-bayes",
        "knn",
        "tree",
        "svm",
        make_pipeline(StandardScaler(), SVC()),
        XGBClassifier(n_estimators=9, max_depth=2),
    ],
)
def test_a_rare_class_is_fitted_for_and_that_is_what_ships(model):
    result, (new, truth) = study(*loans(500), model, components=2, folds=3), loans(3000, seed=1)
    assert result.to_dict()["metric"] == "balanced_accuracy"
    assert result.to_frame()["without_pca"].item() > 0.56
    assert balanced_accuracy_score(truth, eigenflow.predict(result, new)["prediction"]) > 0.58
    assert balanced_accuracy_score(truth, result.pipeline().predict(new)) > 0.58


def test_a_threshold_leaves_the_probabilities_true_and_is_tuned_for_f1():
    result, (new, truth) = study(*loans(1500), metric="f1"), loans(3000, seed=1)
    predicted = eigenflow.predict(result, new)
    threshold = result.to_dict()["models"]["linear"]["chosen"]["without_pca"]["threshold"]
    assert predicted["probability_bad"].mean() == pytest.approx(0.1, abs=0.02)
    assert ((predicted["probability_bad"] >= threshold) == (predicted["prediction"] == "bad")).all()
    assert f1_score(truth, predicted["prediction"], pos_label="bad") > 0.3
    assert "F1 of 'bad'" in result.headline


@pytest.mark.parametrize(
    ("metric", "least"), [("matthews_corrcoef", 0.15), ("jaccard", 0.12), ("neg_brier_score", None)]
)
def test_a_scorer_of_labels_gets_a_threshold_too(metric, least):
    features, y = loans(800)
    result = study(features, np.where(y == "bad", 2, 1), metric=metric, components=2, folds=3)
    assert result.comparison.metric.bounds[0] == {"jaccard": 0, "matthews_corrcoef": -1}.get(
        metric, -np.inf
    )
    assert "The positive class is 2." in repr(result)
    assert ("threshold" in result.tuning) == bool(least)
    assert result.to_frame()["without_pca"].item() > (least or -0.1)


def test_a_scorer_may_ask_the_estimator_for_its_score():
    fixed = {"components": 2, "tune": False}
    own = study(X, Y, metric=lambda estimator, X, y: estimator.score(X, y), **fixed)
    plain = study(X, Y, **fixed)
    assert own.to_frame()["with_pca"].item() == pytest.approx(plain.to_frame()["with_pca"].item())


@pytest.mark.parametrize("model", ["linear", "naive-bayes"])
def test_many_classes_are_weighted_in_the_curve_as_in_the_score(model):
    features, y = signal(300, classes=4)
    options = {"metric": "balanced_accuracy", "components": 2, "cv": KFold(3), "repeats": None}
    scored = study(features, y, model, **options).comparison.models[model]
    assert {"class_weight", "priors"} & set(scored.chosen["with_pca"])
    assert scored.curve[2] == pytest.approx(scored.arms["with_pca"].scores["balanced_accuracy"])


@pytest.mark.parametrize(
    ("common", "rare", "given", "positive"),
    [
        ("good", "bad", None, "bad"),
        ("good", "bad", "Good", "good"),
        ("Yes", "No", None, "Yes"),
        (True, False, None, True),
        (1, 0, None, 1),
        (1, 2, None, 2),
        (1, 0, 0, 0),
        ("M", "F", None, "F"),
    ],
)
def test_the_positive_class(common, rare, given, positive):
    features, y = loans(200, share=0.3)
    y = pd.Series(y).map({"good": common, "bad": rare})
    result = study(features, y, positive=given, components=2, tune=False)
    arm = result.comparison.models["linear"].arms["with_pca"]
    assert result.to_dict()["positive"] == positive
    assert arm.scores["recall"] == pytest.approx(arm.per_class.loc[positive, "recall"], abs=0.02)


@pytest.mark.parametrize("tune", [True, False])
@pytest.mark.parametrize("metric", ["recall", "precision"])
def test_a_metric_is_not_won_by_ignoring_a_class(metric, tune):
    features, y = loans(600, share=0.25)
    options = {"metric": metric, "positive": "good", "tune": tune}
    noise = study(np.random.default_rng(1).normal(size=features.shape), y, **options)
    assert not noise.comparison.worth_shipping
    assert noise.to_frame()["verdict"].item() != "helps"
    real = study(features, y, **options)
    assert real.comparison.worth_shipping
    assert (eigenflow.predict(real, features)["prediction"] == "bad").mean() > 0.05


@pytest.mark.parametrize("model", ["linear", "tree", "svm"])
@pytest.mark.parametrize("unit", [1e-9, 1e20])
def test_a_targets_unit_changes_no_score(model, unit):
    features, y = signal(classes=None)
    plain, scaled = (study(features, y * u, model, components=2, folds=2) for u in (1, unit))
    score = plain.to_frame()["without_pca"].item()
    assert scaled.to_frame()["without_pca"].item() == pytest.approx(score, abs=0.03)
    assert scaled.pipeline().score(features, y * unit) > score - 0.1


def test_two_folds_can_show_that_a_model_is_of_use():
    def useful(y, seed):
        return study(X, y, folds=2, components=2, seed=seed, tune=False).comparison.worth_shipping

    assert all(useful(Y, seed) for seed in range(8))
    assert sum(useful(np.random.default_rng(seed).permutation(Y), 0) for seed in range(20)) <= 2


def test_a_fit_that_stops_short_is_a_finding():
    result = study(X, Y, hyperparameters={"linear": {"max_iter": 1}}, components=2)
    (finding,) = [f for f in result.findings if f.code == "not-converged"]
    assert finding.attention
    assert "in 10 of 10 fits" in finding.message
    assert "not-converged" not in codes(study(X, Y))
