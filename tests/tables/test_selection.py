import numpy as np
import pytest

from eigenflow.errors import InputError

RNG = np.random.default_rng(0)
N = 120
BASE = {"x": RNG.normal(size=N), "y": RNG.integers(0, 2, N)}
UNIQUE = RNG.choice(10**6, N, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N) + 1, "identifier"),
        ("n", RNG.permutation(N), "identifier"),
        ("PassengerId", UNIQUE, "identifier"),
        ("Sample code number", UNIQUE, "identifier"),
        ("patient_id", np.arange(N) // 6, "identifier"),
        ("email", [f"p{i}@example.org" if i % 3 == 0 else None for i in range(N)], "identifier"),
        ("Invoice number", UNIQUE, "identifier"),
        ("who", [f"p{i}" for i in range(N)], "identifier"),
        ("review", [f"it was {i} times as good as the last" for i in range(N)], "free text"),
        ("same", ["a"] * N, "constant"),
        ("seen", ["3 Jan 2024", "14 Feb 2024"] * 60, "date"),
        ("date", 20240101 + np.arange(N) % 28, "date"),
        ("outcome", np.where(BASE["y"], "lived", "died"), "relabels the target"),
        ("code", 5 - 3 * BASE["y"], "relabels the target"),
        ("population", np.sort(UNIQUE), None),
        ("year", np.arange(N) + 1900, None),
        ("age", np.arange(N), None),
        ("acid", UNIQUE, None),
        ("price index", UNIQUE, None),
        ("type_id", np.arange(N) % 3, None),
        ("sorted", np.sort(BASE["x"]), None),
    ],
)
def test_what_is_no_feature(load, name, values, reason):
    assert load(BASE | {name: values}, target="y").dropped.get(name) == reason
    assert name in load(BASE | {name: values}, target="y", keep=[name]).features


def test_a_picture_keeps_its_constant_pixels(load):
    assert load(BASE | {"corner": [0] * N}, target="y", image_shape=(1, 2)).dropped == {}


def test_a_table_without_features_says_why(load):
    with pytest.raises(InputError, match=r"No column is left.*'id' \(identifier\).*--keep"):
        load({"id": UNIQUE, "y": BASE["y"]}, target="y")


def test_a_measurement_named_number_stays(load):
    assert load(BASE | {"Reynolds number": UNIQUE}, target="y").dropped == {}


def test_a_first_column_without_a_name_names_rows_that_may_share_names(load):
    text = ",x,y\n" + "".join(f"scan.{i % 5},{x},{i // 60}\n" for i, x in enumerate(BASE["x"]))
    assert load(text, target="y").dropped == {"Unnamed: 0": "identifier"}


def test_names_that_differ_in_case_name_different_rows(load):
    names = [case(f"tree{i}") for i in range(10) for case in (str.upper, str.title)]
    table = load({"tree": names, "x": BASE["x"][:20]})
    assert (table.dropped, table.row_names.tolist()) == ({"tree": "identifier"}, names)
