import json

import numpy as np
import pytest
from evaluation.studies import codes, examined, make_table, planned, signal
from sklearn import model_selection as ms

from eigenflow.errors import InputError

X, Y = signal()
ROWS = np.arange(120)


def findings(cv, **options):
    plan = planned(make_table(X, Y, cv=cv, **options))
    return {finding.code: finding.message for finding in plan.findings}


@pytest.mark.parametrize(
    "cv", [ms.KFold(shuffle=True), ms.ShuffleSplit(), ms.RepeatedStratifiedKFold(), "shuffle-split"]
)
def test_random_splits_need_no_remark_and_are_seeded(cv):
    first, second = (planned(make_table(X, Y, cv=cv)) for _ in range(2))
    assert not first.findings
    assert np.array_equal(first.folds.splits[1].test, second.folds.splits[1].test)
    assert getattr(cv, "random_state", None) is None


@pytest.mark.parametrize(
    ("cv", "doubt"),
    [
        (ms.TimeSeriesSplit(), "they train on 20 to 100 rows"),
        ("KFold", "a run of neighbouring rows"),
        ("loo", "each tests a single row"),
        ([(ROWS[::2], ROWS[1::2])] * 3, "only 1 of the 3 differ"),
        (ms.ShuffleSplit(1, test_size=0.3), "there is only one"),
    ],
)
def test_it_says_when_the_intervals_assumptions_fail(cv, doubt):
    assert doubt in findings(cv)["interval-assumptions"]


def test_it_says_when_a_splitter_ignores_groups_or_time():
    shuffled = ms.KFold(shuffle=True)
    assert "rows of one 'subject'" in findings(shuffled, groups=ROWS // 4)["splitter-leaks"]
    assert "later in 'day'" in findings(shuffled, times=ROWS)["splitter-leaks"]
    assert "splitter-leaks" not in findings(ms.TimeSeriesSplit(), times=ROWS[::-1])


def test_inner_folds_do_not_look_ahead_where_the_outer_ones_do_not():
    folds = planned(make_table(X, Y, cv=ms.TimeSeriesSplit(3))).folds
    assert all(split.train.max() < split.test.min() for split in folds.inner(2))


def test_one_split_gets_an_interval_from_its_rows():
    split = ms.PredefinedSplit(np.where(ROWS % 2, 0, -1))
    result = examined(make_table(X, Y, cv=split, models="linear", components=1))
    model = json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"]["linear"]
    assert model["interval"][0] < model["gain"] < model["interval"][1]
    assert model["gain"] == pytest.approx(model["with_pca"] - model["without_pca"])
    assert "interval-assumptions" in codes(result)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (5, "For 5 folds, set folds"),
        ("GroupFold", "Did you mean 'GroupKFold'"),
        ("GroupKFold", "Name the groups' column with group"),
        (ms.PredefinedSplit(np.arange(130) % 3), "names rows beyond the 120"),
        (ms.LeavePOut(3), "1 to 5,000 splits"),
        ([(ROWS, ROWS[:9])], "other rows to test on"),
        (ms.ShuffleSplit(1), "needs 20 distinct test rows"),
    ],
)
def test_what_cannot_work_is_refused(cv, message):
    with pytest.raises(InputError, match=message):
        findings(cv)
