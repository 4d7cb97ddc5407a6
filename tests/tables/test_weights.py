import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.tables.conform import conform_chunks


def text(weights):
    rows = zip(weights, ["a", "b", "", "a"], strict=True)
    return "id,x,z,W,y\n" + "".join(
        f"r{i},{i}.5,{i % 3},{w},{y}\n" for i, (w, y) in enumerate(rows)
    )


def test_weights_follow_the_rows_and_are_no_feature(load, save):
    table = load(text([0, 2.5, "", 1]), target="y", weights="w", drop=["id"])
    assert table.weights.tolist() == [0, 2.5, 1]
    assert (table.roles.weights, table.dropped["W"]) == ("W", "weights")
    for rows in ("x,z\n1.5,2\n", "7,1.5,2\n", "7,1.5,2,9\n"):
        features, _ = next(conform_chunks(Config(data=save(rows)), table.schema))
        assert features.to_dict("records") == [{"x": 1.5, "z": 2}]


@pytest.mark.parametrize(
    ("weights", "settings", "message"),
    [
        ([1, -2, 1, 1], {}, "holds -2, but no weight may be negative"),
        ([1, "", 1, 1], {}, "blank, infinite or no numbers"),
        ([1, "inf", 1, 1], {}, "blank, infinite or no numbers"),
        (["low", "high", "low", "low"], {}, "blank, infinite or no numbers"),
        ([0, 0, 1, 0], {}, "is 0 in every row"),
        ([1, 2, 3, 4], {"keep": ["w"]}, "both weights and keep"),
    ],
)
def test_unusable_weights_are_refused(load, weights, settings, message):
    with pytest.raises(InputError, match=message):
        load(text(weights), target="y", weights="w", **settings)
