"""Studies with the user's own parts, each held to the same pipeline written by hand."""

import inspect
import pydoc
import threading

import numpy as np
import pandas as pd
import pytest
from evaluation.studies import codes, signal
from lightgbm import LGBMClassifier
from own_parts import NearestMean, Winsorizer, cost, income_kept
from shipped import customers
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    LeaveOneOut,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier

import eigenflow
from eigenflow.config import Config
from eigenflow.config.options import Options
from eigenflow.errors import InputError

X, CODES = signal(150, 6, classes=3)
LABELS = np.array(["cat", "dog", "eel"], object)[CODES]
NUMBERS = signal(150, 6, classes=None)[1] * 40
CV = KFold(3, shuffle=True, random_state=0)
CUSTOMERS = customers(150)
FEATURES, PLAN = CUSTOMERS[["income", "spend", "visits", "city"]], CUSTOMERS["plan"]


def study(X, y, model="linear", **options):
    options = {"components": 3, "tune": False, "cv": CV, "workers": 1} | options
    return eigenflow.compare(X, y, models={"mine": model}, **options)


def assert_as_by_hand(result, X, y, front, model, scoring, **options):
    for arm, reducer in (("without_pca", []), ("with_pca", [PCA(3)])):
        twin = make_pipeline(*front, StandardScaler(), *reducer, model)
        expected = cross_val_score(twin, X, y, scoring=scoring, **{"cv": CV} | options)
        scored = result.comparison.models["mine"].arms[arm].folds[result.comparison.metric.name]
        np.testing.assert_allclose(scored, expected, rtol=1e-6)
        method = "predict_proba" if hasattr(twin, "predict_proba") else "predict"
        ours, theirs = (getattr(p, method)(X) for p in (result.pipeline(arm=arm), twin.fit(X, y)))
        assert ours.ravel().tolist() == pytest.approx(theirs.ravel().tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "steps", "metric"),
    [
        (LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1), [PowerTransformer()], "f1_macro"),
        (LogisticRegression(), [Winsorizer(), PolynomialFeatures()], "neg_log_loss"),
        (NearestMean(), [], "accuracy"),
        (make_pipeline(PolynomialFeatures(), LogisticRegression()), [], "roc_auc_ovr"),
    ],
)
def test_the_users_estimator_step_and_splitter(model, steps, metric):
    result = study(X, LABELS, model, steps=steps, metric=metric)
    assert_as_by_hand(result, X, LABELS, steps, model, metric)


def test_a_classifier_that_takes_only_codes_answers_in_the_users_labels():
    model = XGBClassifier(n_estimators=5, n_jobs=1)
    by_label, by_code = (study(X, y, model, metric="log_loss") for y in (LABELS, CODES))
    assert by_label.to_frame().equals(by_code.to_frame())
    named, coded = (eigenflow.predict(result, X) for result in (by_label, by_code))
    assert named["prediction"].tolist() == np.unique(LABELS)[coded["prediction"]].tolist()
    np.testing.assert_allclose(named["probability_dog"], coded["probability_1"])


def test_a_model_that_does_not_name_its_likeliest_class_is_scored_by_what_it_names():
    model, y = FixedThresholdClassifier(LogisticRegression(), threshold=0.9), CODES == 0
    assert_as_by_hand(study(X, y, model, metric="accuracy"), X, y, [], model, "accuracy")


def test_a_pipeline_that_encodes_its_own_columns_gets_pca_before_its_last_step():
    encode = make_column_transformer(
        (SimpleImputer(), ["income", "spend"]), (OneHotEncoder(handle_unknown="ignore"), ["city"])
    )
    frame = FEATURES.assign(city=FEATURES["city"].fillna("none"))
    result = study(frame, PLAN, make_pipeline(encode, LogisticRegression()), metric="roc_auc")
    assert_as_by_hand(result, frame, PLAN, [encode], LogisticRegression(), "roc_auc")


def test_the_users_imputer_sees_the_missing_values():
    frame = FEATURES.drop(columns="city")
    result = study(frame, PLAN, LogisticRegression(), steps=KNNImputer(), metric="roc_auc")
    assert_as_by_hand(result, frame, PLAN, [KNNImputer()], LogisticRegression(), "roc_auc")


def test_a_supervised_encoder_learns_nothing_from_held_out_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.integers(150, size=400), "x": rng.normal(size=400)})
    options = {"steps": TargetEncoder(), "categorical": "shop", "components": 1}
    result = study(frame, rng.integers(2, size=400), **options)
    assert result.design.names == ("x", "shop")
    assert result.to_frame()["without_pca"].item() < 0.56


@pytest.mark.parametrize("metric", [make_scorer(cost, greater_is_better=False), income_kept])
def test_a_scorer_sees_the_users_labels_and_raw_columns(metric):
    frame = FEATURES.drop(columns="city")
    result = study(frame, PLAN, LogisticRegression(), metric=metric)
    assert result.to_dict()["metric"] in ("neg_cost", "income_kept")
    assert_as_by_hand(result, frame, PLAN, [SimpleImputer()], LogisticRegression(), metric)


@pytest.mark.parametrize(
    ("y", "ours", "theirs"),
    [(NUMBERS, "mae", "neg_mean_absolute_error"), (LABELS, "f1", "f1_macro")],
)
def test_a_scorer_chooses_k_as_our_metric_does(y, ours, theirs):
    first, second = (study(X, y, metric=metric, components="auto") for metric in (ours, theirs))
    curves = (result.comparison.models["mine"].curve.abs().tolist() for result in (first, second))
    assert next(curves) == pytest.approx(next(curves))
    assert second.comparison.margin == pytest.approx(first.comparison.margin, rel=0.3)


