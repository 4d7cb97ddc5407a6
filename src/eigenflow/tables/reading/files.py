"""From a file as it was saved to one that a reader can open: unpacked, and in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any, Literal

import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.names import listing

Format = Literal["text", "excel", "packed"]

BLOCK_BYTES = 2**16
ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
LEGACY = "cp1252"
"""Short texts fit dozens of code pages equally well, so only the commonest is ever taken."""

NAME_THE_ENCODING = "name its encoding with --encoding, such as cp1250, cp1251, cp932 or gbk."
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: _zstd(stream),
    ZIP: lambda stream: _only_table(zipfile.ZipFile(stream)),
}
_BAD_DATA = (OSError, gzip.BadGzipFile)
_FOREIGN = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x89HDF": "an HDF5 file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
}
_TABLE_ENDINGS = (".csv", ".tsv", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".arff", ".jsonl")


def find_format(path: Path) -> Format:
    """The format by content, since endings mislead and downloads have none."""
    with path.open("rb") as stream:
        start = stream.read(16)
    if start.startswith(b"SQLite format"):
        raise InputError("The file is a database. Give it as sqlite:///PATH, with --query.")
    if start.startswith(OLD_EXCEL):
        return "excel"
    if start.startswith(ZIP):
        with _unpacking(), zipfile.ZipFile(path) as archive:
            if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
                return "packed"
            size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, limits.MAX_WORKBOOK_BYTES, "The unpacked workbook")
        return "excel"
    for signature, kind in _FOREIGN.items():
        if start.startswith(signature):
            raise not_a_table(kind)
    return "packed" if start.startswith(tuple(_DECOMPRESSORS)) else "text"


def not_a_table(kind: str) -> InputError:
    return InputError(f"The file is {kind}, not a table. Give delimited text, Excel or Parquet.")


def start_of(stream: IO[bytes]) -> bytes:
    start = stream.read(16)
    stream.seek(0)
    return start


def is_packed(stream: IO[bytes]) -> bool:
    return start_of(stream).startswith(tuple(_DECOMPRESSORS))


@contextmanager
def unpacked(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content of a compressed file, of the one table in a zip archive, or of a plain file."""
    start = start_of(stream)
    opener = next((f for magic, f in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    with _unpacking():
        yield opener(stream) if opener else stream


def unpack(path: Path, scratch: Path) -> Path:
    packed_size = path.stat().st_size
    with (
        (scratch / "unpacked").open("wb") as copy,
        path.open("rb") as stream,
        unpacked(stream) as content,
    ):
        while block := content.read(BLOCK_BYTES):
            copy.write(block)
            limits.check_unpacked(copy.tell(), packed_size)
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


class Text:
    """A stream's text in UTF-8. Its first stretch that is not plain ASCII decides the encoding."""

    def __init__(self, stream: IO[bytes], encoding: str | None, legacy: str | None = None) -> None:
        self._stream, self._given, self._legacy = stream, encoding, legacy or LEGACY
        self._decoder: codecs.IncrementalDecoder | None = None
        self.encoding = encoding or "utf-8"

    def read(self, size: int) -> bytes:
        """At least `size` bytes, unless the text ends first."""
        blocks, stream = [], self._stream
        while size > 0 and (block := stream.read(min(size, BLOCK_BYTES))):
            if not self._decoder and (self._given or not block.isascii() or b"\0" in block):
                block += stream.readline(BLOCK_BYTES)  # Do not judge by half a character.
                self._decide(block)
            blocks.append(self._decoded(block))
            size -= len(blocks[-1])
        if size > 0:
            self._decoded(b"")
        return b"".join(blocks)

    def _decide(self, block: bytes) -> None:
        if not self._given:
            from chardet import detect

            found = detect(block, compat_names=False, include_encodings=(*_UNICODE, LEGACY))
            taken = found["encoding"] or LEGACY
            self.encoding = self._legacy if taken == LEGACY else taken.removesuffix("-sig")
        try:
            "".encode(self.encoding)  # Unlike a lookup, this refuses codecs such as zip.
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
        except LookupError:
            raise InputError(
                f"encoding: {self.encoding!r} is unknown. Try utf-8 or cp1252."
            ) from None

    def _decoded(self, block: bytes) -> bytes:
        try:
            return self._decoder.decode(block, not block).encode() if self._decoder else block
        except UnicodeError as error:
            at = getattr(error, "start", 0)
            line = block[block.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
            shown = line.decode(self.encoding, "replace").strip()[:40]
            raise InputError(
                f"The file is not all in {self.encoding}, in which one line reads {shown!r}. "
                f"If it is a table, {NAME_THE_ENCODING}"
            ) from None
