import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.tables.fingerprints import Fingerprints

CELLS = st.tuples(st.sampled_from([0.0, 1.5, None]), st.sampled_from(["a", "b", None]))
ROWS = st.lists(CELLS, min_size=1, max_size=12)


def frame(rows):
    return pd.DataFrame(rows, columns=["x", "kind"]).astype({"x": float, "kind": "category"})


@given(ROWS, ROWS)
def test_a_row_is_seen_exactly_if_the_study_had_it(old, new):
    assert Fingerprints.of(frame(old)).seen(frame(new)).tolist() == [row in old for row in new]


@given(ROWS, ROWS)
def test_appended_rows_count_even_where_they_repeat_old_ones(old, new):
    added = Fingerprints.of(frame(old)).appended(frame(old + new))
    assert added.tolist() == [False] * len(old) + [True] * len(new)


def test_a_table_that_lost_a_row_was_not_appended_to():
    assert (
        Fingerprints.of(frame([(1, "a"), (2, "a")])).appended(frame([(1, "a"), (3, "a")])) is None
    )


def test_order_extra_columns_dtype_and_the_sign_of_zero_do_not_matter():
    known = Fingerprints.of(frame([(0.0, "a"), (1.0, None)]))
    again = pd.DataFrame(
        {"extra": 1, "kind": pd.Series(["a", np.nan], dtype=object), "x": [-0.0, 1]}
    )
    assert known.seen(again).all()


def test_two_studies_of_one_table_share_no_hash():
    table = frame([(1, "a"), (2, "b")])
    assert not set(Fingerprints.of(table).hashes) & set(Fingerprints.of(table).hashes)
