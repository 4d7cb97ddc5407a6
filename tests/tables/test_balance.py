import numpy as np
import pytest

RNG = np.random.default_rng(0)
BASE = {name: RNG.normal(size=120) for name in "abcy"}
BATCHES = [f"batch {i % 12}" for i in range(120)]


def test_dummies_that_outnumber_the_other_columns(load, codes):
    assert codes(load(BASE | {"run": BATCHES}, target="y")) == {"dominant-dummies": ("run",)}


@pytest.mark.parametrize(
    "options", [{"bypass": "run"}, {"max_categories": 4}, {"scaler": "none"}, {"drop": "run"}]
)
def test_dummies_that_do_not_swamp_pca(load, codes, options):
    assert codes(load(BASE | {"run": BATCHES}, target="y", **options)) == {}


@pytest.mark.parametrize(
    ("cell", "flagged"),
    [
        (lambda i: f"review {i} " + "says that it was fine " * 4, True),
        (lambda i: "".join(RNG.choice([*"ACGT"], 300)), True),
        (lambda i: f"Smith, Mrs. Ann Mary {i}", False),
        (lambda i: f"{RNG.bytes(32).hex()}", False),
    ],
)
def test_a_column_that_holds_most_of_the_table_and_is_left_out(load, codes, cell, flagged):
    columns = BASE | {"text": [cell(i) for i in range(120)]}
    assert ("left-out-content" in codes(load(columns, target="y"))) == flagged
    assert codes(load(columns, target="y", drop="text")) == {}


def test_an_embedding_in_bytes_is_not_left_out_quietly(load, codes):
    vectors = np.random.default_rng(0).normal(size=(40, 16)).astype("float32")
    table = load({"x": vectors[:, 0], "v": [row.tobytes() for row in vectors]})
    assert codes(table)["left-out-content"] == ("v",)
    assert "frombuffer" in table.findings[-1].message
