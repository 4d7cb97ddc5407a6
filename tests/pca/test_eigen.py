import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenflow.pca.eigen import solve_scatter, solve_wide

P = 400


@pytest.mark.parametrize("rotated", [True, False])
@pytest.mark.parametrize(
    "values",
    [
        0.8 ** np.arange(P),
        np.r_[[9.0] * 4, [1.0] * (P - 4)],
        np.ones(P),
        np.linspace(2, 1, P),
        np.r_[6:0:-1, np.zeros(P - 6)],
        np.r_[2.0, 1.0, np.zeros(P - 2)],
    ],
    ids=["falling", "tied", "all-tied", "flat", "low-rank", "rank-below-k"],
)
def test_a_few_leading_pairs_are_exact(rng, values, rotated):
    basis = np.linalg.qr(rng.standard_normal((P, P)))[0] if rotated else np.eye(P)
    A = basis * values @ basis.T
    found, vectors = (part[:5] for part in solve_scatter(A, k=5))
    assert_allclose(found, values[values > 0][:5], rtol=1e-12)
    assert_allclose(vectors @ A, found[:, None] * vectors, atol=1e-12)
    assert_allclose(vectors @ vectors.T, np.eye(len(found)), atol=1e-12)


def test_a_column_in_huge_units_does_not_drown_the_others(factors):
    Z = factors(300, 5) * [1, 1e9, 1, 0.01, 1]
    assert_allclose(solve_scatter(Z.T @ Z)[0], np.linalg.svdvals(Z) ** 2, rtol=1e-4)


@pytest.mark.parametrize("smallest", [1e-1, 1e-3, 1e-6, 1e-10])
def test_wide_components_are_orthogonal_however_steep_the_spectrum(rng, smallest):
    singular = np.geomspace(1, smallest, 12)
    left, _, right = np.linalg.svd(rng.standard_normal((12, 90)), full_matrices=False)
    values, vectors = solve_wide(left * singular @ right)
    assert_allclose(values, singular**2, rtol=1e-4)
    assert_allclose(vectors @ vectors.T, np.eye(12), atol=1e-9)
