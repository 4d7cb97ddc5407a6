"""The files behind a path, a folder, a glob or an fsspec URL."""

import codecs
import glob
import hashlib
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from eigenflow.errors import EigenflowError, InputError, TransientError, suggest
from eigenflow.findings import Finding
from eigenflow.runtime.redaction import MASK, redact

_TABLE = re.compile(
    r"(?i)\.(csv|tsv|data|parquet|pq|xlsx?|ods|feather|arrow|jsonl|ndjson|npy|arff|sav|dta)"
    r"(\.(gz|bz2|xz|zst|zip))?$"
)
_NOTES = re.compile(r"(?i)\.(md|json|ya?ml|crc|log|names)$|^(readme|licen[cs]e)\b")
_MARKERS = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\d+)|\.[^.]+")
_LOGS = {
    "a Delta Lake": r"/_delta_log/",
    "an Iceberg": r"/metadata/[^/]*\.metadata\.json",
    "a Hudi": r"/\.hoodie/",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class UnreadableError(InputError):
    """A file cannot be opened or read from this machine."""


class _PartError(InputError):
    """Its message names the part already."""


@dataclass(frozen=True)
class Part:
    """One file of a table."""

    filesystem: fsspec.AbstractFileSystem
    path: str
    size: int
    name: str = ""
    """Its path below the folder or glob; empty if it is the whole table."""
    digest: str | None = None
    """SHA-256, if a download has already found it."""
    row_groups: tuple[int, ...] | None = None
    """If only these of a Parquet file are meant; `size` is then their share."""
    findings: tuple[Finding, ...] = ()
    """About the folder that it lies in."""

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def file(self) -> Path:
        """The path, for a local part."""
        return Path(self.path)

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that folders such as `year=2024` stand for."""
        pairs = (folder.partition("=") for folder in PurePosixPath(self.name).parts[:-1])
        return {
            unquote(key): "" if value == _HIVE_NULL else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes. Errors that arise while it is open name the part."""
        try:
            with _translated(self.name or PurePosixPath(self.path).name), self._bytes() as stream:
                yield stream
        except InputError as error:
            if not self.name or isinstance(error, UnreadableError | _PartError):
                raise
            raise _PartError(f"In the part {self.name!r}: {error}") from None

    def _bytes(self) -> IO[bytes]:
        if isinstance(self.filesystem, MemoryFileSystem):  # Its readers would share a position.
            return io.BytesIO(self.filesystem.cat_file(self.path))
        return self.filesystem.open(self.path, "rb")


def local_part(data: str, digest: str | None = None) -> Part:
    """The one file that `data` names, if it is there."""
    path = Path(data).expanduser()
    try:
        if path.is_file():
            return Part(LocalFileSystem(), str(path), path.stat().st_size, digest=digest)
        if path.exists():
            raise InputError(f"{path} is a pipe or a device. Save the table to a file first.")
        names = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise UnreadableError(f"Cannot read {path}: {error.strerror}.") from None
    hint = suggest(path.name, names) if names else ""
    raise InputError(f"There is no file {path}. {hint if hint.endswith('?') else ''}".strip())


def find_parts(data: str) -> list[Part]:
    """The files of a folder, a glob or an fsspec URL, in natural order."""
    with _translated(data):
        filesystem, path = _filesystem(data)
        if filesystem.isfile(path):
            return [Part(filesystem, path, filesystem.size(path))]
        root, found = _listing(filesystem, path.rstrip("/"))
    parts = [
        Part(filesystem, file, filesystem.size(file) if info.get("islink") else info["size"], name)
        for file, info in found.items()
        if (name := file.lstrip("/").removeprefix(root.lstrip("/")).lstrip("/"))
    ]
    parts.sort(key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.name))
    with _translated(data):
        _refuse_logged_tables(filesystem, parts)
    tables = _tables(parts, chosen=glob.has_magic(path))
    if not tables:
        raise InputError(f"There is no table at {redact(data)}. Check the path or the pattern.")
    taken = {part.name for part in tables}
    findings = _left_out([part for part in parts if part.name not in taken])
    return [replace(part, findings=findings) for part in tables]


def names_one_file(data: str) -> bool:
    """Whether a local path is neither a folder nor a pattern."""
    path = os.path.expanduser(data)  # noqa: PTH111 - unlike pathlib's, these never raise.
    if os.path.isdir(path):  # noqa: PTH112
        return False
    return os.path.lexists(path) or not glob.has_magic(data)


