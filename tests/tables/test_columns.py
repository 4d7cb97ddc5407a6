import numpy as np
import pytest

from eigenflow.errors import InputError

NUMBERS = [str(i * 1.5) for i in range(40)]


def beside(cells):
    return {"x": cells, "other": np.sin(np.arange(len(cells)))}


@pytest.mark.parametrize(
    ("cells", "missing", "code"),
    [
        ([*NUMBERS, "oops"], 1, "stray-words"),
        ([*NUMBERS, *["not measured"] * 60], 60, "stray-words"),
        (["0", "1"] * 10 + ["x"], 1, "stray-words"),
        ([*NUMBERS, "inf", "-Infinity"], 2, "infinite-values"),
        ([f"{n} kg" for n in NUMBERS], 0, "units-in-cells"),
    ],
)
def test_a_numeric_column_stays_numeric(load, codes, cells, missing, code):
    table = load(beside(cells))
    assert table.features["x"].dtype == float
    assert (table.features["x"].isna().sum(), codes(table)[code]) == (missing, ("x",))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["0", "1", "2", "3+"], ("0", "1", "2", "3+")),
        (["None", "BrkFace", "NA"], ("BrkFace", "None")),
        (["Yes", "Yes", "yes ", "YES", "Yes.", "No"], ("No", "Yes")),
        (["Zoe\u0308", "Zoë", "Al"], ("Al", "Zoë")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["10-14", "5-Sep", "0-4"], ("0-4", "10-14", "5-Sep")),
        (["yes", ""], ("yes",)),
    ],
)
def test_labels(load, cells, levels):
    assert load(beside(cells * 4)).schema.levels["x"] == levels


def test_numbers_among_many_words_are_never_labels_in_silence(load, codes):
    table = load(beside([*NUMBERS, *"abcde" * 4] * 3))
    assert codes(table)["mixed-column"] == ("x",)


def test_truth_values_are_zero_and_one(load):
    values = load(beside(["TRUE", "false", "True", ""])).features["x"]
    np.testing.assert_array_equal(values, [1, 0, 1, np.nan])


def test_overrides(load):
    assert load(beside([1.0, 2.0, 1.0]), categorical=["x"]).schema.levels["x"] == ("1", "2")
    assert load(beside(["1", "2", "a", "b"]), numeric=["x"]).to_dict()["missing"] == {"x": 2}
    assert load(beside(["Yes", "yes"]), match_case=True).schema.levels["x"] == ("Yes", "yes")
    ranked = load(beside(["High", "low", "low"]), ordinal={"X": ["low", "mid", "high"]})
    assert ranked.features["x"].cat.codes.tolist() == [2, 0, 0]
    with pytest.raises(InputError, match="'x' also holds 'top'"):
        load(beside(["low", "top"]), ordinal={"x": ["low", "high"]})


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("lead", ["<0.5", "1.5", "0.7", "2.1", "< 0.2", ">9"], [0.25, 1.5, 0.7, 2.1, 0.1, 9]),
        ("rooms", ["1", "2", ">2", "<1", ">2", "1"], None),
        ("zip", ["01001", "60601", "", "60601", "01001"], None),
        ("region", ["01", "02", "11", "02", "01"], None),
        ("month", ["01", "02", "11", "02"], [1, 2, 11, 2]),
        ("n", ["05", "7", "120", "0"], [5, 7, 120, 0]),
        ("mass", ["1 kg", "2 kg", "900 g", "2 kg", "4 kg"], [1, 2, np.nan, 2, 4]),
        ("term", ["1 year", "6 months", "2 years", "6 months"], None),
    ],
)
def test_limits_codes_and_units(load, name, cells, values):
    table = load({name: cells, "x": np.sin(np.arange(len(cells)))})
    if values is None:
        assert set(table.schema.levels[name]) == set(cells) - {""}
    else:
        np.testing.assert_array_equal(table.features[name], values)
