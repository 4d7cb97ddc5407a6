import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenflow.errors import InputError
from eigenflow.pca.decompose import decompose
from eigenflow.pca.rules import RULES, choose, for_variance, noise_eigenvalues
from eigenflow.pca.spectrum import Spectrum


def diagonal(*values):
    p = len(values)
    return Spectrum(np.array(values, float), np.eye(p), np.zeros(p), np.ones(p), sum(values), 100)


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_finds_three_clear_factors(factors, rule):
    X = factors(400, 30)
    assert choose(decompose(X, scale=True), rule, X=X) == 3


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(2, 1), (2, 5), (3, 2), (50, 1), (5, 300)])
def test_k_lies_between_one_and_the_rank(rng, rule, shape):
    X = rng.random(shape)
    spectrum = decompose(X)
    assert 1 <= choose(spectrum, rule, X=X) <= spectrum.rank
    assert 1 <= choose(spectrum, rule) <= spectrum.rank


def test_constant_columns_do_not_lower_kaisers_bar(factors):
    X = factors(200, 8)
    padded = np.c_[X, np.ones((200, 80))]
    assert choose(decompose(padded, True), "kaiser") == choose(decompose(X, True), "kaiser")


@pytest.mark.parametrize("shape", [(100_000, 20), (1500, 400), (40, 7000)])
def test_parallel_analysis_of_large_tables(factors, rng, shape):
    assert choose(decompose(factors(*shape), scale=True), "parallel") == 3
    noise = decompose(rng.standard_normal(shape), scale=True)
    assert_allclose(noise_eigenvalues(noise), noise.eigenvalues, rtol=0.1)


def test_shuffled_and_simulated_noise_agree(factors):
    X = factors(150, 10)
    spectrum = decompose(X)
    assert_allclose(noise_eigenvalues(spectrum, X), noise_eigenvalues(spectrum), rtol=0.06)


@pytest.mark.parametrize(("share", "k"), [(0.01, 1), (0.7, 1), (0.71, 2), (0.9, 2), (1, 3)])
def test_a_share_that_is_met_exactly_is_enough(share, k):
    assert for_variance(diagonal(7, 2, 1), share) == k


def test_mistakes_are_explained():
    with pytest.raises(InputError, match="Did you mean 'kaiser'"):
        choose(diagonal(2, 1), "keiser")
    with pytest.raises(InputError, match="got 85"):
        for_variance(diagonal(2, 1), 85)
