"""Every fitted attribute is compared, so one that a new scikit-learn adds is noticed."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from eigenflow.pca.decompose import from_moments
from eigenflow.pca.moments import Moments
from eigenflow.streaming import fitted

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) + 50, np.full(200, 0.1)])


def assert_same_fit(ours, expected):
    assert vars(ours).keys() == vars(expected).keys()
    for name, value in vars(expected).items():
        close = isinstance(value, float | np.ndarray)
        wanted = pytest.approx(value, abs=1e-9, nan_ok=True) if close else value
        assert getattr(ours, name) == wanted, name


def test_an_imputer():
    imputer = SimpleImputer().fit(X[:2])
    fitted.set_fills(imputer, X.mean(axis=0))
    assert_same_fit(imputer, SimpleImputer().fit(X))


def test_a_scaler():
    scaler = StandardScaler().fit(X[:2])
    fitted.set_moments(scaler, Moments.of(X))
    assert_same_fit(scaler, StandardScaler().fit(X))


@pytest.mark.parametrize("first", [[], [("centre", StandardScaler(with_std=False))]])
def test_a_pca(first):
    blank = Pipeline([*first, ("pca", PCA(3, svd_solver="full"))])
    spectrum = from_moments(moments := Moments.of(X))
    shaped = clone(blank).fit(fitted.placeholder_rows(spectrum, 3))
    ours, expected = fitted.with_spectrum(shaped, spectrum, moments, 3), clone(blank).fit(X)
    for name in blank.named_steps:
        assert_same_fit(ours[name], expected[name])
