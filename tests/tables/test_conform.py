from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenflow
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.tables.conform import conform_chunks, conform_labelled
from eigenflow.tables.reading import chunks

STUDY = "id,Body Mass,city,tier,y\n" + "".join(
    f"{i:03},{i * 1.5},{['Oslo', 'New York'][i % 2]},{i % 3 + 1},{i % 5 % 2}\n" for i in range(30)
)


@pytest.fixture(scope="module")
def read(load, save):
    schema = load(STUDY, target="y", categorical=["tier"], missing=["-9"]).schema

    def read(content):
        if isinstance(content, str):
            return next(conform_chunks(Config(data=save(content)), schema))
        with lend(content) as data:
            return next(conform_chunks(Config(data=data), schema))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "Body Mass,city,tier\n2.5,New York,1\n",
        "TIER;extra; City;body_mass\n1,0;x;new  york ;2,5\n",
        "007,2.5,New York,1,0\n",
        "007,2.5,New York,1\n",
        "2.5,New York,1.0\n",
        pd.DataFrame({"tier": [1.0], "city": ["NEW YORK"], "Body Mass": ["2.5"]}),
    ],
)
def test_one_row_in_any_form(read, content):
    features, _ = read(content)
    assert features.to_dict("records") == [{"Body Mass": 2.5, "city": "New York", "tier": "1"}]
    assert features.dtypes.tolist() == [float, object, object]


def test_missing_values_and_unseen_labels_keep_their_rows_and_identifiers(read):
    features, names = read("id,Body Mass,city,tier\n007,-9,Rio,\n1.50,?,,\nNA,1,Oslo,\n")
    expected = {"Body Mass": [np.nan, np.nan, 1], "city": ["Rio", np.nan, "Oslo"], "tier": np.nan}
    kinds = {"city": object, "tier": object}
    pd.testing.assert_frame_equal(features, pd.DataFrame(expected).astype(kinds))
    assert names.to_dict("list") == {"id": ["007", "1.50", "NA"]}


def test_a_stray_word_is_missing_with_a_warning(read, caplog):
    features, _ = read("Body Mass,city,tier\n" + "1,Oslo,1\n" * 4 + "oops,Oslo,1\n")
    assert features["Body Mass"].isna().tolist() == [False] * 4 + [True]
    assert "1 cell(s) among the numbers of 'Body Mass'" in caplog.text


def test_a_first_row_with_a_word_is_not_lost(read):
    features, _ = read("Body Mass,city,tier\noops,Rio,\n" + "1,Oslo,1\n" * 4)
    assert len(features) == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Body Mas,city,tier\n1,Oslo,1\n", "lacks 'Body Mass'.*Did you mean 'Body Mas'"),
        ("Body Mass,city,tier\nheavy,Oslo,1\n", "'Body Mass', but row 1 holds 'heavy'"),
        ("1,2\n3,4\n", "no header and 2 column.*takes 3 or 4 or 5"),
    ],
)
def test_unusable_rows_are_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_study_without_header_predicts_one_row_without_its_target(load, save):
    schema = load("a,0.5,7\nb,1.5,3\na,2.5,4\nb,0.1,9\n", target=0).schema
    features, _ = next(conform_chunks(Config(data=save("1,2\n")), schema))
    assert features.to_dict("records") == [{"1": 1, "2": 2}]


@pytest.mark.parametrize(
    ("studied", "new", "settings", "labels"),
    [
        (("Yes", "No"), ("yes", "NO", "maybe"), {}, ["Yes", "No", "maybe"]),
        (("1", "2"), ("2.0", "1", "7"), {}, [2, 1, 7]),
        (("TRUE", "FALSE"), ("true", "0", "False"), {}, [True, False, False]),
        (("3", "8"), ("5.5", "6", "9"), {"threshold": 6}, [0, 1, 1]),
        (("0.5", "2"), ("1.5", "2", "3"), {"task": "regression"}, [1.5, 2.0, 3.0]),
    ],
)
def test_the_target_of_new_rows_is_spelled_as_in_the_study(
    load, save, studied, new, settings, labels
):
    rows = "".join(f"{i * i % 7}.5,{studied[i % 2]},{i % 3}\n" for i in range(20))
    schema = load("x,y,w\n" + rows, target="y", weights="w", **settings).schema
    rows = "".join(f"{label},1.5,2\n" for label in (*new, ""))
    features, target, weights, _ = conform_labelled(Config(data=save("y,x,w\n" + rows)), schema)
    assert list(map(repr, target[:3].tolist())) == list(map(repr, labels))
    assert target.isna().tolist() == [False, False, False, True]
    assert (list(features), weights.tolist()) == (["x"], [2] * 4)


