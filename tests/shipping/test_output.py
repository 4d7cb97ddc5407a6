import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.errors import InputError
from eigenflow.shipping.output import check_destination, write

PIECES = [
    pd.DataFrame({"id": [None], "=x": [0.1 + 0.2], "flag": [True]}),
    pd.DataFrame({"id": ["=1+1", "007"], "=x": [-2.0, 1e-300], "flag": [False, True]}),
]


def test_text_has_one_header_exact_numbers_and_no_formula(tmp_path):
    assert write(PIECES, path := tmp_path / "out.csv") == 3
    lines = ["id,'=x,flag", ",0.30000000000000004,True", "'=1+1,-2,False", "007,1e-300,True"]
    assert path.read_text().splitlines() == lines


def test_parquet_keeps_text_as_it_is_though_a_piece_holds_only_gaps(tmp_path):
    write(PIECES, path := tmp_path / "out.parquet")
    assert pd.read_parquet(path)["id"].tolist()[1:] == ["=1+1", "007"]


@given(
    st.lists(st.text('ab,"\t\n é').map("x{}".format), min_size=1), st.sampled_from(["csv", "tsv"])
)
def test_any_text_reads_back(tmp_path_factory, texts, ending):
    path = tmp_path_factory.getbasetemp() / f"texts.{ending}"
    write([pd.DataFrame({"a,\tb": texts, "n": 1})], path)
    back = pd.read_csv(io.BytesIO(path.read_bytes()), sep="," if ending == "csv" else "\t")
    assert back["a,\tb"].tolist() == texts


def test_a_failure_midway_leaves_the_old_file(tmp_path):
    def pieces():
        yield PIECES[0]
        raise InputError("bad row")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(InputError):
        write(pieces(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("in.csv", "in.csv", "part of the input"),
        ("link.csv", "in.csv", "part of the input"),
        ("in.csv", "i*.csv", "part of the input"),
        ("in.csv", "", "part of the input"),
        ("out.xlsx", "in.csv", r"\.csv, \.tsv or \.parquet"),
        ("absent/out.csv", "in.csv", "There is no folder"),
    ],
)
def test_unfit_destinations(tmp_path, name, source, message):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to("in.csv")
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name, str(tmp_path / source))
