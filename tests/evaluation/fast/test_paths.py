from itertools import product

import numpy as np
import pytest
from evaluation.awkward import KINDS, SEEDS, problem
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from eigenflow.evaluation.fast import paths as fast_paths

OTHER = {
    Ridge: {"alpha": 7},
    GaussianNB: {"var_smoothing": 0.1},
    KNeighborsClassifier: {"n_neighbors": 2},
    KNeighborsRegressor: {"n_neighbors": 2},
}


def assert_twins(sweep, model, X, y, T, widths, weighted=False):
    w = np.random.default_rng(0).exponential(size=len(y)) if weighted else None
    models = [model, clone(model).set_params(**OTHER[type(model)])]
    outputs = sweep(models, X, y, T, widths, w)
    for (model, width), output in zip(product(models, widths), outputs, strict=True):
        model.fit(X[:, :width], y, *([w] if weighted else []))
        if output.ndim == 1:
            np.testing.assert_allclose(output, model.predict(T[:, :width]), atol=1e-6)
        else:
            expected = model.predict_proba(T[:, :width])
            np.testing.assert_allclose(softmax(output.T, axis=1), expected, atol=1e-6)


@given(KINDS, SEEDS, st.sampled_from([0.01, 1, 50]), st.booleans())
def test_ridge(kind, seed, alpha, weighted):
    assert_twins(fast_paths.ridge, Ridge(alpha, solver="svd"), *problem(kind, 0, seed), weighted)


@given(KINDS, SEEDS, st.integers(2, 4), st.booleans())
def test_naive_bayes(kind, seed, classes, weighted):
    X, y, T, widths = problem(kind, classes, seed)
    by_variance = np.argsort(-X.var(axis=0))
    assert_twins(
        fast_paths.naive_bayes,
        GaussianNB(),
        X[:, by_variance],
        y,
        T[:, by_variance],
        widths,
        weighted,
    )


@given(KINDS, SEEDS, st.sampled_from([0, 2, 4]), st.integers(1, 7))
def test_neighbours(kind, seed, classes, count):
    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(count, algorithm="kd_tree")
    assert_twins(fast_paths.neighbours, model, *problem(kind, classes, seed))


def test_neighbours_across_blocks_and_on_large_offsets(monkeypatch):
    monkeypatch.setattr(fast_paths, "CACHED_DISTANCES", 1)
    X, y, T, widths = problem("plain", 3, 0)
    model = KNeighborsClassifier(algorithm="kd_tree")
    assert_twins(fast_paths.neighbours, model, X + 1e8, y, T + 1e8, widths)


def test_more_neighbours_than_rows_is_an_error():
    with pytest.raises(ValueError, match="n_neighbors is 20, but a fold trains on 14 rows"):
        next(fast_paths.neighbours([KNeighborsClassifier(20)], *problem("wide", 2, 0)))
