import hashlib
import socket
import uuid

import fsspec
import pandas as pd
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError, TransientError
from eigenflow.sources.addresses import open_source
from eigenflow.sources.parts import part_digest, table_digest
from eigenflow.streaming.intake import load_table


def names(data):
    return [part.name for part in open_source(Config(data=data))]


def write(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(f"a,b\n1,{name}\n")


def test_a_folder_gives_its_tables_in_natural_order(tmp_path):
    write(tmp_path, "p10.csv", "p2.csv", "_SUCCESS", ".p2.csv.crc", "README.md", "_tmp/p3.csv")
    (tmp_path / "p4.csv").touch()
    assert names(tmp_path) == ["p2.csv", "p10.csv"]


def test_a_glob_gives_its_matches_and_the_files_in_matching_folders(tmp_path):
    write(tmp_path, "a1.csv", "b1.csv", "a2/part.csv")
    assert names(tmp_path / "a*") == ["a1.csv", "a2/part.csv"]


def test_a_file_named_like_a_glob_is_that_file(tmp_path):
    write(tmp_path, "a[1].csv", "a1.csv")
    assert [part.file.name for part in open_source(Config(data=tmp_path / "a[1].csv"))] == [
        "a[1].csv"
    ]


def test_folders_name_partitions(tmp_path):
    write(tmp_path, "town=New%20York/year=__HIVE_DEFAULT_PARTITION__/p.csv")
    assert open_source(Config(data=tmp_path))[0].partitions == {"town": "New York", "year": ""}


def test_the_digest_covers_every_part_and_is_a_single_files_own(tmp_path):
    def digest():
        parts = open_source(Config(data=tmp_path))
        return table_digest(parts, [part_digest(part) for part in parts])

    write(tmp_path, "1.csv")
    assert digest() == hashlib.sha256((tmp_path / "1.csv").read_bytes()).hexdigest()
    write(tmp_path, "2.csv")
    before = digest()
    (tmp_path / "2.csv").write_text("a,b\n1,other\n")
    assert digest() != before


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("{tmp}", "There is no table at"),
        ("{tmp}/*.csv", "There is no table at"),
        ("memory://nothing/here", "There is no table at memory://nothing/here"),
        ("nonsense://host/table.csv", "Protocol not known"),
        ("s3://key:hunter2@bucket/table.csv", "holds no credentials"),
    ],
)
def test_addresses_that_lead_nowhere(tmp_path, data, message):
    with pytest.raises(InputError, match=message) as raised:
        names(data.format(tmp=tmp_path))
    assert "hunter2" not in str(raised.value)


def test_a_server_that_is_down_is_retried_and_its_password_hidden():
    with socket.socket() as reserved, pytest.raises(TransientError) as raised:  # noqa: PT012
        reserved.bind(("127.0.0.1", 0))
        names(f"ftp://ada:hunter2@127.0.0.1:{reserved.getsockname()[1]}/table.csv")
    assert "ftp://***@127.0.0.1" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_an_fsspec_folder():
    url = f"memory://{uuid.uuid4().hex}"
    for name in ("b.parquet", "a.parquet"):
        with fsspec.open(f"{url}/{name}", "wb") as stream:
            pd.DataFrame({"x": [1]}).to_parquet(stream)
    assert names(url) == names(f"{url}/*.parquet") == ["a.parquet", "b.parquet"]


def test_no_file_is_left_out_in_silence(tmp_path):
    write(tmp_path, "licensed.csv", "more.txt", "LICENSE", "_SUCCESS")
    assert names(tmp_path) == ["licensed.csv", "more.txt"]
    (finding,) = open_source(Config(data=tmp_path))[0].findings
    assert "'LICENSE', '_SUCCESS'" in finding.message
    assert not finding.attention
    (tmp_path / "other.txt").write_text("1,2\n")
    for stream in (False, True):
        table = load_table(Config(data=tmp_path, stream=stream))
        (finding,) = (finding for finding in table.findings if finding.code == "files-left-out")
        assert "'other.txt'" in finding.message
        assert finding.attention


@pytest.mark.parametrize("data", ["", "lake", "lake/data", "lake/data/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-3f2a.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_not_read_as_bare_parquet(tmp_path, data, log, kind):
    write(tmp_path / "lake", log, "data/part-0.parquet")
    with pytest.raises(InputError, match=f"{kind} table.*deleted"):
        names(tmp_path / data)
