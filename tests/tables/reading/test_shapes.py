import pyarrow as pa
import pytest

from eigenflow.errors import InputError
from eigenflow.tables.cells import Raw
from eigenflow.tables.reading.shapes import Shape, join


def typed(**columns):
    return Raw({name: pa.array(values) for name, values in columns.items()})


def text(*cells):
    return Raw({"a": pa.array(cells)}, reading={"separator": ","})


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (typed(a=[1], b=[2]), typed(a=[1], c=[2]), "'two' has other .* lacks 'b' and adds 'c'"),
        (typed(a=[1]), typed(a=["1"]), "'two', column 'a' holds text, but in 'one' it holds numb"),
        (text("1.5", "2"), text("low", "high", "low"), "'two', column 'a' holds text"),
    ],
)
def test_the_part_at_odds_is_named(first, second, message):
    with pytest.raises(InputError, match=message):
        Shape.of(first, "one") + Shape.of(second, "two")


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (typed(a=[1], b=[0]), typed(b=[0], a=[2.5]), [1.0, 2.5]),
        (typed(a=["x"]), Raw({"a": pa.nulls(1, pa.float64())}), ["x", None]),
        (text("1", "2"), text("3+", "3+", "3+"), ["1", "2", "3+", "3+", "3+"]),
    ],
)
def test_harmless_differences_are_joined(first, second, joined):
    assert (Shape.of(first, "one") + Shape.of(second, "two")).names == tuple(first.columns)
    assert join([first, second]).columns["a"].to_pylist() == joined
