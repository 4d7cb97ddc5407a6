import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from eigenflow.errors import InputError
from eigenflow.pca.decompose import decompose, from_moments
from eigenflow.pca.moments import Moments


@given(st.integers(3, 40), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_any_shape_and_rank_gives_scikit_learns_answer(n, p, rank, scale):
    rng = np.random.default_rng([n, p, rank])
    X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p)) + 5
    ours = decompose(X, scale)
    assert ours.rank == min(n - 1, p, rank)
    theirs = PCA(ours.rank, svd_solver="full").fit(StandardScaler(with_std=scale).fit_transform(X))
    assert_allclose(ours.eigenvalues, theirs.explained_variance_, rtol=1e-6)
    assert_allclose(ours.explained_variance_ratio, theirs.explained_variance_ratio_, rtol=1e-6)
    assert_allclose(abs(ours.components @ theirs.components_.T), np.eye(ours.rank), atol=1e-6)


@pytest.mark.parametrize("shape", [(60, 9), (9, 60)])
def test_signs_are_scikit_learns(factors, shape):
    X = factors(*shape)
    assert_allclose(decompose(X, k=5).components, PCA(5).fit(X).components_, atol=1e-10)


def test_rounding_does_not_flip_a_component_of_equal_weights(factors, rng):
    X = factors(50, 2)
    first = decompose(X, scale=True).components
    for _ in range(10):
        assert_allclose(decompose(rng.permutation(X), scale=True).components, first)


@pytest.mark.parametrize("shape", [(5000, 6), (6, 500)])
def test_a_large_offset_costs_no_digits(factors, shape):
    X = factors(*shape) + 1e8
    assert_allclose(decompose(X).eigenvalues, decompose(X - 1e8).eigenvalues, rtol=1e-11)


@pytest.mark.parametrize("scale", [False, True])
def test_dummies_constants_and_sums_add_no_rank(rng, scale):
    a, b = rng.standard_normal((2, 200_000))
    last_bits = rng.choice([0.3, 0.1 + 0.2], len(a))
    X = np.c_[np.eye(3)[rng.integers(3, size=len(a))], a, 1e6 * b, 2 * a + 1, 0 * a + 7, last_bits]
    assert decompose(X, scale).rank == 4


@pytest.mark.parametrize("rows", [215, 40])
def test_the_small_eigenvalues_of_spectra_survive(data, rows):
    X = pd.read_csv(data / "meats.csv").iloc[:, 1:101].drop_duplicates().to_numpy()[:rows]
    ours = decompose(X, scale=True)
    assert ours.rank == min(len(X) - 1, 100)
    theirs = PCA(ours.rank, svd_solver="full").fit(StandardScaler().fit_transform(X))
    assert_allclose(ours.eigenvalues, theirs.explained_variance_, rtol=1e-3)
    assert_allclose(ours.components @ ours.components.T, np.eye(ours.rank), atol=1e-9)


def test_moments_of_a_wide_table_give_the_same_spectrum(factors):
    X = factors(8, 30)
    assert_allclose(from_moments(Moments.of(X), True).components, decompose(X, True).components)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.full((9, 2), 0.1), "Every column is constant"),
        (np.full((2, 9), 0.1), "Every column is constant"),
        (np.ones((1, 3)), "at least 2 rows"),
        (np.ones((3, 0)), "and 1 column"),
        ([[1, 2], [3, np.nan], [0, 1]], "Column 1 .* NaN"),
        ([[1, 2, np.inf], [3, 4, 5]], "Column 2 .* infinity"),
        ([[1, 2], [3, 1e200], [0, 1]], "Column 1 .* too large"),
    ],
)
def test_rows_without_a_spectrum_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        decompose(X)
