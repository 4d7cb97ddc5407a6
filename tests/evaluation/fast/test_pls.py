import numpy as np
import pandas as pd
import pytest
from evaluation.studies import signal
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eigenflow
from eigenflow.arms.pls import responses
from eigenflow.evaluation.fast.pls import rotations
from eigenflow.pca.decompose import decompose


def assert_as_scikit_learn(X, Y, k, tolerance):
    centred = X - X.mean(axis=0)
    ours = centred @ rotations(decompose(X), centred.T @ (Y - Y.mean(axis=0)), k).T
    theirs = PLSRegression(k, scale=False, tol=1e-22, max_iter=20_000).fit(X, Y).transform(X)
    np.testing.assert_allclose(
        ours / theirs.std(axis=0), theirs / theirs.std(axis=0), atol=tolerance
    )


@settings(max_examples=15)
@given(st.integers(20, 60), st.integers(6, 80), st.sampled_from([None, 2, 4]), st.integers(0, 99))
def test_one_fit_gives_each_of_scikit_learns_components(rows, columns, classes, seed):
    X, y = signal(rows, columns, classes, seed)
    assert_as_scikit_learn(X.to_numpy() + 100, responses(y, bool(classes)), 5, 1e-5)


@pytest.fixture(params=[("meats", "fat", "x_"), ("gasoline", "octane", "")])
def spectra(request, data):
    name, target, start = request.param
    frame = pd.read_csv(data / f"{name}.csv")
    return frame.drop(columns=target).filter(regex=rf"^{start}.*\d"), frame[target]


def test_real_spectra_have_scikit_learns_components(spectra):
    X, y = spectra
    assert_as_scikit_learn(X.to_numpy(), y.to_numpy()[:, None], 25, 1e-4)


def test_without_a_penalty_the_arm_is_pls_regression(spectra):
    (X, y), cv = spectra, KFold(3, shuffle=True, random_state=0)
    free = {"hyperparameters": {"linear": {"alpha": 1e-12}}, "components": "4,12"}
    result = eigenflow.compare(X, y, models="linear", reducers="pls", cv=cv, **free)
    for k, score in result.comparison.models["linear"].reductions["with_pls"].curve.items():
        theirs = make_pipeline(StandardScaler(), PLSRegression(k, scale=False))
        assert score == pytest.approx(cross_val_score(theirs, X, y, cv=cv).mean(), abs=1e-6)


def test_a_target_that_is_explained_leaves_components_of_zero():
    X = np.vstack([np.eye(4), -np.eye(4)])
    R = rotations(decompose(X), X.T @ X[:, :1], 3)
    np.testing.assert_allclose(R, [[1, 0, 0, 0], [0] * 4, [0] * 4], atol=1e-12)
