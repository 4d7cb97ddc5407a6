from hypothesis import given
from hypothesis import strategies as st

from eigenflow.report import formats


@given(st.text(), st.integers(5, 40))
def test_a_name_is_cut_only_if_it_must_be(name, limit):
    short = formats.shorten(name, limit)
    assert short == name if len(name) <= limit else len(short) == limit
