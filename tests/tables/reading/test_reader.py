from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from eigenflow.errors import InputError

CELLS = [
    "", " ", "a", "y", "1", "0", "2.5", "1,5", "1.234,5", "-", "NA", "inf", "1e999", "(3", "$4",
    "5 kg", "true", "2024-01-31", "31/02/2024", "Total", "# x", '"', '"q"', "é", "\0", "\x1f",
]  # fmt: skip


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=3), max_size=8),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from([{}, {"target": "y"}, {"target": 1}, {"time": "a"}, {"group": 0}]),
    st.booleans(),
)
def test_any_text_gives_a_table_or_an_explanation(load, rows, separator, options, even):
    header = [["a", "y"]] * (len(rows) % 2)
    lines = [separator.join(row[: 2 if even else 3]) for row in header + rows]
    with suppress(InputError):
        table = load("\n".join(lines), **options)
        assert table.rows >= 2
        assert table.target is None or table.target.notna().all()