def test_weights_count_in_fitting_and_in_scoring():
    weights = np.random.default_rng(0).exponential(size=150)
    result = study(X, NUMBERS, weights=weights)
    with config_context(enable_metadata_routing=True):
        twin = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            PCA(3),
            Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True),
        )
        expected = cross_val_score(twin, X, NUMBERS, cv=CV, params={"sample_weight": weights})
        predicted = twin.fit(X, NUMBERS, sample_weight=weights).predict(X)
    model = result.comparison.models["mine"]
    np.testing.assert_allclose(model.arms["with_pca"].folds["r2"], expected)
    assert model.curve[3] == pytest.approx(expected.mean())
    np.testing.assert_allclose(result.pipeline(arm="with_pca").predict(X), predicted)


def test_groups_reach_the_splitter():
    groups = np.arange(150) // 5
    result = study(X, NUMBERS, group=groups, cv=GroupKFold(3))
    assert_as_by_hand(result, X, NUMBERS, [], Ridge(), "r2", cv=GroupKFold(3), groups=groups)
    assert "splitter-leaks" not in codes(result)


def test_leave_one_out():
    rows, y = X[:25], NUMBERS[:25]
    result = study(rows, y, cv="loo", metric="neg_mean_squared_error")
    assert_as_by_hand(result, rows, y, [], Ridge(), "neg_mean_squared_error", cv=LeaveOneOut())
    assert study(rows, y, cv=LeaveOneOut()).to_dict()["metric"] == "mae"
    for metric in ("r2", "rmse", "neg_root_mean_squared_error"):
        with pytest.raises(InputError, match=r"no mean over single rows. Set metric to mae"):
            study(rows, y, cv="loo", metric=metric)


def test_arrays_and_pandas_objects_give_one_study():
    with_constant = np.column_stack([X, np.ones(150)])
    index = np.random.default_rng(0).permutation(150)
    frame, series = X.set_axis(index), pd.Series(LABELS, index, name="x0")
    arrays, lists, labelled = (
        study(*given)
        for given in [(with_constant, LABELS), (X.values.tolist(), [*LABELS]), (frame, series)]
    )
    assert arrays.to_frame().equals(labelled.to_frame())
    assert lists.to_frame().equals(labelled.to_frame())
    expected = labelled.pipeline().predict(frame[:4]).tolist()
    assert eigenflow.predict(arrays, with_constant[:4])["prediction"].tolist() == expected
    assert arrays.pipeline().predict(with_constant[:4]).tolist() == expected
    assert eigenflow.transform(labelled, frame[:4]).index.tolist() == index[:4].tolist()
    assert list(frame) == list(X)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ((X, CODES[:9]), {}, r"y has shape \(9,\), but needs one value for each of the 150"),
        ((X, pd.Series(CODES)[::-1]), {}, "y has the rows of X in another order"),
        ((CODES, CODES), {}, r"rows by columns.*not a ndarray of shape \(150,\)"),
        ((X, CODES), {"target": "x0"}, "y or target"),
        (("sklearn:iris", CODES), {}, "name it with target"),
        ((X, LABELS), {"metric": "f1_makro"}, "Did you mean 'f1_macro'"),
        ((X, LABELS), {"metric": cost}, "make_scorer makes one"),
        ((X, LABELS), {"metric": "neg_mean_squared_error"}, "cannot score a constant"),
        ((X, LABELS), {"steps": "snf"}, "Did you mean 'snv'"),
        ((X, LABELS), {"steps": FunctionTransformer(np.log)}, "missing or infinite"),
        ((X, LABELS), {"steps": Ridge()}, "cannot clone, fit and transform"),
    ],
)
def test_mistakes_are_named(given, options, message):
    with pytest.raises(InputError, match=message):
        eigenflow.compare(*given, **options)


class Locked(Winsorizer):
    def __init__(self, share=0.1, lock=None):
        self.share, self.lock = share, lock


@pytest.mark.parametrize("step", [FunctionTransformer(lambda X: X), Locked(lock=threading.Lock())])
def test_what_cannot_be_stored_is_refused_with_the_way_round(step):
    with pytest.raises(InputError, match=r"cannot be stored.*module.*eigenflow\.compare"):
        eigenflow.run(X, LABELS, steps=step)


def test_compare_takes_what_cannot_be_stored_and_fits_only_when_asked():
    result = study(X, LABELS, steps=FunctionTransformer(lambda X: X**3))
    assert not result.pipelines.fitted
    before = eigenflow.predict(result, X)
    assert list(result.pipelines.fitted) == [result.comparison.recommended]
    result.pipeline().fit(X[:40], LABELS[:40])
    assert eigenflow.predict(result, X).equals(before)


def test_a_result_chooses_pipelines_and_prints_what_to_check():
    result = eigenflow.compare(X.assign(leak=NUMBERS * 2 + X["x0"]), NUMBERS, models="linear,knn")
    assert "pca" not in result.pipeline().named_steps
    assert type(result.pipeline("knn", "with_pca")[-1]).__name__ == "KNeighborsRegressor"
    assert type(result.pipeline(arm="with_pca")[-1]) is Ridge
    with pytest.raises(InputError, match="Did you mean 'knn'"):
        result.pipeline("kn")
    assert "Check: linear predicts almost perfectly" in str(result)
    assert list(eigenflow.compare(X, components=2).pipeline().transform(X)) == ["PC1", "PC2"]


def test_help_and_editors_know_every_option():
    fields = {f.alias or key: f for key, f in Config.model_fields.items() if key != "version"}
    assert set(Options.__annotations__) == set(fields)
    assert set(inspect.signature(eigenflow.compare).parameters) == {"source", "y", *fields}
    text = pydoc.render_doc(eigenflow.compare)
    assert all(field.description in text for field in fields.values())
