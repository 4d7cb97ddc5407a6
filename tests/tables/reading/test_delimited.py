import csv

import numpy as np
import pytest

from eigenflow.tables.reading import reader


@pytest.mark.parametrize("late", ["7.5", "", "NA", "oops", " 7.5"])
def test_converting_while_parsing_changes_nothing(load, monkeypatch, late):
    text = "a,b\n" + "".join(f"{i}.25,{i % 7}.5\n" for i in range(300)) + f"{late},1.5\n"
    slow = load(text)
    monkeypatch.setattr(reader, "_FLOATS_FROM_BYTES", 0)
    quick = load(text)
    np.testing.assert_array_equal(quick.features, slow.features)
    assert (quick.rows, quick.findings) == (301, slow.findings)


def test_quoted_cells_may_hold_separators_and_line_breaks(load):
    table = load("a,b\n" + '1,"x, y"\n2,"two\nlines and more words here"\n' * 2)
    assert table.schema.levels["b"] == ("two lines and more words here", "x, y")
    assert table.rows == 4


def test_a_long_field_is_read_and_the_callers_csv_limit_stays(load):
    before = csv.field_size_limit(10)
    try:
        table = load(f"x,note\n1.5,{'a' * 200_000}\n2.5,b\n", keep=["note"])
    finally:
        assert csv.field_size_limit(before) == 10
    assert len(table.schema.levels["note"][0]) == 200_000
