import numpy as np
import pyarrow as pa
import pytest

from eigenflow.errors import InputError
from eigenflow.tables.numbers import Notation, read_numbers

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5 ", "+3", "1e3", ".5"], [1, 2.5, 3, 1000, 0.5]),
        (["1,234.5", "1,234", "12,34,567.5"], [1234.5, 1234, 1234567.5]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\xa0234,5", "1'234,5", "1,5e3"], [1234.5, 1234.5, 1500]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff11\uff12"], [-1.5, -2.5, -3.5, 12]),
        (["$1,200.50", "-$3", "$-4", "5"], [1200.5, -3, -4, 5]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["1 year", "3 years"], [1, 3]),
        (["2 kg", "500 g", "3"], [NAN, NAN, 3]),
        (["?", "NA", "-", "None", "#DIV/0!", "4"], [NAN] * 5 + [4]),
        (["2024-01-02", "1-2", "1.2.3", "10:30"], [NAN] * 4),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    np.testing.assert_array_equal(read_numbers(pa.array(cells), Notation()).values, values)


def test_other_columns_settle_an_ambiguous_mark(load):
    assert load("a;b\n1.234;0,5\n2.500;1,5\n").features["a"].tolist() == [1234, 2500]
    assert load("a;b\n1,234;0,5\n2,500;1,5\n").features["a"].tolist() == [1.234, 2.5]
    assert load("a;b\n1,234;0.5\n2,500;1.5\n").features["a"].tolist() == [1234, 2500]


def test_an_ambiguous_comma_is_not_guessed(load):
    text = "a;b\n1,234;1\n2,500;2\n"
    with pytest.raises(InputError, match=r"column 'a'.*'1,234'.*--decimal"):
        load(text)
    assert load(text, decimal=",").features["a"].tolist() == [1.234, 2.5]
    assert load(text, decimal=".").features["a"].tolist() == [1234, 2500]


def test_a_numeric_code_for_missing_matches_in_any_spelling(load):
    table = load("a;b\n-200;1\n-200,0;2\n1,5;3\n2,5;4\n", missing=["-200"])
    assert table.to_dict()["missing"] == {"a": 2}
