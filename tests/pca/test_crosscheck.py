from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from eigenflow.errors import EigenflowError
from eigenflow.pca.crosscheck import cross_check
from eigenflow.pca.decompose import decompose


@given(
    n=st.integers(2, 60),
    p=st.integers(2, 60),
    decades=st.integers(0, 14),
    offset=st.sampled_from([0, 1e8]),
    scale=st.booleans(),
)
def test_awkward_tables_never_fail_falsely(n, p, decades, offset, scale):
    rng = np.random.default_rng([n, p])
    X = rng.standard_normal((n, p)) * np.logspace(decades / 2, -decades / 2, p) + offset
    X = np.c_[X, X[:, 0], np.ones(n), np.eye(3)[np.arange(n) % 3]]
    assert cross_check(X, decompose(X, scale)).disagreement < 1e-12


@pytest.mark.parametrize("gap", [0, 1e-14, 1e-10, 1e-6])
def test_tied_eigenvalues_pass_in_any_basis(rng, gap):
    X = np.tile(np.eye(6), (5, 1)) + gap * rng.standard_normal((30, 6))
    assert cross_check(X, decompose(X)).disagreement < 1e-12


def test_scikit_learns_eigenvalues_are_returned(factors):
    X = factors(40, 5)
    check = cross_check(X, decompose(X))
    assert check.rows == 40
    assert_allclose(check.eigenvalues, np.linalg.eigvalsh(np.cov(X.T))[::-1])


def test_large_tables_and_samples_are_compared_on_bounded_rows(factors):
    X = factors(300_000, 8)
    spectrum = decompose(X, scale=True)
    assert cross_check(X, spectrum).rows == 250_000
    assert cross_check(X[:50], spectrum).rows == 50


def test_a_sample_that_missed_all_variation_passes():
    X = np.r_[np.zeros((99, 2)), [[1.0, 2.0]]]
    assert cross_check(X[:50], decompose(X)).disagreement < 1e-12


@pytest.mark.parametrize(
    "spoil",
    [
        lambda s: replace(s, eigenvalues=s.eigenvalues * 1.000001),
        lambda s: replace(s, eigenvalues=s.eigenvalues * np.nan),
        lambda s: replace(s, components=s.components[[0, 2, 1, 3, 4]]),
        lambda s: replace(s, components=s.components * 1.001),
        lambda s: s.first(4),
    ],
    ids=["eigenvalues", "nan", "order", "length", "rank"],
)
def test_a_wrong_spectrum_fails(factors, spoil):
    X = factors(40, 5)
    with pytest.raises(EigenflowError, match="disagree by"):
        cross_check(X, spoil(decompose(X)))
