import numpy as np
from evaluation.studies import codes, make_table, signal, study

X, Y = signal(classes=None)


def findings(features, y, **settings):
    return codes(study(make_table(features, y, models="linear", repeats=1, **settings))[1])


def test_an_ordinary_study_has_none():
    assert not findings(X, Y)


def test_a_near_perfect_score():
    assert findings(X.assign(leak=Y * 2), Y) == {"near-perfect-score"}


def test_a_best_k_at_the_edge():
    assert "best-k-at-edge" in findings(X, Y, components="1-3")


def test_a_k_above_the_rank():
    assert findings(X.assign(copy=X["x0"]), Y, components=6) == {"components-above-rank"}


def test_folds_on_which_the_metric_is_undefined():
    assert "undefined-folds" in findings(X, np.arange(120) < 3, metric="roc_auc")


def test_r2_on_a_few_rows():
    assert "few-test-rows" in findings(X[:20], X.iloc[:20].prod(axis=1).to_numpy())
