"""The rows of a SQL query, fetched in batches into a temporary Parquet file.

From there they are read as any file is, and streamed if they are many, so the database is asked
once, however many passes a study takes.
"""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import EigenflowError, InputError, TransientError
from eigenflow.runtime.redaction import MASK, redact
from eigenflow.sources import limits, read_only
from eigenflow.sources.parts import Part, local_part

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

BATCH_CELLS = 500_000
CONNECT_SECONDS = 10
_DIALECTS = {"sqlite", "postgresql", "mysql", "mariadb", "mssql", "oracle"}


class _Fetched(list[Part]):
    """Its file is deleted with it. A plain list could not tell when that is."""


def is_database(data: str) -> bool:
    if "://" not in data:
        return False
    name = read_only.dialect(data)
    return name in _DIALECTS or name in entry_points(group="sqlalchemy.dialects").names


def fetch(data: str, settings: ReadingSettings) -> list[Part]:
    folder, fetched = Path(tempfile.mkdtemp(prefix="eigenflow-")), _Fetched()
    remove = weakref.finalize(fetched, shutil.rmtree, folder, ignore_errors=True)
    try:
        with closing(_batches(data, settings.query)) as batches:
            digest = _write(batches, folder / "rows.parquet")
    except BaseException:
        remove()
        raise
    fetched.append(local_part(str(folder / "rows.parquet"), digest))
    return fetched


def _batches(data: str, query: str | None) -> Generator[pa.RecordBatch, None, None]:
    import sqlalchemy

    statement = read_only.one_select(query) if query else None
    engine, connected = _engine(data), False
    try:
        with engine.connect() as connection:  # Leaving it rolls back.
            connected = True
            if statement is None:
                tables = ", ".join(sqlalchemy.inspect(connection).get_table_names()[:12])
                raise InputError(
                    'A database needs a query, such as --query "SELECT * FROM my_table". '
                    f"Its tables: {tables or 'none'}."
                )
            yield from _rows(read_only.guarded(connection, statement), statement)
    except (EigenflowError, MemoryError):
        raise
    except Exception as error:  # Each driver has errors of its own, which may quote the URL.
        raise _explain(error, data, engine.url, connected) from None


def _rows(connection: "Connection", statement: str) -> Iterator[pa.RecordBatch]:
    # Without parameters, a % or a : in the query means to the driver what it means in SQL.
    streaming = connection.execution_options(stream_results=True, no_parameters=True)
    with streaming.exec_driver_sql(statement) as result:
        names = list(result.keys())
        while rows := result.fetchmany(max(1, min(10_000, BATCH_CELLS // len(names)))):
            yield pa.RecordBatch.from_arrays([*map(_cells, zip(*rows, strict=True))], names)


def _engine(data: str) -> "Engine":
    import sqlalchemy

    name, arguments = read_only.dialect(data), {}
    try:
        url = sqlalchemy.make_url(data)
        url = url.set(drivername="+".join([name, *url.drivername.lower().split("+")[1:]]))
        if "@" in (url.host or ""):
            raise ValueError
        if name == "sqlite":
            url = read_only.sqlite_url(local_part(url.database or ":memory:").file)
        if url.drivername == "postgresql":
            url = url.set(drivername=f"{name}+psycopg{'' if find_spec('psycopg') else 2}")
        if "psycopg" in url.drivername and "connect_timeout" not in url.query:
            arguments["connect_timeout"] = CONNECT_SECONDS
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=arguments)
    except InputError:
        raise
    except ImportError as error:
        needed = (
            "eigenflow[postgres]" if error.name == "psycopg2" else f"the package of {error.name}"
        )
        raise InputError(f"The driver for {name} is missing. Install {needed}.") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError):
        raise InputError(
            f"{redact(data)} is no database URL that SQLAlchemy takes. Write it as "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for an @ in the password."
        ) from None


def _explain(error: Exception, data: str, url: "URL", connected: bool) -> EigenflowError:
    lines = str(getattr(error, "orig", error)).strip().splitlines()
    reason = redact(lines[0].rstrip(".")) if lines else type(error).__name__
    secrets = [url.password, *([] if connected else [url.username, *url.query.values()])]
    for secret in secrets if url.get_backend_name() != "sqlite" else ():
        reason = reason.replace(secret, MASK) if secret and isinstance(secret, str) else reason
    passing = ("refused", "timeout", "timed out", "starting up", "too many", "is locked", "resolv")
    if getattr(error, "connection_invalidated", False) or (
        any(word in reason.lower() for word in passing) and (not connected or "locked" in reason)
    ):
        return TransientError(f"Cannot reach {redact(data)}: {reason}.")
    if connected:
        return InputError(f"The query failed, and changed nothing: {reason}.")
    return InputError(f"Cannot connect to {redact(data)}: {reason}. Check the URL.")


def _cells(values: Sequence[Any]) -> pa.Array:
    """Numbers, truth values, times and lists keep their types. All else is text."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(values)
        if pa.types.is_decimal(cells.type):
            return cells.cast(pa.string()).cast(pa.float64())
        if not (pa.types.is_struct(cells.type) or isinstance(cells.type, pa.BaseExtensionType)):
            return cells
    return _text(values)


def _text(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _write(batches: Iterable[pa.RecordBatch], path: Path) -> str:
    """Returns the digest. Only all batches tell a column's type, so they wait on disk."""
    from pyarrow import parquet

    digest, schemas = hashlib.sha256(), []
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        for batch in batches:
            digest.update(message := batch.serialize())
            waiting.write(message)
            limits.check_bytes(waiting.tell(), limits.MAX_DOWNLOAD_BYTES, "The query's result")
            schemas.append((batch.schema, message.size))
        if not schemas:
            raise InputError("The query gives no rows. Check its conditions.")
        names = schemas[0][0].names
        kinds = [*map(set, zip(*(schema.types for schema, _ in schemas), strict=True))]
        common = pa.schema(zip(names, map(_common, kinds), strict=True))
        digest.update(repr(names).encode())
        waiting.seek(0)
        with parquet.ParquetWriter(path, common, use_dictionary=False) as writer:
            for schema, size in schemas:
                batch = pa.ipc.read_record_batch(pa.py_buffer(waiting.read(size)), schema)
                columns = [*map(_cast, batch.columns, common.types)]
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=common))
    return digest.hexdigest()


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    try:
        schemas = [pa.schema({"": kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:  # SQLite lets one column hold numbers and words.
        return pa.string()


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.string() != cells.type:
        return _text(cells.to_pylist())
    return cells.cast(kind, safe=False)
