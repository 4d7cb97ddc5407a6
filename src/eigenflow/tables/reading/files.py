"""From a file as it was saved to one that a reader can open: unpacked, and in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.names import listing

Format = Literal["text", "excel", "parquet", "packed"]

BLOCK_BYTES = 2**22
_COMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_FOREIGN = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "a Feather file",
    b"SQLite format": "a database",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
}
_TABLE_ENDINGS = (".csv", ".tsv", ".data", ".xlsx", ".xls", ".ods", ".parquet")
# Short texts fit dozens of code pages equally well, so the choice is among the usual ones.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def find_format(path: Path) -> Format:
    """The format by content, since endings mislead and downloads have none."""
    with path.open("rb") as stream:
        start = stream.read(16)
    if start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b",;\t| ":
        return "parquet"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "excel"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with _unpacking(), zipfile.ZipFile(path) as archive:
            if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
                return "packed"
            size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, limits.MAX_WORKBOOK_BYTES, "The unpacked workbook")
        return "excel"
    for signature, kind in _FOREIGN.items():
        if start.startswith(signature):
            raise not_a_table(kind)
    return "packed" if start.startswith(tuple(_COMPRESSORS)) else "text"


def not_a_table(kind: str) -> InputError:
    return InputError(f"The file is {kind}, not a table. Give delimited text, Excel or Parquet.")


@contextmanager
def open_packed(path: Path) -> Iterator[IO[bytes]]:
    """The content of a compressed file, or of the one table in a zip archive."""
    with path.open("rb") as stream:
        start = stream.read(16)
    with _unpacking():
        for signature, opener in _COMPRESSORS.items():
            if start.startswith(signature):
                with opener(path) as content:
                    yield content
                return
        with zipfile.ZipFile(path) as archive, archive.open(_only_table(archive)) as content:
            yield content


def unpack(path: Path, scratch: Path) -> Path:
    packed_size = path.stat().st_size
    with (scratch / "unpacked").open("wb") as unpacked, open_packed(path) as content:
        while block := content.read(BLOCK_BYTES):
            unpacked.write(block)
            limits.check_unpacked(unpacked.tell(), packed_size)
    return scratch / "unpacked"


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (
        EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
        NotImplementedError,
    ) as error:  # fmt: skip
        raise InputError(
            f"The file is damaged or cut short, and cannot be unpacked ({error}). "
            "Download or save it again."
        ) from None


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    tables = [m for m in members if m.filename.lower().endswith(_TABLE_ENDINGS)] or members
    if len(tables) != 1:
        held = listing([member.filename for member in tables]) or "no file"
        raise InputError(f"The zip archive holds {held}. Unpack it and pass one table.")
    if tables[0].flag_bits & 1:
        raise InputError("The zip archive has a password. Unpack it and pass the table.")
    limits.check_bytes(tables[0].file_size, limits.MAX_TABLE_BYTES, "The unpacked table")
    return tables[0]


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            yield block


def find_encoding(path: Path) -> str:
    """The encoding of the file's first stretch that is not plain ASCII."""
    for block in blocks(path):
        if block.isascii() and b"\0" not in block:
            continue
        from charset_normalizer import from_bytes

        wide = block.count(0) > len(block) // 16
        if len(block) == BLOCK_BYTES:  # Do not end inside a character.
            end = block.rfind(b"\n")
            block = block[: end - end % 4 if wide else end]
        found = from_bytes(block, cp_isolation=_WIDE if wide else _NARROW, threshold=math.inf)
        # Symbols make a text look messy, yet valid UTF-8 is no accident.
        match = next((match for match in found if match.encoding == "utf_8"), found.best())
        if match is None:
            raise InputError(
                "The file is no text in UTF-8, UTF-16 or Windows-1252. "
                "If it is a table in another encoding, name that with --encoding."
            )
        return codecs.lookup(match.encoding).name
    return "utf-8"


def in_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    try:
        if codecs.lookup(encoding).name == "utf-8":
            return path
        with (
            io.TextIOWrapper(path.open("rb"), encoding, newline="") as text,
            (scratch / "decoded").open("w", encoding="utf-8", newline="") as decoded,
        ):
            while block := text.read(BLOCK_BYTES):
                decoded.write(block)
    except LookupError:
        raise InputError(f"encoding: {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise wrong_encoding(encoding) from None
    return scratch / "decoded"


def wrong_encoding(encoding: str) -> InputError:
    return InputError(f"The file is not all in {encoding}. Name its encoding with --encoding.")
