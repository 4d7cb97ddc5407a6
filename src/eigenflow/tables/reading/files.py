"""From a file as it was saved to one that a reader can open: unpacked, and in UTF-8."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any

import chardet
import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.names import listing

SAMPLE_BYTES = 2**24
"""So much of a text tells its encoding."""
ZIP = "application/zip"
LEGACY = "cp1252"
"""Short texts fit dozens of code pages equally well, so only the commonest is ever taken."""

NAME_THE_ENCODING = "name its encoding with --encoding, such as cp1250, cp1251, cp932 or gbk."
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", LEGACY)
_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "application/gzip": gzip.open,
    "application/x-bzip2": bz2.open,
    "application/x-xz": lzma.open,
    "application/zstd": lambda stream: _zstd(stream),
    ZIP: lambda stream: _only_table(zipfile.ZipFile(stream)),
}
_BAD_DATA = (OSError, gzip.BadGzipFile)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_ENDINGS = (".csv", ".tsv", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".arff", ".jsonl")


def media_type(stream: IO[bytes]) -> str:
    """By content, since endings mislead and downloads have none."""
    stream.seek(0)
    found = chardet.detect(stream.read(32), include_encodings=["utf-8"], no_match_encoding=None)
    stream.seek(0)
    return found["mime_type"] or ""


def not_a_table(kind: str) -> InputError:
    return InputError(f"The file is {kind}, not a table. Give delimited text, Excel or Parquet.")


def is_packed(stream: IO[bytes]) -> bool:
    """A workbook is a zip archive too, but its reader takes it as it is."""
    if (kind := media_type(stream)) != ZIP:
        return kind in _OPENERS
    with _unpacking(), zipfile.ZipFile(stream) as archive:
        if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return True
        size = sum(member.file_size for member in archive.infolist())
    limits.check_bytes(size, limits.MAX_WORKBOOK_BYTES, "The unpacked workbook")
    return False


@contextmanager
def unpacked(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content of a compressed file, of the one table in a zip archive, or of a plain file."""
    opener = _OPENERS.get(media_type(stream))
    with _unpacking():
        yield opener(stream) if opener else stream


def unpack(path: Path, scratch: Path) -> Path:
    """The file itself, or else its content as a file in `scratch`."""
    with path.open("rb") as stream:
        if not is_packed(stream):
            return path
        with (scratch / "unpacked").open("w+b") as copy, unpacked(stream) as content:
            while block := content.read(2**16):
                copy.write(block)
                limits.check_unpacked(copy.tell(), path.stat().st_size)
            if is_packed(copy):
                raise InputError("The file is an archive inside an archive. Unpack it first.")
    return scratch / "unpacked"


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (
        EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError,
    ) as error:  # fmt: skip
        if isinstance(error, OSError) and (error.errno or type(error) not in _BAD_DATA):
            raise  # The disk's or the network's.
        raise InputError(
            f"The file is damaged or cut short, and cannot be unpacked ({error}). "
            "Download or save it again."
        ) from None


def _zstd(stream: IO[bytes]) -> IO[bytes]:
    lent = SimpleNamespace(read=stream.read, closed=False, close=lambda: None)  # Arrow closes it.
    return io.BufferedReader(pa.input_stream(pa.PythonFile(lent, "r"), "zstd"))


def _only_table(archive: zipfile.ZipFile) -> IO[bytes]:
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
    return archive.open(tables[0])


def skip_ascii(stream: IO[bytes]) -> IO[bytes]:
    """The stream, from near its first byte that tells anything of the encoding."""
    while (block := stream.read(2**16)) and block.isascii() and b"\0" not in block:
        pass
    stream.seek(-len(block), io.SEEK_CUR)
    return stream


def encoding_of(stream: IO[bytes], legacy: str | None = None) -> str:
    """The text's encoding. If it is no Unicode, that is `legacy`, which a model's study had."""
    sample = stream.read(SAMPLE_BYTES + 1)  # One more shows that a last character may be cut.
    found = chardet.detect(
        sample, max_bytes=SAMPLE_BYTES, compat_names=False, include_encodings=_ENCODINGS
    )["encoding"]
    if found == LEGACY:
        return legacy or LEGACY
    return found if found and found.startswith(("utf-16", "utf-32")) else "utf-8"


def in_utf8(stream: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    """The text, in blocks of `size` characters."""
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            yield from map(str.encode, iter(partial(text.read, size), ""))
    except LookupError:
        raise InputError(f"encoding: {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        block, at = getattr(error, "object", b""), getattr(error, "start", 0)
        line = block[block.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
        raise InputError(
            f"The file is not all in {encoding}, in which one line reads "
            f"{line.decode(encoding, 'replace').strip()[:40]!r}. "
            f"If it is a table, {NAME_THE_ENCODING}"
        ) from None
