import numpy as np
from evaluation.awkward import KINDS, SEEDS, problem
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from eigenflow.arms.quiet import quiet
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
