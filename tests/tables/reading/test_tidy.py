import pytest

from eigenflow.tables.reading.tidy import count_notes

ROWS = "name,a,b\n" + "".join(f"n{i},{i}.5,{i * i}\n" for i in range(10))


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Total,50,285", 10),
        (",50,285", 10),
        ("Total,50,285\nAverage,5,", 10),
        ("Average,5,28.5", 10),
        ("Average,7.5,", 11),
        ("Total,7.5,3", 11),
        (",7.5,3", 11),
    ],
)
def test_totals_go_but_a_firm_named_total_stays(load, last, rows):
    assert load(ROWS + last).rows == rows


def test_a_last_row_rated_average_stays_beside_a_constant_column(load):
    assert (
        load("rating,year,x\nGood,2024,1.5\nBad,2024,2.5\nGood,2024,4\nAverage,2024,7\n").rows == 4
    )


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
