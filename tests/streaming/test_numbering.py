import numpy as np
import pandas as pd

from eigenflow.config import Config
from eigenflow.streaming import load, pieces
from eigenflow.streaming.intake import load_table


def test_far_rows_beyond_the_sample_are_numbered_and_dropped_across_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1)
    monkeypatch.setattr(load, "MAX_ROWS", 200)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 3)), columns=["a", "b", "y"])
    frame.loc[[2500, 5000], "b"] = [5e4, 6e4]
    frame.loc[:9, "y"] = np.nan
    for part in range(3):
        frame[2000 * part :][:2000].to_parquet(tmp_path / f"{part}.parquet", index=False)

    def read(**options):
        table = load_table(Config(data=tmp_path, target="y", stream=True, **options))
        return table, [finding.message for finding in table.findings if finding.attention]

    table, (message,) = read()
    assert table.features["b"].max() < 10
    assert "--drop-rows 2501,5001 " in message
    table, messages = read(drop_rows="2501,5001")
    assert (table.total_rows, messages) == (5988, [])
    kept = frame.drop([2500, 5000]).dropna()
    np.testing.assert_allclose(
        table.statistics.preprocessor["scale"].mean_, kept[["a", "b"]].mean()
    )
