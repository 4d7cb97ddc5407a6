import io
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from eigenflow.errors import InputError


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3, 4], "Int64"),
            "truth": pd.array([True, False, None, True], "boolean"),
            "half": np.array([1, 2, 4, np.inf], "float16"),
            "exact": [Decimal("1.5"), Decimal(2), None, Decimal(3)],
            "span": pd.to_timedelta([1, 2, None, 4], unit="min"),
            "coded": pd.Categorical([1, 2, None, 1], [1, 2, 3]),
            "day": [date(2024, 1, d) for d in (1, 2, 3, 4)],
            "stamp": pd.date_range("2024", periods=4, tz="Europe/Oslo"),
            "nothing": None,
        },
        index=pd.Index(["007", "b", "c", "d"], name="who"),
    )


@pytest.mark.parametrize("as_parquet", [False, True])
def test_every_dtype(load, frame, as_parquet):
    before, buffer = frame.copy(), io.BytesIO()
    if as_parquet:
        frame.astype({"coded": "str"}).to_parquet(buffer)
    table = load(buffer.getvalue(), categorical=["coded"]) if as_parquet else load(frame)
    assert table.schema.numeric == ("nullable", "truth", "half", "exact", "span")
    assert table.features.loc[0].tolist() == [1, 1, 1, 1.5, 60, "1"]
    assert table.features.isna().sum().tolist() == [1] * 6
    assert table.dropped == {
        "day": "date",
        "stamp": "date",
        "nothing": "empty",
        "who": "identifier",
    }
    assert table.row_names.tolist() == ["007", "b", "c", "d"]
    pd.testing.assert_frame_equal(frame, before)


def test_odd_names_and_mixed_objects(load):
    rows = [[1, "2", [1], 1j, pd.Interval(0, 1)], ["3.5", 4, [2], 2j, pd.Interval(1, 2)]]
    table = load(pd.DataFrame(rows, columns=[7, "a", "a", ("b", "c"), "bin"]))
    assert table.schema.columns == ("7", "a", "a.1[0]", "b c", "bin")
    assert table.features["7"].tolist() == [1, 3.5]


def test_the_features_are_a_copy(load):
    frame = pd.DataFrame({"a": [1.0, 2.0]})
    assert not np.shares_memory(load(frame).features["a"].to_numpy(), frame["a"].to_numpy())


def test_the_digest_covers_the_last_cell_and_the_names(load):
    frame = pd.DataFrame({"a": np.sin(np.arange(20_000)), "b": ["x", "y"] * 10_000})
    variants = [frame.copy() for _ in range(3)] + [frame.rename(columns={"a": "c"})]
    variants[1].loc[19_999, "a"] = 0
    variants[2].loc[19_999, "b"] = "x"
    digests = [load(variant).digest for variant in variants]
    assert len(set(digests)) == 4
    assert digests[0] == load(frame).digest


def test_large_sparse_columns_are_not_made_dense(load):
    X = pd.DataFrame(dict.fromkeys(range(101), pd.arrays.SparseArray(np.zeros(10**6))))
    with pytest.raises(InputError, match="to_coo"):
        load(X)
