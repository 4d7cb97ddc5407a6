"""An arm's pipeline defines it. Whatever the folds share or speed up is held to that."""

import numpy as np
import pytest
from evaluation.studies import SIZES, examined, make_table, mixed, signal
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.random_projection import GaussianRandomProjection

from eigenflow.arms import arm as arms
from eigenflow.arms.arm import ARMS, Arm, ArmKind
from eigenflow.arms.columns import raw_features
from eigenflow.arms.quiet import quiet
from eigenflow.arms.reducers import REDUCERS

SETTINGS = st.fixed_dictionaries(
    {
        "models": st.sampled_from(["linear", "knn", "svm"]),
        "scaler": st.sampled_from(["standard", "minmax", "robust"]),
        "steps": st.sampled_from([[], ["log"], ["quantile"]]),
        "bypass": st.sampled_from([[], ["smoker"]]),
        "drop_first": st.booleans(),
    }
)
FRAME, Y = mixed().drop(columns=["offset", "almost_constant"]), signal(90, classes=None)[1]
FRAME = FRAME.assign(signal=Y + np.sin(np.arange(90)))


def studied(**options):
    options = {"components": 3, "tune": False, "controls": True, "folds": 2, "repeats": 1} | options
    return examined(make_table(FRAME, Y, ordinal=SIZES, **options))


@quiet()
def assert_scored_as_defined(result, names):
    ((name, model),), X = result.plan.models.items(), raw_features(result.table)
    cv = [(split.train, split.test) for split in result.plan.folds.splits]
    for key in names:
        kind = ARMS[key]
        preprocessing = model.preprocessing.unscaled if kind.unscaled else model.preprocessing
        pipeline = Arm(preprocessing, kind.reducer, 3, model.estimator).pipeline((45, 9), False)
        scored = result.comparison.models[name].arms[key].folds["r2"]
        np.testing.assert_allclose(scored, cross_val_score(pipeline, X, Y, cv=cv), atol=1e-6)
        if key in arms.PAIR:
            shipped = result.pipelines.get(name, key).predict(X)
            np.testing.assert_allclose(shipped, pipeline.fit(X, Y).predict(X), atol=1e-6)


@settings(max_examples=8)
@given(SETTINGS)
def test_what_is_scored_and_what_ships_is_the_arms_pipeline(options):
    names = ["without_pca", "with_pca", "no_scaling", "elimination"]
    assert_scored_as_defined(studied(**options), names)


@pytest.mark.parametrize("components", [3, "3,40"])
def test_a_reducer_takes_one_entry(monkeypatch, components):
    def project(k, inputs):
        return [("random", GaussianRandomProjection(k, random_state=0))]

    monkeypatch.setitem(REDUCERS, "random", project)
    monkeypatch.setitem(ARMS, "with_pca", ArmKind("at random", "random"))
    assert_scored_as_defined(studied(models="linear", components=components), ["with_pca"])
