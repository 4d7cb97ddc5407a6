import numpy as np
from evaluation.studies import make_table

from eigenflow.evaluation.sampling import sample_rows

X = np.arange(5000.0)
Y = np.repeat([0, 1, 2], [4000, 997, 3])


def test_classes_keep_their_shares_and_rare_ones_survive():
    table = make_table(X, Y)
    rows = sample_rows(table, 500, seed=1)
    assert len(set(rows)) == 500
    np.testing.assert_allclose(np.bincount(Y[rows]), [398, 99, 3], atol=1)
    assert rows.tolist() == sorted(sample_rows(table, 500, seed=1))
    assert rows.tolist() != sample_rows(table, 500, seed=2).tolist()


def test_many_small_groups_are_taken_whole():
    groups = np.arange(5000) // 4
    rows = sample_rows(make_table(X, X, groups=groups), 500)
    assert set(np.bincount(groups[rows])) == {0, 4}


def test_a_few_large_groups_are_thinned():
    groups = np.arange(5000) // 500
    assert len(set(groups[sample_rows(make_table(X, X, groups=groups), 500)])) == 10
