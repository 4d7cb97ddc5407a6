import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.stats import betabinom

from eigenflow.pca.calibration import chance_angle, chance_share, fair_distances, principal_angles
from eigenflow.pca.decompose import decompose
from eigenflow.pca.limits import distances


@pytest.mark.parametrize("sizes", [(2, 2), (1, 4), (5, 3)])
def test_principal_angles_are_scipys(rng, sizes):
    A, B = (np.linalg.qr(rng.standard_normal((9, size)))[0] for size in sizes)
    assert_allclose(principal_angles(A.T, B.T), np.degrees(subspace_angles(A, B))[::-1])


def test_a_tiny_angle_keeps_its_digits():
    assert_allclose(principal_angles(np.array([[1, 0]]), np.array([[1, 1e-10]])), np.degrees(1e-10))


@pytest.mark.parametrize("n", [1, 30, 5000])
def test_the_chance_share_is_a_beta_binomial_quantile(n):
    assert chance_share(0.05, 200, n) == betabinom(n, 10, 191).ppf(0.995) / n


def test_tied_eigenvalues_allow_any_angle(factors, rng):
    X = factors(500, 10)
    clear, tied = (decompose(X, k=k) for k in (3, 6))
    assert chance_angle(clear, X, clear.components, rng) < 15
    assert chance_angle(tied, X, tied.components, rng) == 90


def test_fair_distances_undo_the_optimism_of_a_wide_table(factors, rng):
    X = factors(40, 300)
    spectrum = decompose(X, scale=True, k=10)
    own, fresh = (np.median(distances(spectrum, rows, 10)[1]) for rows in (X, factors(400, 300)))
    assert own < 0.7 * fresh
    assert fresh < np.median(fair_distances(spectrum, X, rng)[1]) < 1.2 * fresh
