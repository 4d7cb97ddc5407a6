import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from eigenflow import PCA
from eigenflow.errors import InputError


@parametrize_with_checks([PCA(), PCA(1, scale=True)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(200, 8), (8, 200), (600, 400), (400, 600)])
def test_it_matches_a_scaler_and_scikit_learns_pca(factors, shape):
    X, new = factors(*shape), factors(5, shape[1])
    ours = PCA(3, scale=True).fit(X)
    peer = make_pipeline(StandardScaler(), decomposition.PCA(3, svd_solver="full")).fit(X)
    for name in ["explained_variance_", "explained_variance_ratio_", "singular_values_"]:
        assert_allclose(getattr(ours, name), getattr(peer[1], name))
    assert_allclose(ours.scale_, peer[0].scale_)
    scores = ours.transform(new)
    assert_allclose(scores, peer.transform(new), atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), peer.inverse_transform(scores), atol=1e-9)


def test_frames_keep_their_names_and_index(factors):
    frame = pd.DataFrame(factors(20, 3), columns=list("abc"), index=range(100, 120))
    pca = PCA(2).set_output(transform="pandas")
    scores = pca.fit_transform(frame)
    assert scores.columns.tolist() == ["pca0", "pca1"]
    assert scores.index.equals(frame.index)
    with pytest.raises(ValueError, match="same order"):
        pca.transform(frame[list("cba")])


def test_a_share_of_variance_keeps_the_fewest_that_reach_it(factors):
    shares = PCA(variance=0.9).fit(factors(100, 12)).explained_variance_ratio_
    assert shares[:-1].sum() < 0.9 <= shares.sum()


def test_components_stop_at_the_rank(factors):
    assert PCA(4).fit(np.tile(factors(20, 2), 2)).n_components_ == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 2, "variance": 0.9}, "not both"),
        ({"n_components": 0.95}, "variance=0.95"),
        ({"n_components": 5}, "between 1 and 4"),
        ({"variance": 85}, "such as 0.95, but got 85"),
        ({"scale": "no"}, "True or False"),
    ],
)
def test_bad_parameters_are_explained(factors, options, message):
    with pytest.raises(InputError, match=message):
        PCA(**options).fit(factors(20, 4))


def test_scores_of_another_width_are_refused(factors):
    with pytest.raises(InputError, match="on 1 components, but this PCA keeps 2"):
        PCA(2).fit(factors(20, 4)).inverse_transform(np.ones((3, 1)))
