import numpy as np
import pandas as pd
import pytest

from eigenflow.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=260)


def with_target(values):
    return {"x": X, "y": np.resize(values, len(X)) if isinstance(values, list) else values}


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([3.0, 5.0, 8.0], (3, 5, 8)),
        (["1", "0.0", "1.0"], (0, 1)),
        (["true", "FALSE"], (False, True)),
        (["b", "a", "A ", "a"], ("a", "b")),
        ([0.5, 1.5], ("0.5", "1.5")),
        (list(range(26)), tuple(range(26))),
        (pd.Categorical([2, 10] * 130), (2, 10)),
        (RNG.poisson(10, 260), ()),
        ([0.5, 1.5, 2.5], ()),
    ],
)
def test_the_task_and_the_labels(load, values, classes):
    table = load(with_target(values), target="y")
    assert table.schema.task == ("classification" if classes else "regression")
    assert repr(table.schema.classes) == repr(classes)
    assert not classes or set(table.target) == set(classes)


def test_the_task_can_be_set(load):
    assert load(with_target([1, 2, 3]), target="y", task="regression").target.dtype == float
    assert load(with_target([5, 6, 7]), target="y", threshold=6).target[:3].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (["a"], {}, "same value in every row"),
        ([""], {}, "has no values"),
        ([f"row {i}x" for i in range(260)], {}, "260 different values in 260 rows"),
        (["a", "b"], {"task": "regression"}, "regression needs numbers"),
        ([1, 2], {"threshold": 9}, "every row in one class, as 'y' runs from 1 to 2"),
        (["2024-01-01", "2024-01-02"], {}, "holds dates"),
    ],
)
def test_unusable_targets(load, values, settings, message):
    with pytest.raises(InputError, match=message):
        load(with_target(values), target="y", **settings)


def test_classes_keep_their_leading_zeros(load):
    text = "x,y\n" + "".join(f"{n * n % 11}.5,{n % 3 + 1:02}\n" for n in range(30))
    assert load(text, target="y").schema.classes == ("01", "02", "03")
    assert load(text, target="y", task="regression").target.tolist()[:3] == [1, 2, 3]


def test_padded_numbers_that_seldom_recur_are_a_quantity(load):
    text = "x,y\n" + "".join(f"{n * n % 11}.5,{n % 40:03}\n" for n in range(60))
    assert load(text, target="y").schema.task == "regression"
