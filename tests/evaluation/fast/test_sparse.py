import numpy as np
import pytest
from matrices import counts
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from eigenflow.evaluation.fast import sparse

MODELS = [Ridge(alpha) for alpha in (1e8, 30, 1, 1e-3)]


@pytest.mark.parametrize("columns", [40, 300])
@pytest.mark.parametrize("weights", [None, np.arange(100.0)])
def test_each_penalty_predicts_as_scikit_learn_does(columns, weights):
    X, y = counts(columns=columns)
    found = sparse.ridge(MODELS, X[:100], y[:100], X[100:], [columns], weights)
    for model, predicted in zip(MODELS, found, strict=True):
        model.fit(X[:100].toarray(), y[:100], weights)
        assert_allclose(predicted, model.predict(X[100:]), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_warm_starts_end_where_separate_fits_do(classes):
    X, y = counts()
    y, w = (y + (np.arange(150) % 5 == 0)) % classes, np.linspace(1, 2, 150)
    models = [LogisticRegression(C=C, solver="newton-cg", tol=1e-8) for C in (0.01, 1, 100)]
    for model, logits in zip(models, sparse.logistic(models, X, y, X, [40], w), strict=True):
        assert_allclose(softmax(logits, 0).T, model.fit(X, y, w).predict_proba(X), atol=1e-4)


def test_a_penalty_that_does_not_converge_predicts_the_mean(monkeypatch):
    monkeypatch.setattr(sparse, "LEAST_STEPS", 6)
    monkeypatch.setattr(sparse, "WORK", 0)
    X, y = counts()
    _, strong, _, weak = sparse.ridge(MODELS, X, y, X, [40])
    assert_allclose(strong, Ridge(30).fit(X.toarray(), y).predict(X), atol=1e-4)
    assert_allclose(weak, y.mean())
