"""Where a table comes from: a file, a URL, a bundled set or a lent DataFrame."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import InputError, suggest

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
_lent: dict[str, pd.DataFrame] = {}


@dataclass(frozen=True)
class Fetched:
    """A whole table on the local disk."""

    path: Path
    digest: str
    """SHA-256 of the file's bytes."""


def address(config: Config) -> str:
    if not config.data:
        raise InputError("This study names no table. Pass one with --data TABLE.")
    return config.data


def is_url(data: str) -> bool:
    return data.lower().startswith(("http://", "https://"))


def is_frame(data: str) -> bool:
    return data.startswith(("sklearn:", "dataframe:"))


def default_name(data: str) -> str:
    """What to call a study of this table.

    >>> default_name("https://example.org/red%20wine.csv.gz?sig=abc")
    'red wine'
    >>> default_name("s3://bucket/trips/*.parquet")
    'trips'
    """
    if is_frame(data):
        return data.removeprefix("sklearn:").partition(":")[0]
    path = PurePosixPath(unquote(urlsplit(data).path)) if "://" in data else Path(data)
    name = next((step for step in reversed(path.parts) if "*" not in step), "")
    return Path(name.removesuffix(".gz").removesuffix(".zip")).stem or "table"


@contextmanager
def lend(frame: pd.DataFrame) -> Iterator[str]:
    """Yield an address by which this process can read `frame`, which is no fit flow parameter."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    data = f"dataframe:{uuid.uuid4().hex}"
    _lent[data] = frame
    try:
        yield data
    finally:
        del _lent[data]


def borrow(data: str) -> pd.DataFrame:
    """The frame behind `dataframe:TOKEN` or `sklearn:NAME`. Callers must not change it."""
    if data.startswith("sklearn:"):
        return _bundled(data.removeprefix("sklearn:"))
    if data not in _lent:
        raise InputError(
            "This study's table was a DataFrame of an earlier call or another process. "
            "Save it to a file and pass that with --data."
        )
    return _lent[data]


def _bundled(name: str) -> pd.DataFrame:
    name = name.strip().lower().replace("-", "_")
    if name not in BUNDLED:
        raise InputError(f"scikit-learn bundles no table {name!r}. {suggest(name, BUNDLED)}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    if "target_names" not in bunch:
        return bunch.frame
    return bunch.frame.assign(target=bunch.target_names[bunch.target])


def local_file(data: str) -> Path:
    """The file that `data` names, if it is there."""
    if "://" in data:
        scheme = data.partition("://")[0]
        raise InputError(f"Cannot fetch a {scheme}:// address. Give a path or an http(s) URL.")
    path = Path(data).expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the table's file.")
        if path.is_file():
            return path
        if path.exists():
            raise InputError(f"{path} is a pipe or a device. Save the table to a file first.")
        names = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    hint = suggest(path.name, names) if names else ""
    raise InputError(f"There is no file {path}. {hint if hint.endswith('?') else ''}".strip())


def fetch(config: Config) -> Fetched:
    """The table's file, downloaded if need be, and checked against `config.sha256`."""
    data = address(config)
    if is_url(data):
        from eigenflow.sources.download import download

        path, digest = download(data, config.sha256)
    else:
        path = local_file(data)
        try:
            with path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    check_digest(digest, config)
    return Fetched(path, digest)


def check_digest(digest: str, config: Config) -> None:
    if config.sha256 not in (None, digest):
        raise InputError(
            f"The table's sha256 is {digest}, but the config expects {config.sha256}. "
            "If the table was meant to change, update sha256."
        )
