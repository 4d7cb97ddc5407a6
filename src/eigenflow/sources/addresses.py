"""The kinds of address that `data` may be. A new kind is one more entry in `SOURCES`."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from urllib.parse import unquote, urlsplit

import pandas as pd

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError, suggest
from eigenflow.runtime.redaction import redact
from eigenflow.sources.database import fetch, is_database
from eigenflow.sources.generated import GENERATED
from eigenflow.sources.parts import Part, find_parts, local_part, names_one_file
from eigenflow.sources.sparse import SparseRows, saved_matrix

Content: TypeAlias = pd.DataFrame | SparseRows | list[Part]
"""A table's cells in memory, which nobody may change, or the files that hold them."""

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
_lent: dict[str, pd.DataFrame | SparseRows] = {}


@dataclass(frozen=True)
class Source:
    claims: Callable[[str], bool]
    """Whether an address is of this kind."""
    open: Callable[[str, ReadingSettings], Content]
    name: Callable[[str], str]
    """What to call a study of the table."""
    remote: bool = False
    """Whether opening it takes a network, so may be slow or need a retry."""


def address(settings: ReadingSettings) -> str:
    if not settings.data:
        raise InputError("This study names no table. Pass one with --data TABLE.")
    return settings.data


def source_of(data: str) -> Source:
    return next(source for source in SOURCES.values() if source.claims(data))


def open_source(settings: ReadingSettings) -> Content:
    data = address(settings)
    if settings.query and not is_database(data):
        raise InputError("query needs a database's URL as the table, such as sqlite:///shop.db.")
    content = source_of(data).open(data, settings)
    return (isinstance(content, list) and saved_matrix(content)) or content


def default_name(data: str) -> str:
    """What to call a study of this table.

    >>> default_name("https://example.org/red%20wine.csv.gz?sig=abc")
    'red wine'
    >>> default_name("s3://bucket/trips/*.parquet")
    'trips'
    """
    return source_of(data).name(data)


def is_url(data: str) -> bool:
    return data.lower().startswith(("http://", "https://"))


@contextmanager
def lend(frame: pd.DataFrame | SparseRows) -> Iterator[str]:
    """Yield an address by which this process can read `frame`, which is no fit flow parameter."""
    if not isinstance(frame, pd.DataFrame | SparseRows):
        raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    data = f"dataframe:{uuid.uuid4().hex}"
    _lent[data] = frame
    try:
        yield data
    finally:
        del _lent[data]


def _borrowed(data: str, _: ReadingSettings) -> Content:
    if data not in _lent:
        raise InputError(
            "This study's table was a DataFrame of an earlier call or another process. "
            "Save it to a file and pass that with --data."
        )
    return _lent[data]


def _bundled(data: str, _: ReadingSettings) -> pd.DataFrame:
    name = data.removeprefix("sklearn:").strip().lower().replace("-", "_")
    if name not in BUNDLED:
        raise InputError(f"scikit-learn bundles no table {name!r}. {suggest(name, BUNDLED)}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    if "target_names" not in bunch:
        return bunch.frame
    return bunch.frame.assign(target=bunch.target_names[bunch.target])


def _generated(data: str, _: ReadingSettings) -> pd.DataFrame:
    if (name := data.removeprefix("generated:").strip().lower()) not in GENERATED:
        raise InputError(f"There is no generated table {name!r}. {suggest(name, GENERATED)}")
    return GENERATED[name]()


def _downloaded(data: str, settings: ReadingSettings) -> list[Part]:
    from eigenflow.sources.download import download

    path, digest = download(data, settings.sha256)
    return [local_part(str(path), digest)]


def _file_name(data: str) -> str:
    path = PurePosixPath(unquote(urlsplit(data).path)) if "://" in data else Path(data)
    name = next((step for step in reversed(path.parts) if "*" not in step), "")
    return Path(name.removesuffix(".gz").removesuffix(".zip")).stem or "table"


SOURCES = {
    "frame": Source(lambda data: data.startswith("dataframe:"), _borrowed, lambda _: "dataframe"),
    "bundled": Source(
        lambda data: data.startswith("sklearn:"), _bundled, lambda data: data.split(":")[1]
    ),
    "generated": Source(
        lambda data: data.startswith("generated:"), _generated, lambda data: data.replace(":", "-")
    ),
    "http": Source(is_url, _downloaded, _file_name, remote=True),
    "database": Source(is_database, fetch, lambda data: _file_name(redact(data)), remote=True),
    "fsspec": Source(
        lambda data: "://" in data, lambda data, _: find_parts(data), _file_name, remote=True
    ),
    "file": Source(names_one_file, lambda data, _: [local_part(data)], _file_name),
    "folder": Source(lambda _: True, lambda data, _: find_parts(data), _file_name),
}
"""The first that claims an address has it. A glob counts as a folder."""
