from hypothesis import given
from hypothesis import strategies as st

from eigenflow.report import formats
from eigenflow.report.names import Names


@given(st.text(), st.integers(5, 40))
def test_a_name_is_cut_only_if_it_must_be(name, limit):
    short = formats.shorten(name, limit)
    assert short == name if len(name) <= limit else len(short) == limit


@given(st.lists(st.text("ab", min_size=30, max_size=40), unique=True), st.integers(8, 25))
def test_different_names_are_never_cut_to_the_same(known, limit):
    names = Names(known)
    cuts = {names.short(name, limit) for name in known}
    assert len(cuts) == len(known)
    assert all(len(cut) <= limit + 5 for cut in cuts)
