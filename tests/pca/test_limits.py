import numpy as np
import pytest

from eigenflow.errors import InputError
from eigenflow.pca.decompose import decompose
from eigenflow.pca.limits import distances, q_limit, t2_limit


def test_the_t2_limit_follows_the_f_table(factors):
    f_2_20 = 3.4928
    assert t2_limit(decompose(factors(22, 4)), 2) == pytest.approx(2 * 21 / 20 * f_2_20, rel=1e-4)


@pytest.mark.parametrize(
    "variances",
    [[9, 5, 1, 0.8, 0.5, 0.2], [9, 5, 1], [90, 50, 10] + [0.5] * 60],
    ids=["plain", "one-left", "negative-h0"],
)
def test_one_normal_row_in_twenty_lies_beyond_each_limit(rng, variances):
    X = rng.standard_normal((20_000, len(variances))) * np.sqrt(variances)
    spectrum = decompose(X)
    t2, q = distances(spectrum, X, 2)
    assert np.mean(t2 > t2_limit(spectrum, 2)) == pytest.approx(0.05, abs=0.007)
    assert np.mean(q > q_limit(spectrum, 2)) == pytest.approx(0.05, abs=0.007)


def test_at_full_rank_only_rows_off_the_subspace_have_a_residual(factors):
    X = factors(50, 3)[:, [0, 1, 2, 2]]
    spectrum = decompose(X)
    _, q = distances(spectrum, np.r_[X, [[0, 0, 1, -1]]], 3)
    assert np.flatnonzero(q > q_limit(spectrum, 3)).tolist() == [50]


def test_mistakes_are_explained(factors):
    spectrum = decompose(factors(9, 3))
    with pytest.raises(InputError, match="the rank, 3, but got 4"):
        q_limit(spectrum, 4)
    with pytest.raises(InputError, match=r"alpha .* got 5"):
        t2_limit(spectrum, 1, 5)
