import warnings

import numpy as np
import pytest
from evaluation.studies import SIZES, make_table, mixed
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.arms.arm import Trainer
from eigenflow.arms.columns import pca_columns
from eigenflow.errors import InputError
from eigenflow.evaluation.fast import encoding
from eigenflow.evaluation.fast.encoding import EncodedColumns

SETTINGS = st.fixed_dictionaries(
    {
        "scaler": st.sampled_from(["standard", "minmax", "robust", "none"]),
        "impute": st.sampled_from(["mean", "median"]),
        "drop_first": st.booleans(),
        "max_categories": st.integers(2, 7),
        "min_category_rows": st.integers(1, 6),
    }
)


@given(SETTINGS, st.integers(3, 50), st.integers(0, 1000))
def test_it_gives_the_stock_transformers_numbers(settings, training_rows, seed):
    frame = mixed(60, seed)
    table = make_table(frame, ordinal=SIZES, **settings)
    train, test = np.split(np.random.default_rng(seed).permutation(60), [training_rows])
    with warnings.catch_warnings(action="error"):
        stock = Trainer(frame.iloc[train], None).preprocessed(table.preprocessing)[0]
        expected = [stock.transform(frame.iloc[rows]) for rows in (train, test)]
    ours = EncodedColumns.of(table, table.preprocessing).matrices(train, test, settings["scaler"])
    for side, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(side, wanted, atol=1e-7)


def test_the_table_is_left_alone():
    table = make_table(mixed()[["gappy", "offset"]])
    before = table.features.copy()
    EncodedColumns.of(table, table.preprocessing).matrices(np.arange(90), np.arange(0), "standard")
    assert table.features.equals(before)


def test_a_width_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(encoding, "MAX_WIDTH", 5)
    table = make_table(mixed())
    with pytest.raises(InputError, match=r"limits are 5 columns.*max_categories"):
        EncodedColumns.of(table, table.preprocessing).width()


def test_something_must_go_through_pca():
    with pytest.raises(InputError, match="Every feature bypasses PCA"):
        pca_columns(make_table({"a": [1, 2]}, bypass="a"))
