import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import open_source
from eigenflow.streaming.intake import load_table
from eigenflow.tables import gate
from eigenflow.tables.reading import chunks
from eigenflow.tables.reading.shapes import join

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "note": rng.choice(["plain", "two\nlines, one cell", 'a "quote"'], 600),
        "x": rng.standard_normal(600).round(4),
        "z": rng.standard_normal(600).round(4),
        "town": ["Bern"] * 590 + ["Zürich"] * 10,
    }
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 5000)


def read(path):
    config = Config(data=path)
    (part,) = open_source(config)
    return list(chunks.read_chunks(part, config))


def assert_read_as_whole(path):
    config, pieces = Config(data=path), read(path)
    assert len(pieces) > 2
    ours = gate.build_table(join(pieces), "", config)
    pd.testing.assert_frame_equal(ours.features, load_table(config).features)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.csv", {}),
        ("t.csv.gz", {}),
        ("t.csv", {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"}),
        ("t.tsv", {"sep": "\t", "encoding": "utf-16"}),
        ("t.csv", {"encoding": "utf-8-sig"}),
    ],
)
def test_blocks_give_the_cells_of_the_whole_file(tmp_path, name, options):
    FRAME.to_csv(tmp_path / name, index=False, **options)
    assert_read_as_whole(tmp_path / name)


def test_zstd_is_read_in_blocks(tmp_path):
    (tmp_path / "t").write_bytes(pa.compress(FRAME.to_csv().encode(), "zstd", asbytes=True))
    assert_read_as_whole(tmp_path / "t")


def test_only_the_end_of_the_file_can_hold_totals_and_footnotes(tmp_path):
    rows = "".join(f"{n},{n / 7:.3f},{n % 5},{n % 3}\nsparse {n % 2},,,\n" for n in range(700))
    (tmp_path / "t.csv").write_text(f"name,a,b,c\n{rows}1,2.5,3,4\n\nSource: a survey of ours\n")
    assert sum(raw.rows for raw in read(tmp_path / "t.csv")) == 1401


def test_a_broken_line_is_counted_from_the_top_of_the_file(tmp_path):
    lines = ["a,b", *(f"{n},{n / 7:.3f}" for n in range(2000))]
    lines[1499] += ",extra"
    (tmp_path / "t.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"^Line 1,500 has 3 field"):
        read(tmp_path / "t.csv")


def test_a_damaged_part_is_named(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(FRAME.to_parquet()[:-100])
    with pytest.raises(InputError, match=r"cut\.parquet"):
        read(tmp_path)


def test_a_large_parquet_part_is_divided_by_row_group(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet", row_group_size=250)
    config = Config(data=tmp_path)
    shares = chunks.divided(open_source(config)[0], size=100)
    assert [raw.rows for share in shares for raw in chunks.read_chunks(share, config)] == [
        250,
        250,
        100,
    ]
    assert [share.row_groups for share in shares] == [(0,), (1,), (2,)]
