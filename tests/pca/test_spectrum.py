import numpy as np
from numpy.testing import assert_allclose

from eigenflow.pca.decompose import decompose


def test_the_reconstruction_error_is_that_of_rebuilt_rows(factors):
    X = factors(30, 5)
    spectrum = decompose(X)
    errors = [np.mean((spectrum.reconstruct(spectrum.project(X, k)) - X) ** 2) for k in range(1, 6)]
    assert_allclose(spectrum.reconstruction_error, errors, atol=1e-14)


def test_the_covariance_is_rebuilt_whole_or_in_part(factors):
    X = np.c_[factors(6, 10), np.ones(6)]
    spectrum = decompose(X)
    assert_allclose(spectrum.covariance(), np.cov(X.T), atol=1e-12)
    assert_allclose(spectrum.covariance(np.array([4, 1])), np.cov(X[:, [4, 1]].T))
    assert_allclose(spectrum.column_variances, X.var(axis=0, ddof=1))
    assert spectrum.varying.tolist() == [True] * 10 + [False]
