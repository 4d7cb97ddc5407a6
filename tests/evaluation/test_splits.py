import numpy as np
import pandas as pd
from evaluation.studies import make_table, planned, signal
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.tables.hashing import twin_codes

SEEDS = st.integers(0, 1000)


def outer_and_inner(plan):
    for index, outer in enumerate(plan.folds.splits):
        yield outer
        for inner in plan.folds.inner(index):
            assert np.isin([*inner.train, *inner.test], outer.train).all()
            yield inner


def apart(values, split):
    return not np.intersect1d(values[split.train], values[split.test]).size


@given(SEEDS)
def test_identical_rows_and_groups_stay_together(seed):
    rng = np.random.default_rng(seed)
    X, y = signal(100, seed=seed)
    origin = np.append(np.arange(95), rng.integers(95, size=5))
    groups = rng.integers(40, size=100)
    plan = planned(make_table(X.iloc[origin], y, groups=groups, repeats=1))
    assert all(apart(origin, split) and apart(groups, split) for split in outer_and_inner(plan))
    assert sorted(np.concatenate([split.test for split in plan.folds.splits])) == list(range(100))


def test_rows_that_are_equal_by_chance_do_not_chain_all_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(200) // 10
    plan = planned(make_table(rng.integers(2, size=(200, 3)), groups % 2, groups=groups))
    assert all(apart(groups, split) for split in outer_and_inner(plan))
    assert "split by 'subject'" in plan.findings[0].message


@given(SEEDS, st.booleans())
def test_only_later_rows_are_tested(seed, grouped):
    rng = np.random.default_rng(seed)
    times, groups = rng.integers(30, size=200), rng.integers(25, size=200) if grouped else None
    plan = planned(make_table(*signal(200), groups=groups, times=times))
    assert len(plan.folds.splits) == 5
    for split in outer_and_inner(plan):
        assert times[split.train].max() < times[split.test].min()
        assert not grouped or apart(groups, split)


def test_classes_are_spread_evenly_and_repeats_differ():
    y = np.repeat([0, 1, 2], [73, 25, 2])
    splits = planned(make_table(signal(100)[0], y, repeats=2)).folds.splits
    counts = np.array([np.bincount(y[split.test], minlength=3) for split in splits])
    assert np.ptp(counts, axis=0).max() == 1
    assert len({tuple(split.test) for split in splits}) == 10


def test_twins_are_told_by_every_cell_in_its_place():
    rows = [
        (1, 2, "a"),
        (2, 1, "a"),
        (1, 2, "b"),
        (1, 2, "a"),
        (0.0, None, None),
        (-0.0, None, None),
    ]
    assert twin_codes(pd.DataFrame(rows)).tolist() == [0, 1, 2, 0, 3, 3]
    grid = pd.DataFrame(np.indices((4,) * 7).reshape(7, -1).T)
    assert twin_codes(grid).max() + 1 == len(grid)
