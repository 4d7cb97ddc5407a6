import numpy as np
import pytest
from evaluation.studies import codes, examined, make_table, planned, signal

from eigenflow.errors import InputError

X, Y = signal()
NUMBERS = signal(classes=None)[1]


def test_the_decided_settings_give_the_same_study():
    first = examined(make_table(X, NUMBERS * 500, metric="rmse", sample_rows=100, models="linear"))
    again = examined(make_table(X, NUMBERS * 500, **first.settings()))
    assert (again.settings(), again.plan.searches) == (first.settings(), first.plan.searches)
    assert again.to_frame().equals(first.to_frame())
    assert codes(first.plan) == {"sampled-rows", "scaled-margin"}
    assert first.config.margin is None
    assert first.plan.margin == pytest.approx(5 * NUMBERS.std(), rel=0.1)


@pytest.mark.parametrize(
    ("y", "metric"),
    [(Y, "accuracy"), (np.arange(120) < 20, "balanced_accuracy"), (NUMBERS, "r2")],
)
def test_the_metric_suits_the_target(y, metric):
    assert planned(make_table(X, y)).metric.name == metric


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (make_table(X, Y, components=6), "components is 6, but a table of 5 columns"),
        (make_table(X, Y, metric="r2"), "r2 is not for classification. Choose from accuracy"),
        (make_table(X, Y, metric="log_loss", models="svm"), "svm gives no probabilities"),
        (make_table(X, Y, hyperparameters={"knn": {"k": 3}}), "KNeighborsClassifier has no 'k'"),
        (make_table(X[:7], Y[:7]), "5 folds need more than this table's 7 rows"),
        (make_table(np.arange(120) % 3, Y), "of which 3 are distinct"),
        (make_table(X, Y, groups=np.arange(120) % 4), "4 groups in 'subject'"),
        (make_table(X, Y, times=np.arange(120) % 5), "5 distinct times in 'day'"),
        (make_table(X, Y, times=np.arange(120) % 6), "Choosing k and hyperparameters"),
        (make_table(X, np.arange(120) < 1, metric="roc_auc"), "ROC AUC is undefined"),
    ],
)
def test_what_cannot_work_is_refused_up_front(table, message):
    with pytest.raises(InputError, match=message):
        planned(table)


@pytest.mark.parametrize("rule", [{"groups": np.arange(120) % 5}, {"times": np.arange(120)}])
def test_folds_that_cannot_differ_are_not_repeated(rule):
    plan = planned(make_table(X, Y, repeats=3, **rule))
    assert (len(plan.folds.splits), codes(plan)) == (5, {"single-repeat"})


def test_a_range_is_cut_to_the_columns():
    plan = planned(make_table(X, Y, components="3-30", models="linear"))
    assert plan.searches["linear", "with_pca"].grid == (3, 4, 5)
    assert codes(plan.components) == {"components-capped"}


@pytest.mark.parametrize(
    ("settings", "k"), [({}, 3), ({"variance": 0.5}, 1), ({"components": 2}, 2)]
)
def test_pca_alone_has_no_folds_but_a_k(settings, k):
    rows = np.random.default_rng(0).normal(size=(500, 4)) * [5, 3, 2, 0.1]
    result = examined(make_table(rows, scaler="none", **settings))
    assert (result.plan, result.components) == (None, k)


def test_a_margin_that_is_given_is_never_scaled():
    assert planned(make_table(X, 500 * NUMBERS, metric="rmse", margin=0.01)).margin == 0.01
