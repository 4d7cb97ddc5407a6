import warnings
from dataclasses import replace

import numpy as np
import pytest
from evaluation.studies import SIZES, make_table, mixed, planned, signal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from eigenflow.arms import families as models
from eigenflow.evaluation import fold as folding
from eigenflow.evaluation.scoring import score_fold

LIGHT = {"forest": {"n_estimators": 4}, "boosting": {"max_iter": 4, "min_samples_leaf": 5}}
GRIDS = {"forest": {"max_depth": [2, None]}, "boosting": {"learning_rate": [0.1, 0.5]}}


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 3) for name in models.MODELS]
    + [(name, None) for name in models.models_for("regression")],
)
def test_a_fold_is_scikit_learns_nested_search(name, classes):
    X, y = signal(100, 4, classes)
    table = make_table(
        X, y, models=name, components="1-3", hyperparameters=LIGHT, grids=GRIDS, margin=0
    )
    plan = planned(table)
    ours, outer = score_fold(table, plan, 0).models[name], plan.folds.splits[0]

    model, inner = plan.models[name], [(split.train, split.test) for split in plan.folds.inner(0)]
    grid = [{f"model__{key}": [value] for key, value in c.items()} for c in model.candidates]
    for arm, reducer in (("without_pca", []), ("with_pca", [("pca", PCA())])):
        pipeline = Pipeline([("scale", StandardScaler()), *reducer, ("model", model.estimator)])
        counts = [{"pca__n_components": [k]} for k in (1, 2, 3)] if reducer else [{}]
        candidates = [k | params for k in counts for params in grid]
        search = GridSearchCV(pipeline, candidates, cv=inner, refit=False).fit(X, y)
        np.testing.assert_allclose(
            ours.arms[arm].inner.ravel(), search.cv_results_["mean_test_score"], atol=1e-9
        )
        twin = pipeline.set_params(**search.best_params_).fit(X.iloc[outer.train], y[outer.train])
        score = twin.score(X.iloc[outer.test], y[outer.test])
        assert ours.arms[arm].scores[plan.metric.name] == pytest.approx(score)


def test_the_controls_are_what_they_say():
    X, y = signal(300, 6)
    table = make_table(
        X, y, models="knn", components=2, controls=True, metric="roc_auc", tune=False
    )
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
    settings |= {"metric": "balanced_accuracy"}
    frame, y = mixed(), signal(90)[1]
    plan = planned(make_table(frame, y, **settings))
    held_out = plan.folds.splits[0].test
    spoiled, flipped = frame.copy(), y.copy()
    spoiled.loc[held_out, ["gappy", "offset", "city", "size"]] = [1e9, np.nan, "Atlantis", "L"]
    flipped[held_out] = 1 - y[held_out]

    def learned(table):
        seen, fit = [], folding.fit_predict

        def spy(model, estimator, sides, threshold):
            seen.append((sides.train.tolist(), sides.y.tolist(), repr(estimator), threshold))
            return fit(model, estimator, sides, threshold)

        with monkeypatch.context() as patch:
            patch.setattr(folding, "fit_predict", spy)
            scored = score_fold(table, plan, 0).models.values()
        return seen, [model.arms["with_pca"].inner.tolist() for model in scored]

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
    table = make_table(*signal(), components=2, controls=True, models="linear")
    plan = planned(table)
    table = replace(table, features=table.features * 0)
    fold = score_fold(table, plan, 0)
    assert fold.models["linear"].arms["with_pca"].scores["accuracy"] == fold.baselines[0]
