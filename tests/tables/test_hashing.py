import numpy as np
import pandas as pd
import pytest

from eigenflow.tables.hashing import row_hashes, twin_codes


def coarse(rows, width):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice([0, -0.0, 1, np.nan], (rows, width), p=[0.5, 0.44, 0.03, 0.03]))
    frame.insert(1, "town", pd.Categorical(rng.choice(["Oslo", "Bern", None], rows)))
    return frame


@pytest.mark.parametrize(("rows", "width"), [(500, 3), (3000, 40), (20, 4000)])
def test_twins_are_the_rows_that_pandas_calls_duplicates(rows, width):
    frame = coarse(rows, width)
    codes = twin_codes(frame)
    assert pd.Series(codes).duplicated().equals(frame.duplicated())
    assert pd.unique(codes).tolist() == list(range(codes.max() + 1))


@pytest.mark.parametrize(("rows", "width"), [(0, 2), (5, 1), (3000, 40)])
def test_hashes_are_those_that_stored_fingerprints_were_made_from(rows, width):
    frame = coarse(rows, width)
    cells = pd.concat([(frame.drop(columns="town") + 0.0).fillna(np.inf), frame["town"]], axis=1)
    assert np.array_equal(row_hashes(frame), pd.util.hash_pandas_object(cells, index=False))
