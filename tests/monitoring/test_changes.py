import pytest
from populations import earlier, grown, sample, studied

from eigenflow.monitoring.changes import compare_with


@pytest.fixture(scope="module")
def changes():
    reference = earlier(sample())
    return lambda frame: compare_with(reference, studied(frame)[0].table, 0)


def test_a_fresh_sample_in_another_column_order_has_not_drifted(changes):
    found = changes(sample(seed=1).iloc[:, ::-1])
    assert not found.alarm
    assert found.note.startswith("No drift against the first, in 300 rows")


def test_changed_correlations_raise_the_alarm(changes):
    found = changes(sample(seed=1, drifted=True))
    assert found.drift.largest_angle > 45
    assert "components have turned" in found.note


def test_a_shift_is_not_scaled_away(changes):
    frame = sample(seed=1)
    assert changes(frame.assign(a=frame["a"] + 3)).alarm


def test_a_growing_table_is_judged_by_its_added_rows(changes):
    found = changes(grown(sample(), sample(40, seed=1, drifted=True)))
    assert found.alarm
    assert "in 40 added rows" in found.note


def test_a_new_column_is_named_and_the_others_are_measured(changes):
    found = changes(sample().assign(g=sample(seed=2)["a"]))
    assert (found.alarm, found.drift.alarm) == (True, False)
    assert "New columns: 'g'." in found.note


def test_lost_and_retyped_columns_are_named(changes):
    frame = sample().drop(columns="a")
    found = changes(frame.assign(b=frame["b"].gt(0).map({True: "high", False: "low"})))
    assert (found.alarm, found.drift) == (True, None)
    assert "any more: 'a'." in found.note
    assert "numbers and categories: 'b'." in found.note
