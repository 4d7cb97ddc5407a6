import numpy as np
import pytest

from eigenflow.pca.sampling import sample_rows


@pytest.mark.parametrize(
    ("shape", "rows"), [((50, 4), 50), ((9000, 4), 2500), ((900, 50), 80), ((900, 200), 31)]
)
def test_a_sample_stays_within_both_bounds(rng, shape, rows):
    X = rng.random(shape)
    assert len(np.unique(sample_rows(X, rng, cells=10_000, work=200_000), axis=0)) == rows
