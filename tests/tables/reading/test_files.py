import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.reading import files

TEXT = "prix €,lieu\n1,Zürich\n2,Besançon\n4,Zürich\n"


def archive(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        for name in names:
            packed.writestr(name, TEXT)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32")),
        *(pack(TEXT.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
        pa.compress(TEXT.encode(), "zstd", asbytes=True),
        archive("README.txt", "data/t.csv", "__MACOSX/data/._t.csv"),
    ],
    ids=range(10),
)
def test_encodings_and_packing_do_not_matter(load, content):
    table = load(content)
    assert table.schema.columns == ("prix €", "lieu")
    assert table.schema.levels["lieu"] == ("Besançon", "Zürich")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_an_accent_far_down_the_file_decides(load, encoding):
    text = "a,b\n" + "1,x\n2,y\n" * 40_000 + "3,é\n" * 200
    assert load(text.encode(encoding)).schema.levels["b"] == ("x", "y", "é")


@pytest.mark.parametrize("size", range(60, 63))
def test_a_sample_tells_the_encoding(load, monkeypatch, size):
    monkeypatch.setattr(files, "SAMPLE_BYTES", size)
    for plain in (0, 12, 13, 30):
        text = "a,b\n" + "1,x\n" * plain + "2,€€€€\n3,y\n" * 9
        assert "€€€€" in load(text).schema.levels["b"]
    with pytest.raises(InputError, match=r"not all in utf-8.*--encoding"):
        load(text.encode("cp1252"))


def test_a_late_accent_tells_the_encoding(load, monkeypatch):
    monkeypatch.setattr(files, "SAMPLE_BYTES", 2**16)
    text = "a,b\n" + "1,x\n" * 40_000 + "2,Zürich\n"
    for encoding in ("cp1252", "utf-8", "utf-16-le"):
        assert load(text.encode(encoding)).schema.levels["b"] == ("Zürich", "x")


def test_another_encoding_can_be_named(load):
    table = load("a,b\n1,да\n2,нет\n".encode("cp1251"), encoding="cp1251")
    assert table.schema.levels["b"] == ("да", "нет")


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (gzip.compress(TEXT.encode())[:-9], {}, "damaged or cut short"),
        (bz2.compress(TEXT.encode())[:12] + bytes(50), {}, "damaged or cut short"),
        ("名前、x\n1\n".encode("cp932"), {}, "one line reads.*--encoding"),
        (archive("t.csv")[:-30], {}, "damaged or cut short"),
        (b"PAR1\x15\x04 and no more", {}, "Parquet file is damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", {}, "workbook cannot be read"),
        (archive("train.csv", "test.csv"), {}, "holds 'train.csv', 'test.csv'"),
        (b"%PDF-1.7", {}, "type application/pdf"),
        (b"SQLite format 3\0", {}, "is a database"),
        (b"\x89HDF\r\n", {}, "is an HDF5"),
        (gzip.compress(gzip.compress(b"a")), {}, "inside an archive"),
        (TEXT.encode("cp1252"), {"encoding": "utf-8"}, "not all in utf-8"),
        (TEXT, {"encoding": "klingon"}, "'klingon' is unknown"),
    ],
    ids=range(13),
)
def test_unreadable_files_are_explained(load, content, settings, message):
    with pytest.raises(InputError, match=message):
        load(content, **settings)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_TABLE_BYTES", b"1,2\n" * 99),
        ("MAX_TABLE_BYTES", gzip.compress(b"1,2\n" * 99)),
        ("MAX_COLUMNS", b"1," * 200),
        ("MAX_LINE_BYTES", b"1," * 200),
    ],
    ids=range(4),
)
def test_limits(load, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="limit"):
        load(content)


def test_a_guessed_encoding_is_shown(load, codes):
    content = "длина;b\n1;2\n3;5\n".encode("cp1251")
    (finding,) = load(content).findings
    assert finding.attention
    assert all(part in finding.message for part in ("cp1252", "äëèíà", "--encoding"))
    with pytest.raises(InputError, match=r"no column 'длина'.*äëèíà.*--encoding"):
        load(content, target="длина")
    assert not load(content, encoding="cp1251").findings
    assert "encoding" not in codes(load(TEXT))


def test_the_finding_about_an_encoding_quotes_no_cell(load):
    (finding,) = load("a,b\n1,Zoë\n2,Zoë\n4,Al\n".encode("cp1252")).findings
    assert "'b'" in finding.message
    assert "Zo" not in finding.message
