import numpy as np
import pytest
from evaluation.awkward import KINDS, SEEDS, problem
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from eigenflow.arms.quiet import quiet
from eigenflow.evaluation.fast import logistic_gradients
from eigenflow.evaluation.fast.logistic import coefficients, logistic


def test_a_hessian_from_some_of_the_rows_leads_to_the_same_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 4))
    y = (X @ rng.normal(size=(4, 3)) + rng.gumbel(size=(9000, 3))).argmax(axis=1)
    # A class and a column that thinning is sure to miss.
    y[1], X[:, 3] = 3, np.isin(np.arange(9000), [3, 5, 7]) * 50
    twin = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    *_, W = coefficients(X, y, [1, 4], 1.0)
    np.testing.assert_allclose(W[1:].T, twin.coef_, atol=0.01)


@given(KINDS, SEEDS, st.sampled_from([2, 3, 5]), st.sampled_from([0.05, 1, 20]), st.booleans())
def test_it_reaches_scikit_learns_optimum(kind, seed, classes, C, weighted):
    X, y, _, widths = problem(kind, classes, seed)
    w = np.random.default_rng(seed).uniform(0.2, 3, len(y)) if weighted else None
    twin = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, max_iter=1000)
    ours = zip(
        widths, coefficients(X, y, widths, C, w), logistic([twin], X, y, X, widths, w), strict=True
    )
    for width, W, logits in ours:
        with quiet():
            twin.fit(X[:, :width], y, sample_weight=w)
        np.testing.assert_allclose(W[1:].T, twin.coef_, atol=0.01)
        expected = twin.predict_proba(X[:, :width])
        np.testing.assert_allclose(softmax(logits.T, axis=1), expected, atol=0.002)


def tall(classes):
    """Columns of every scale and offset; one is constant, and one repeats another."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 8)) @ rng.normal(size=(8, 100)) + rng.normal(size=(1200, 100))
    y = (X[:, :classes] + 3 * rng.gumbel(size=(1200, classes))).argmax(axis=1)
    X[:, 5], X[:, 6] = 0, X[:, 7]
    return X * 10 ** rng.uniform(-2, 2, 100) + rng.normal(0, 50, 100), y


@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (2, True), (4, True)])
def test_on_many_rows_all_penalties_reach_their_optimum_together(classes, weighted):
    (X, y), widths = tall(classes), [3, 100]
    w = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else None
    given = {
        "solver": "newton-cholesky",
        "tol": 1e-10,
        "class_weight": "balanced" if weighted else None,
    }
    twins = [LogisticRegression(C=C, **given) for C in (0.001, 100)]
    ours = logistic(twins, X, y, X, widths, w)
    for twin, width in [(twin, width) for twin in twins for width in widths]:
        with quiet():
            expected = twin.fit(X[:, :width], y, sample_weight=w).predict_proba(X[:, :width])
        np.testing.assert_allclose(softmax(next(ours).T, axis=1), expected, atol=0.004)


def test_newton_finishes_where_gradients_stop_short(monkeypatch):
    monkeypatch.setattr(logistic_gradients, "MAX_STEPS", 2)
    X, y = tall(2)
    twin = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    *_, logits = logistic([twin], X, y, X, [1, 100])
    np.testing.assert_allclose(softmax(logits.T, axis=1), twin.predict_proba(X), atol=0.004)
