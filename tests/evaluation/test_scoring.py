import warnings
from dataclasses import replace

import numpy as np
import pytest
from evaluation.studies import SIZES, make_table, mixed, planned, signal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eigenflow.arms import models
from eigenflow.evaluation import fold as folding
from eigenflow.evaluation.metrics import METRICS
from eigenflow.evaluation.scoring import best_position, score_fold

LIGHT = {"forest": {"n_estimators": 4}, "boosting": {"max_iter": 4, "min_samples_leaf": 5}}


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 3) for name in models.MODELS]
    + [(name, None) for name in models.models_for("regression")],
)
def test_a_fold_is_scikit_learns_nested_search(name, classes):
    X, y = signal(100, 4, classes)
    table = make_table(X, y, models=name, components="1-3", hyperparameters=LIGHT)
    plan = planned(table)
    ours, outer = score_fold(table, plan, 0).models[name], plan.folds.splits[0]

    model = plan.models[name].estimator
    inner = [(split.train, split.test) for split in plan.folds.inner(0)]
    pipeline = make_pipeline(StandardScaler(), PCA(), model)
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 2, 3]}, cv=inner, refit=False)
    search.fit(X, y)
    np.testing.assert_allclose(ours.inner_curve, search.cv_results_["mean_test_score"])
    twins = {
        "with_pca": pipeline.set_params(**search.best_params_),
        "without_pca": make_pipeline(StandardScaler(), model),
    }
    for arm, twin in twins.items():
        score = twin.fit(X.iloc[outer.train], y[outer.train]).score(
            X.iloc[outer.test], y[outer.test]
        )
        assert ours.arms[arm].scores[plan.metric.name] == pytest.approx(score)


def test_the_controls_are_what_they_say():
    X, y = signal(300, 6)
    table = make_table(X, y, models="knn", components=2, controls=True, metric="roc_auc")
    plan = planned(table)
    arms, split = score_fold(table, plan, 0).models["knn"].arms, plan.folds.splits[0]
    steps = {
        "no_scaling": [PCA(2)],
        "rotation": [StandardScaler(), PCA()],
        "elimination": [StandardScaler(), SelectKBest(k=2)],
    }
    for arm, front in steps.items():
        twin = make_pipeline(*front, plan.models["knn"].estimator)
        score = twin.fit(X.iloc[split.train], y[split.train]).score(
            X.iloc[split.test], y[split.test]
        )
        assert arms[arm].scores["accuracy"] == pytest.approx(score)


@pytest.mark.parametrize(
    "settings",
    [{}, {"variance": 0.8, "scaler": "robust"}, {"components": "parallel", "scaler": "minmax"}],
)
def test_held_out_rows_change_nothing_that_is_fitted_or_chosen(monkeypatch, settings):
    settings |= {"models": "linear,tree", "controls": True, "ordinal": SIZES, "bypass": "smoker"}
    frame, y = mixed(), signal(90)[1]
    plan = planned(make_table(frame, y, **settings))
    held_out = plan.folds.splits[0].test
    spoiled, flipped = frame.copy(), y.copy()
    spoiled.loc[held_out, ["gappy", "offset", "city", "size"]] = [1e9, np.nan, "Atlantis", "L"]
    flipped[held_out] = 1 - y[held_out]

    def learned(table):
        seen, fit = [], folding.fit_predict

        def spy(estimator, sides):
            seen.append((sides.train.tolist(), sides.y.tolist()))
            return fit(estimator, sides)

        with monkeypatch.context() as patch:
            patch.setattr(folding, "fit_predict", spy)
            scored = score_fold(table, plan, 0).models.values()
        return seen, [np.asarray(model.inner_curve).tolist() for model in scored]

    seen, curves = learned(make_table(frame, y, **settings))
    assert len(seen) == 10
    assert learned(make_table(spoiled, flipped, **settings)) == (seen, curves)


def test_a_model_that_raises_is_recorded_and_nothing_warns():
    broken = {"knn": {"n_neighbors": 500}, "linear": {"max_iter": 1}}
    table = make_table(*signal(), models="knn,linear", hyperparameters=broken)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fold = score_fold(table, planned(table), 0)
    assert list(fold.models) == ["linear"]
    assert "n_neighbors" in fold.failed["knn"]
    assert not caught


def test_training_rows_that_are_all_alike_still_give_scores():
    table = make_table(*signal(), components=2, controls=True)
    plan = planned(table)
    table = replace(table, features=table.features * 0)
    fold = score_fold(table, plan, 0)
    assert fold.models["linear"].arms["with_pca"].scores["accuracy"] == fold.baseline


def test_the_smallest_k_wins_a_tie():
    assert best_position(np.array([0.1, 0.3, 0.1 + 0.2, np.nan]), METRICS["accuracy"]) == 1
    assert best_position(np.array([3.0, 2.0, 2.0]), METRICS["rmse"]) == 1
    assert best_position(np.full(3, np.nan), METRICS["r2"]) == 2
