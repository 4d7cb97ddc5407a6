import pytest

from eigenflow.tables.reading.footnotes import count_notes


@pytest.mark.parametrize(
    ("tail", "count"),
    [
        ([["Source: a survey", "", ""]], 1),
        ([[], ["Prepared by us", "", ""], ["* estimated"]], 3),
        ([["(40 rows)"]], 1),
        ([["Saint Kitts and Nevis", "", ""]], 0),
        ([["Saint Kitts and Nevis", "1.5"]], 0),
        ([["1.5"]], 0),
    ],
)
def test_notes_are_told_from_sparse_and_broken_rows(tail, count):
    assert count_notes([["Chad", "1", "2"], *tail], width=3) == count
