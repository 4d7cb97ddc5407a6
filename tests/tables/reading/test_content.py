import numpy as np
import pandas as pd
import pytest
from large_tables import awkward, save, shrink

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import open_source
from eigenflow.streaming.intake import load_table
from eigenflow.tables.conform import conform_chunks
from eigenflow.tables.reading import content


@pytest.fixture
def saved(tmp_path, monkeypatch):
    shrink(monkeypatch)
    frame = awkward(1500).assign(id=[f"{n:06d}" for n in range(1500)])
    frame.to_csv(tmp_path / "whole.csv", index=False)
    return frame, load_table(Config(data=tmp_path / "whole.csv", target="y")).schema


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_chunks_add_up_to_the_whole_table(tmp_path, saved, ending):
    frame, schema = saved
    (whole,) = conform_chunks(Config(data=tmp_path / "whole.csv"), schema)
    folder = save(frame, tmp_path / "parts", 3, ending)
    assert len(list(conform_chunks(Config(data=folder), schema))) == 1
    chunks = list(conform_chunks(Config(data=folder, stream=True), schema))
    assert len(chunks) >= 3
    for expected, pieces in zip(whole, zip(*chunks, strict=True), strict=True):
        pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), expected)


def test_a_row_is_counted_over_all_chunks(tmp_path, saved):
    frame, schema = saved
    frame.assign(count=np.where(frame.index < 1000, "1", "many")).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="row 1,001 holds 'many'"):
        list(conform_chunks(Config(data=tmp_path / "t.parquet", stream=True), schema))


def test_streaming_goes_by_the_size_in_memory_unless_the_config_decides(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "STREAM_BYTES", 100_000)

    def is_streamed(rows, **settings):
        pd.DataFrame({"zero": np.zeros(rows)}).to_parquet(tmp_path / "t.parquet")
        config = Config(data=tmp_path / "t.parquet", **settings)
        return content.is_streamed(open_source(config), config)

    assert is_streamed(20_000)
    assert is_streamed(10, stream=True)
    assert not is_streamed(10_000)
    assert not is_streamed(20_000, stream=False)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_each_part_keeps_its_own_decimal_mark(tmp_path, stream, order):
    texts = ["a;b\n1,250;2,5\n2.750;1,5\n", 'a,b\n"1,250",0.5\n2.750,3.5\n'][::order]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    config = Config(data=tmp_path, stream=stream)
    assert sorted(load_table(config).features["a"]) == [1.25, 2.75, 1250, 2750]
    (tmp_path / "2.csv").write_text("a;b\n1,250;2\n")
    with pytest.raises(InputError, match=r"part '2\.csv'.*decimal mark"):
        load_table(config)
