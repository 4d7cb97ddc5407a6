import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def factors(rng):
    """Makes rows in which `count` hidden factors stand out from the noise."""

    def make(rows, columns, count=3):
        weights = np.random.default_rng(columns).standard_normal((count, columns))
        signal = rng.standard_normal((rows, count)) @ weights
        return signal + 0.5 * rng.standard_normal((rows, columns))

    return make
