import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pairwise_distances

from eigenflow.search import overlap
from eigenflow.search.overlap import shares_kept, true_neighbours

DISTANCES = ("cosine", "euclidean", "dot")


def nearest(queries, corpus, distance):
    far = (
        -queries @ corpus.T if distance == "dot" else pairwise_distances(queries, corpus, distance)
    )
    return [set(row[:10]) for row in far.argsort(axis=1)]


@given(st.sampled_from(DISTANCES), st.integers(0, 99), st.sets(st.integers(2, 12), min_size=1))
def test_running_sums_in_blocks_agree_with_a_search_at_each_k(distance, seed, ks):
    X = np.random.default_rng(seed).normal(1, np.arange(12, 0, -1), (90, 12))
    queries, corpus, ks = X[:20], X[20:], sorted(ks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlap, "_PAIRS_AT_ONCE", 500)
        near = true_neighbours(queries, corpus, distance)
        shares = shares_kept(queries, corpus, distance, ks, near)
    truth = nearest(queries, corpus, distance)
    for k, column in zip(ks, shares.T, strict=True):
        found = nearest(queries[:, :k], corpus[:, :k], distance)
        assert column.tolist() == [len(a & b) / 10 for a, b in zip(truth, found, strict=True)]


@pytest.mark.parametrize("distance", DISTANCES)
def test_a_rotation_loses_no_neighbour_to_ties(distance):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (400, 12)).astype(float)
    turned = X @ np.linalg.qr(rng.normal(size=(12, 12)))[0]
    near = true_neighbours(X[:50], X[50:], distance)
    assert near.sum(axis=1).max() > 10
    assert shares_kept(turned[:50], turned[50:], distance, [12], near).min() == 1


def test_a_column_that_ties_all_rows_finds_neighbours_only_by_chance():
    X = np.column_stack([np.ones(700), np.random.default_rng(0).normal(size=(700, 5))])
    near = true_neighbours(X[:500], X[500:], "euclidean")
    share = shares_kept(X[:500], X[500:], "euclidean", [1], near).mean()
    assert share == pytest.approx(10 / 200, abs=0.03)


def test_a_large_offset_costs_no_neighbour():
    X = np.random.default_rng(0).normal(size=(200, 6))
    near = true_neighbours(X[:20], X[20:], "euclidean")
    assert (true_neighbours(X[:20] + 1e8, X[20:] + 1e8, "euclidean") == near).all()
