"""Keep a query from changing a database. It may come from a stored run, and so from anyone."""

import re
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenflow.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

GUARDED = ("sqlite", "postgresql")
"""The databases that are themselves made to refuse a change. Others are only never committed."""

_SELECT = re.compile(r"(?is)(?:[\s(]|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|values|table)\b")
_SQLITE_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_VOLATILE = """
    SELECT proname FROM pg_catalog.pg_proc
    WHERE provolatile = 'v' AND NOT 'internal'::regtype::oid = ANY (proargtypes)
    AND prorettype <> 'trigger'::regtype
    AND NOT (pronamespace = 'pg_catalog'::regnamespace AND proname IN ('random', 'clock_timestamp'))
"""


def dialect(data: str) -> str:
    """
    >>> dialect("postgres://db/shop"), dialect("mysql+pymysql://db/shop")
    ('postgresql', 'mysql')
    """
    name = data.partition("://")[0].partition("+")[0].lower()
    return "postgresql" if name == "postgres" else name


def one_select(query: str) -> str:
    """A second statement could end the transaction. Databases differ on where quotes end."""
    statement = query.strip().rstrip("; \t\r\n")
    if ";" in statement or not _SELECT.match(statement):
        raise InputError(
            "query: give one SELECT statement, with no semicolon inside it, even in quotes or "
            "comments. Eigenflow only reads."
        )
    return statement


def sqlite_url(path: Path) -> "URL":
    from sqlalchemy import URL

    return URL.create("sqlite", database=path.absolute().as_uri(), query={"mode": "ro", "uri": "1"})


def guarded(connection: "Connection", statement: str) -> "Connection":
    if connection.dialect.name == "sqlite":
        driver: Any = connection.connection.driver_connection
        driver.set_authorizer(_authorise)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        _refuse_volatile(connection, statement.lower())
    return connection


def _authorise(action: int, table: str | None, *_: Any) -> int:
    # Functions such as json_each declare a table, which asks for this and writes nothing.
    declares = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _SQLITE_READS or declares else sqlite3.SQLITE_DENY


def _refuse_volatile(connection: "Connection", statement: str) -> None:
    """A read-only transaction still lets functions write files, end sessions or open others."""
    if 'u&"' in statement:
        raise InputError("query: write names plainly, without U&.")
    for name in connection.exec_driver_sql(_VOLATILE).scalars().all():
        # `value.f` calls a function too, and a comment may stand wherever a space may.
        called = rf'{re.escape(name.lower())}"?\s*(\(|--|/\*)'
        dotted = rf'\.\s*("?{re.escape(name.lower())}\b|--|/\*)'
        if name.lower() in statement and re.search(f"(?<![a-z_]){called}|{dotted}", statement):
            raise InputError(
                f"query: {name} is a volatile function, which could change the database. "
                "Leave it out, or put the query in a view and select from that."
            )
