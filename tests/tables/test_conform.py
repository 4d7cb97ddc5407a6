import numpy as np
import pandas as pd
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.tables.conform import conform_chunks, conform_labelled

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
    features, target, weights = conform_labelled(Config(data=save("y,x,w\n" + rows)), schema)
    assert list(map(repr, target[:3].tolist())) == list(map(repr, labels))
    assert target.isna().tolist() == [False, False, False, True]
    assert (list(features), weights.tolist()) == (["x"], [2] * 4)