def part_digest(part: Part) -> str:
    if part.digest:
        return part.digest
    digest = hashlib.sha256()
    with part.open() as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def check_digest(digest: str, expected: str | None) -> None:
    if expected not in (None, digest):
        raise InputError(
            f"The table's sha256 is {digest}, but the config expects {expected}. "
            "If the table was meant to change, update sha256."
        )


def table_digest(parts: Sequence[Part], digests: Sequence[str]) -> str:
    """One file's own SHA-256; for several, that of their digests and partitions, in order."""
    if len(parts) == 1:
        return digests[0]
    lines = (f"{d} {part.partitions or ''}\n" for part, d in zip(parts, digests, strict=True))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _tables(files: Sequence[Part], chosen: bool) -> list[Part]:
    """The files that hold rows. Unless a pattern has `chosen` them, their endings have a say."""
    files = [part for part in files if not _is_note(part) and not re.search("(^|/)[._]", part.name)]
    tables = [part for part in files if _TABLE.search(part.name)]
    if chosen or len(tables) in (0, len(files)):
        return list(files)
    header = _first_line(tables[0])
    return [part for part in files if _TABLE.search(part.name) or _first_line(part) == header]


def _is_note(part: Part) -> bool:
    name = PurePosixPath(part.name).name
    return not part.size or bool(_NOTES.search(name) or _MARKERS.fullmatch(name))


def _first_line(part: Part) -> bytes:
    with part.open() as stream:
        return stream.read(2**16).removeprefix(codecs.BOM_UTF8).splitlines()[0]


def _left_out(files: Sequence[Part]) -> tuple[Finding, ...]:
    names = [repr(part.name) for part in sorted(files, key=_is_note)]
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    message = (
        f"These files were not taken for parts of the table: {', '.join(names[:20])}{more}. "
        "If one holds rows, name it as the parts are named."
    )
    doubtful = not all(map(_is_note, files))
    return (Finding("files-left-out", message, attention=doubtful),) if files else ()


def _refuse_logged_tables(filesystem: fsspec.AbstractFileSystem, parts: Sequence[Part]) -> None:
    """Only its log tells which files of such a table are current. It may lie above the folder."""
    files = [part.path for part in parts if part.path.endswith(".parquet")]
    if not files:
        return
    paths = [part.path for part in parts]
    for folder in {
        above for file in (files[0], files[-1]) for above in PurePosixPath(file).parents
    }:
        logs = [str(folder / name) for name in ("_delta_log", ".hoodie", "metadata")]
        with suppress(OSError):  # The user may not be allowed to look there.
            for log in filter(filesystem.isdir, logs if folder.name else ()):
                paths += [f"{log}/", *filesystem.ls(log, detail=False)]
    for kind, pattern in _LOGS.items():
        if any(re.search(pattern, path) for path in paths):
            raise InputError(
                f"These files belong to {kind} table, so they also hold rows that were deleted or "
                "replaced. Read it with its own library, and pass the DataFrame or save it as "
                "Parquet."
            )


def _filesystem(data: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if "://" not in data:
        return LocalFileSystem(), Path(data).expanduser().absolute().as_posix()
    scheme = data.partition("://")[0]
    if scheme in ("s3", "gs", "gcs") and "@" in data.partition("://")[2].partition("/")[0]:
        raise InputError(f"A {scheme}:// URL holds no credentials. Set them in the environment.")
    try:
        return fsspec.url_to_fs(data)
    except ImportError as error:
        remedy = "Install eigenflow[s3]." if scheme == "s3" else f"{error}."
        raise InputError(f"A library for {scheme}:// addresses is missing. {remedy}") from None


def _listing(filesystem: fsspec.AbstractFileSystem, path: str) -> tuple[str, dict[str, Any]]:
    """The folder that all files lie below, and the files."""
    if not glob.has_magic(path) or filesystem.isdir(path):
        return path, filesystem.find(path, detail=True)
    found: dict[str, Any] = {}
    for match, info in filesystem.glob(path, detail=True).items():
        is_folder = info["type"] == "directory"
        found |= filesystem.find(match, detail=True) if is_folder else {match: info}
    return re.split(r"[*?\[]", path)[0].rpartition("/")[0], found


@contextmanager
def _translated(address: str) -> Iterator[None]:
    """Each filesystem raises errors of its own, and may quote the password."""
    try:
        yield
    except (EigenflowError, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, FileNotFoundError):
            reason = "it does not exist"
        if "://" in address and (password := urlsplit(address).password):
            reason = reason.replace(password, MASK)
        message = f"Cannot read {redact(address)}: {redact(reason).rstrip('.')}."
        if re.search("Connect|Timeout", " ".join(kind.__name__ for kind in type(error).__mro__)):
            raise TransientError(message) from None
        raise UnreadableError(message) from None
