from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from eigenflow.pca.moments import Moments


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "bool"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_type_and_layout_gives_numpys_covariance(rng, dtype, order):
    X = np.asarray(rng.integers(0, 9, (40_001, 7)), dtype=dtype, order=order)
    moments = Moments.of(X)
    assert_allclose(moments.mean, X.mean(axis=0, dtype=float))
    assert_allclose(moments.covariance, np.cov(X.astype(float).T), atol=1e-11)


@given(cuts=st.lists(st.integers(0, 200), max_size=6), offset=st.sampled_from([0, 1e8, -1e12]))
def test_sorted_parts_merge_to_the_whole_at_any_offset(cuts, offset):
    X = np.sort(np.random.default_rng(0).standard_normal((200, 3)), axis=0) + offset
    merged = reduce(add, map(Moments.of, np.split(X, sorted(cuts))))
    assert merged.rows == 200
    assert_allclose(merged.covariance, np.cov((X - offset).T), rtol=1e-12)


def test_a_constant_column_has_exactly_no_scatter(rng):
    X = np.c_[np.full(1000, 0.1), rng.random(1000)]
    assert not (Moments.of(X[:300]) + Moments.of(X[300:])).scatter[0].any()


def test_callers_on_threads_agree_with_one_core_and_leave_blas_as_it_was(rng):
    X = rng.random((60_000, 20))
    with threadpool_limits(1):
        alone = Moments.of(X)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for moments in pool.map(Moments.of, [X] * 8):
            assert_allclose(moments.covariance, alone.covariance, atol=1e-14)
    assert threadpool_info() == before


def test_other_columns_do_not_merge():
    with pytest.raises(ValueError, match="1 and 3 columns"):
        Moments.of(np.ones((2, 1))) + Moments.of(np.ones((2, 3)))