def untidy(separator, mark, header):
    """Rows that look like units, totals or names, with numbers that leave their mark open."""
    rng, thousands = np.random.default_rng(0), ",."[mark == ","]
    rows = [
        [
            rng.choice(["Average", "Total", "None", "y"]),
            f"{rng.integers(1, 9)}{thousands}{rng.integers(100, 999)}",
            rng.choice([f"{i}", f"{i}{mark}5", f"{i + 1}{mark}125"]),
            f"{rng.integers(2, 30)} kg",
            f"{i % 3 * 2}",
            rng.choice(["", "1", "7", "<2", *map(str, range(20, 40))]),
        ]
        for i in range(40)
    ]
    rows[20][1:4] = ["unknown"] * 3
    rows[25][2:4] = [f"2{thousands}5", "900 g"]
    lines = [["service", "pay", "area", "weight", "y", "dose"]] * header + rows
    return [separator.join(f'"{c}"' if separator in c else c for c in row) + "\n" for row in lines]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(("separator", "mark"), [(";", ","), (",", "."), ("\t", ".")])
def test_any_slice_is_read_as_it_is_in_the_study(load, save, separator, mark, header):
    lines = untidy(separator, mark, header)
    table = load("".join(lines), target="y" if header else 4)
    assert (table.rows, len(table.schema.numeric)) == (40, 4)
    assert table.features.iloc[:, 1].min() > 1000
    whole = table.features.astype(dict.fromkeys(table.schema.categorical, object))

    @settings(max_examples=40)
    @given(st.lists(st.integers(0, 39) | st.sampled_from([20, 25]), min_size=1, max_size=5))
    def check(places):
        text = "".join(lines[:header] + [lines[header + place] for place in places])
        ((features, _),) = conform_chunks(Config(data=save(text)), table.schema)
        pd.testing.assert_frame_equal(features, whole.iloc[places].reset_index(drop=True))

    check()


GERMAN = "pay;area;y\n7.804;57,5;a\n6.095;87,5;b\n950;12;a\n"
ENGLISH = 'pay,area,y\n"7,804",57.5,a\n"6,095",87.5,b\n950,12,a\n'
WEIGHTS = "weight,b,y\n2.5 kg,1,a\n3 kg,5,b\n1 kg,2,a\n"
TARGET_FIRST = "y,a,b\n1.5,2.5,0.5\n0.5,1.5,4\n2,3,1\n"
REPORT = "name,a,b\n,(mm),(kg)\nx,1.5,2\nz,2.5,7\nx,4,1\nz,3,3\nTotal,11,13\n"


@pytest.fixture
def new_rows(load, save):
    def read(study, text, recorded=True, **settings):
        schema = load(study, target="y" if "y" in study else None).schema
        schema = schema if recorded else replace(schema, reading=None)
        ((features, _),) = conform_chunks(Config(data=save(text), **settings), schema)
        return features[list(schema.numeric)].to_numpy().tolist()

    return read


@pytest.mark.parametrize(
    ("study", "text", "rows"),
    [
        (GERMAN, "pay;area\n7.804;43\n", [[7804, 43]]),
        (GERMAN, "pay,area\n7.804,43.5\n", [[7.804, 43.5]]),
        (ENGLISH, "pay;area\n7.804;43,5\n", [[7804, 43.5]]),
        (ENGLISH, "pay;area\n7.804;43\n", [[7.804, 43]]),
        (ENGLISH, 'pay,area,note\n"7,804",43,"1,5"\n', [[7804, 43]]),
        (WEIGHTS, "weight,b\n2 KG,1\n3,$2\n", [[2, 1], [3, 2]]),
        (TARGET_FIRST, "2.5,0.1,\n-1.5,0.2,\n", [[2.5, 0.1], [-1.5, 0.2]]),
        (REPORT, REPORT, [[1.5, 2], [2.5, 7], [4, 1], [3, 3]]),
        (TARGET_FIRST, "id,a,b\np,1,2\nq,3,4\nTotal,4,6\n", [[1, 2], [3, 4], [4, 6]]),
        (
            "900,902,904\n0.1,0.5,0.2\n0.3,0.1,0.4\n0.2,0.2,0.7\n0.4,0.6,0.1\n",
            "904,900,902\n3,1,2\n",
            [[1, 2, 3]],
        ),
    ],
)
def test_new_rows_are_read_by_the_studys_record(new_rows, study, text, rows):
    assert new_rows(study, text) == rows


@pytest.mark.parametrize(
    ("study", "text", "message"),
    [
        (GERMAN, "pay,area\n7.804,43\n", r"the point in '7\.804'.*--decimal"),
        (ENGLISH, "pay;area\n7,804;43\n", r"the comma in '7,804'.*--decimal"),
        (WEIGHTS, "weight,b\n500 g,1\n", r"numbers \(kg\).*'500 g'"),
        (WEIGHTS, "weight,b\n5 kg,1%\n", "numbers in column 'b'"),
        (TARGET_FIRST + "1,2,\n", "2.5,0.1,\n", "end in a separator"),
    ],
)
def test_new_rows_that_the_record_does_not_settle_are_refused(new_rows, study, text, message):
    with pytest.raises(InputError, match=message):
        new_rows(study, text)


