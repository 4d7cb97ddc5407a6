"""The archive file: a zip of runs and models, with a manifest that lists every other entry.

    manifest.json
    runs/RUN_ID/run.json
    runs/RUN_ID/artifacts/...
    models/MODEL_ID/...

An archive may come from anyone. `open_archive` returns only once all of it has been checked.
"""

import hashlib
import json
import lzma
import re
import shutil
import stat
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from pydantic import ValidationError

from eigenflow import __version__
from eigenflow.errors import InputError
from eigenflow.tracking.archive.records import FORMAT, Manifest, RunRecord

MANIFEST = "manifest.json"
MAX_BYTES = 20 * 2**30
"""All entries together, unpacked."""
MAX_RECORD_BYTES = 128 * 2**20
"""Of an entry that is read into memory."""
MAX_ENTRIES = 500_000

_ENTRY = re.compile(r"(runs/[0-9a-f]{32}/artifacts|models/m-[0-9a-f]{32})/(.+)")
_UNREADABLE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


def artifacts_of(run_id: str) -> str:
    return f"runs/{run_id}/artifacts"


def files_of(model_id: str) -> str:
    return f"models/{model_id}"


def _record_of(run_id: str) -> str:
    return f"runs/{run_id}/run.json"


class ArchiveWriter:
    def __init__(self, file: ZipFile) -> None:
        self._file = file
        self._runs: list[str] = []
        self._digests: dict[str, str] = {}

    def add_run(self, run: RunRecord) -> None:
        content = run.model_dump_json().encode()
        self._file.writestr(_record_of(run.id), content, ZIP_DEFLATED)
        self._digests[_record_of(run.id)] = hashlib.sha256(content).hexdigest()
        self._runs.append(run.id)

    def add_folder(self, folder: str, source: Path) -> None:
        for path in sorted(path for path in source.rglob("*") if path.is_file()):
            name = f"{folder}/{path.relative_to(source).as_posix()}"
            self._file.write(path, name, ZIP_DEFLATED)
            with path.open("rb") as content:
                self._digests[name] = hashlib.file_digest(content, "sha256").hexdigest()

    def finish(self, experiment: str, experiment_tags: dict[str, str]) -> None:
        manifest = Manifest(
            eigenflow_archive=FORMAT,
            written_by=__version__,
            experiment=experiment,
            experiment_tags=experiment_tags,
            runs=self._runs,
            sha256=self._digests,
        )
        self._file.writestr(MANIFEST, manifest.model_dump_json(indent=1), ZIP_DEFLATED)
        _check_entries(self._file.infolist())  # Better now than when it is the only copy.


class Archive:
    """A checked archive. `run_ids` has each parent before its children."""

    def __init__(self, file: ZipFile) -> None:
        self._file = file
        _check_entries(file.infolist())
        self.manifest = _manifest(file)
        _check_digests(file, self.manifest.sha256)
        self._folders: dict[str, list[str]] = defaultdict(list)
        self.run_ids = self._check_runs()

    def run(self, run_id: str) -> RunRecord:
        return RunRecord.model_validate_json(self._file.read(_record_of(run_id)))

    def unpack(self, folder: str, target: Path) -> None:
        for name in self._folders[folder]:
            (path := target / name).parent.mkdir(parents=True, exist_ok=True)
            with self._file.open(f"{folder}/{name}") as content, path.open("wb") as copy:
                shutil.copyfileobj(content, copy)

    def _check_runs(self) -> list[str]:
        strays = set(self.manifest.sha256)
        folders: set[str] = set()
        parents: dict[str, list[str]] = {}
        for run_id in self.manifest.runs:
            if _record_of(run_id) not in strays or (run := self.run(run_id)).id != run_id:
                raise ValueError(f"the record of run {run_id} is missing")
            strays.remove(_record_of(run_id))
            folders |= {artifacts_of(run_id), *(files_of(model.id) for model in run.models)}
            parents[run_id] = [run.parent] if run.parent else []
        for name in sorted(strays):
            if not (match := _ENTRY.fullmatch(name)) or match[1] not in folders:
                raise ValueError(f"{name!r} belongs to no run or model")
            self._folders[match[1]].append(match[2])
        try:
            return [run for run in TopologicalSorter(parents).static_order() if run in parents]
        except CycleError:
            raise ValueError("a run is its own ancestor") from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give one that `eigenflow export` wrote.")
    with path.open("rb") as content, ExitStack() as stack:
        try:
            archive = Archive(stack.enter_context(ZipFile(content)))
        except InputError as error:
            raise InputError(f"Cannot import {path}: {error} Nothing was written.") from None
        except _UNREADABLE as error:
            raise InputError(
                f"{path} is damaged or is not an Eigenflow archive: {reason(error)}. "
                "Nothing was written. Export or copy it again."
            ) from None
        yield archive


def reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))[:100]!r} is invalid ({first['msg']})"
    return str(error)[:300] or "it ends too soon"


def is_safe(name: str) -> bool:
    """Whether an entry stays in its folder, on disk and in the URL of an upload."""
    while (decoded := unquote(name)) != name and len(name) < 1000:
        name = decoded
    parts = name.split("/")
    return (
        len(name.encode()) < 1000
        and not re.search(r"[\x00-\x1f\\]", name)
        and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in parts)
    )


def _check_entries(entries: list[ZipInfo]) -> None:
    """From the zip's directory alone. `zipfile` never unpacks more than an entry declares."""
    if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise InputError(
            f"an archive holds at most {MAX_ENTRIES:,} files and {MAX_BYTES // 2**30} GiB. "
            "Export the studies one by one."
        )
    names: set[str] = set()
    for entry in entries:
        name = entry.orig_filename
        if not is_safe(name) or stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(f"the path {name[:200]!r} is not a plain file inside its folder.")
        if entry.file_size > MAX_RECORD_BYTES and not _ENTRY.fullmatch(name):
            raise InputError(f"{name} is larger than {MAX_RECORD_BYTES // 2**20} MiB.")
        if name in names:
            raise ValueError(f"{name!r} is there twice")
        names.add(name)
    if both := names & {str(folder) for name in names for folder in PurePosixPath(name).parents}:
        raise ValueError(f"{min(both)!r} is both a file and a folder")


def _manifest(file: ZipFile) -> Manifest:
    if MANIFEST not in file.namelist():
        raise ValueError(f"it has no {MANIFEST}")
    document = json.loads(file.read(MANIFEST))
    found = document.get("eigenflow_archive") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InputError(f"it has format {found}, and this Eigenflow reads {FORMAT}. Upgrade it.")
    return Manifest.model_validate(document)


def _check_digests(file: ZipFile, digests: dict[str, str]) -> None:
    if odd := (set(file.namelist()) - {MANIFEST}) ^ set(digests):
        state = "missing" if min(odd) in digests else "not in the manifest"
        raise ValueError(f"{min(odd)!r} is {state}")
    for name, expected in digests.items():
        digest = hashlib.sha256()
        with file.open(name) as content:
            while block := content.read(2**20):
                digest.update(block)
        if digest.hexdigest() != expected:
            raise ValueError(f"{name!r} does not match its checksum")
