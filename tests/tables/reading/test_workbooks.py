import io
from datetime import date

import openpyxl
import pytest

from eigenflow.errors import InputError


@pytest.fixture(scope="module")
def book():
    book = openpyxl.Workbook()
    book.active.title = "About"
    book.active.append(["Read the next sheet"])
    sheet = book.create_sheet("Data")
    for row in (["Survey"], [], ["day", "a", "b", 2024]):
        sheet.append([None, *row])
    for i in range(1, 7):
        sheet.append([None, date(2024, 1, i), i * 1.5, "n/a" if i == 2 else str(i), i % 2 == 0])
    sheet.append([None, "Total", 31.5])
    sheet.append([None, "Source: a survey"])
    small = book.create_sheet("Small")
    for row in (["p", "q"], [1, 2], [3, 5], [4, 2]):
        small.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_the_table_is_found_past_a_cover_sheet_and_among_notes(load, book):
    table = load(book)
    assert (table.reading["sheet"], table.rows, table.dropped) == ("Data", 6, {"day": "date"})
    assert table.features.sum().to_dict() == {"a": 31.5, "b": 19, "2024": 3}


def test_choosing_a_sheet(load, book):
    for settings in ({"sheet": "small"}, {"sheet": 2}, {"target": "q"}):
        assert load(book, **settings).reading["sheet"] == "Small"
    with pytest.raises(InputError, match="Did you mean 'Small'"):
        load(book, sheet="Smal")
