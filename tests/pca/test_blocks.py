import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from eigenflow.pca.blocks import over_row_ranges, shifted_product
from eigenflow.pca.moments import Moments


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_blocked_product_is_the_plain_one(rng, order):
    X = np.asarray(rng.random((110_003, 10)), order=order)
    origin, weights = rng.random(10), rng.random((10, 3))
    assert_allclose(shifted_product(X, origin, weights), (X - origin) @ weights, atol=1e-13)


@pytest.mark.parametrize("limit", [1, 2])
def test_the_callers_thread_limit_sets_the_number_of_ranges(limit):
    with threadpool_limits(limit):
        assert over_row_ranges(len, np.empty((400_000, 10))) == [400_000 // limit] * limit


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C")])
def test_a_tall_input_is_not_copied(rng, dtype, order):
    X = np.asarray(rng.random((200_000, 40), dtype=dtype), order=order)
    tracemalloc.start()
    with threadpool_limits(2):
        Moments.of(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5