def test_a_model_without_the_record_guesses_no_mark(new_rows):
    with pytest.raises(InputError, match="--decimal"):
        new_rows(GERMAN, "pay;area\n7.804;43\n", recorded=False)
    assert new_rows(GERMAN, "pay;area\n7.804;43\n", recorded=False, decimal=",") == [[7804, 43]]
    assert new_rows(GERMAN, "pay;area\n7.804;4,5\n", recorded=False) == [[7804, 4.5]]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_new_rows_are_unicode_or_in_the_studys_encoding(load, save, encoding):
    text = "длина;b\n1;2\n3;5\n"
    schema = load(text.encode("cp1251"), encoding="cp1251").schema
    ((features, _),) = conform_chunks(Config(data=save(text.encode(encoding))), schema)
    assert features["длина"].tolist() == [1, 3]


def test_a_row_without_values_stays_with_a_warning(new_rows, caplog):
    assert len(new_rows(TARGET_FIRST, "a,b\n-,-\n1,2\n3,4\n5,1\n")) == 4
    assert "Row 1 has no value in any feature" in caplog.text


def test_the_first_part_that_shows_a_notation_settles_it(load, tmp_path):
    (tmp_path / "1.csv").write_text("pay;area\n900;43\n")
    (tmp_path / "2.csv").write_text("pay;area\n7.804;43,5\n")
    schema = load(ENGLISH, target="y").schema
    chunks = conform_chunks(Config(data=tmp_path, stream=True), schema)
    assert [features["pay"].item() for features, _ in chunks] == [900, 7804]


def test_a_column_of_unknown_labels_gets_a_warning(caplog):
    frame = pd.DataFrame({"size": np.arange(30) % 7 + 0.5, "kind": ["oak", "ash"] * 15})
    result = eigenflow.compare(frame)
    eigenflow.transform(result, frame.assign(kind=["oak", "elm"] * 15))
    assert "knows none" not in caplog.text
    eigenflow.transform(result, frame.assign(kind=[1, 2] * 15))
    assert "knows none of the labels in 'kind'" in caplog.text


@pytest.fixture(scope="module")
def masses(load, save):
    """The first feature of new rows, for a study that had the named columns."""
    study = pd.DataFrame({"mass": [1.5, 2.5, 4.0], "size": [3.5, 1.0, 2.0], "id": [*"abc"]})

    def read(content, columns=("mass", "size", "id"), **settings):
        schema = load(study[[*columns]].to_csv(index=False)).schema
        parts = conform_chunks(Config(data=save(content), **settings), schema)
        return pd.concat(features for features, _ in parts)["mass"].fillna(0).tolist()

    return read


@pytest.mark.parametrize("columns", [("mass", "size"), ("mass",)])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("values", [[0, 1.5, 0, 0, 2.5, 3.5], [1.5, 2.5, 0], [1.5, 0, 2.5]])
def test_a_row_of_missing_values_keeps_its_place(masses, columns, header, values):
    rows = pd.DataFrame(dict.fromkeys(columns, values)).replace(0, np.nan)
    for form in ({}, {"sep": "\t", "lineterminator": "\r\n"}):
        assert masses(rows.to_csv(index=False, header=header, **form), columns) == values


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("mass,size\n1,2\n,\n3,4\n,\n,\n", ("mass", "size"), [1, 0, 3]),
        ("id,mass,size\na,1,2\n,,\n", ("id", "mass", "size"), [1]),
        ("mass,size\n1,2\n\n3,4\n\n", ("mass", "size"), [1, 3]),
        ("mass,size\n1,\n,4\n,\n,\n", ("mass", "size"), [1, 0, 0, 0]),
        ("mass,size\n,\n", ("mass", "size"), [0]),
        ("mass,size\n1,2\n3,4\n,\nSource: our lab,\n", ("mass", "size"), [1, 3]),
        ("mass\n1\n\n\n3\n\n\n", ("mass",), [1, 0, 0, 3]),
        ("mass\r\r\n1\r\r\n2\r\r\n3\r\r\n", ("mass",), [1, 2, 3]),
    ],
)
def test_padding_and_spacing_are_no_rows(masses, content, columns, expected):
    assert masses(content, columns) == expected


@pytest.mark.parametrize(("header", "row", "blank"), [("mass,size", "1,2", ","), ("mass", "1", "")])
def test_blank_rows_at_the_end_of_a_block_stay(masses, monkeypatch, header, row, blank):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 64)
    content = "\n".join([header, *[row, row, blank, blank, blank] * 40, row, ""])
    assert masses(content, header.split(","), stream=True) == [1, 1, 0, 0, 0] * 40 + [1]


def test_a_blank_row_below_rows_with_targets_is_padding(load, save):
    text = "a,b,y\n1.5,2,up\n2.5,7,down\n4,3,up\n3,1,down\n,,\n"
    ((features, _),) = conform_chunks(Config(data=save(text)), load(text, target="y").schema)
    assert features["a"].tolist() == [1.5, 2.5, 4, 3]
