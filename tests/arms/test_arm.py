"""An arm's pipeline defines it. Whatever the folds share or speed up is held to that."""

import numpy as np
import pytest
from evaluation.studies import SIZES, examined, make_table, mixed, signal
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.random_projection import GaussianRandomProjection

from eigenflow.arms.arm import Arm
from eigenflow.arms.columns import raw_features
from eigenflow.arms.quiet import quiet
from eigenflow.arms.reducers import REDUCERS, Reducer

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
        kind = result.plan.arms[key]
        preprocessing = model.preprocessing.unscaled if kind.unscaled else model.preprocessing
        arm, expected = Arm(preprocessing, kind.reducer, 3, model.estimator), []
        for train, test in cv:
            pipeline = defined(arm, X.iloc[train], Y[train])
            expected.append(pipeline.score(X.iloc[test], Y[test]))
        scored = result.comparison.models[name].arms[key].folds["r2"]
        np.testing.assert_allclose(scored, expected, atol=1e-6, err_msg=key)
        if not kind.is_control:
            shipped = result.pipelines.get(name, key).predict(X)
            np.testing.assert_allclose(shipped, defined(arm, X, Y).predict(X), atol=1e-6)


def defined(arm, X, y):
    return arm.pipeline(arm.preprocessing.pipeline().fit_transform(X), False).fit(X, y)


@settings(max_examples=3, phases=[Phase.generate])
@given(SETTINGS)
def test_what_is_scored_and_what_ships_is_the_arms_pipeline(options):
    names = ["without_pca", "no_scaling", "elimination", *(f"with_{name}" for name in REDUCERS)]
    assert_scored_as_defined(studied(**options, reducers=list(REDUCERS)), names)


@pytest.mark.parametrize("components", [3, "3,40"])
def test_a_reducer_takes_one_entry(monkeypatch, components):
    def project(k, inputs):
        return GaussianRandomProjection(k, random_state=0)

    monkeypatch.setitem(REDUCERS, "new", Reducer("new", "a new one", project, nested=False))
    result = studied(models="linear", components=components, reducers="new")
    assert_scored_as_defined(result, ["with_new"])
