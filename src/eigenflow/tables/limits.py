"""How large a table may be. Past a limit it is refused before the work starts."""

from eigenflow.errors import InputError

GIGABYTE = 10**9
MAX_DOWNLOAD_BYTES = 20 * GIGABYTE
MAX_TABLE_BYTES = 8 * GIGABYTE
"""Of a table that is read whole, after decompression."""
MAX_WORKBOOK_BYTES = 2 * GIGABYTE
"""Of the XML inside a workbook."""
MAX_COLUMNS = 100_000


def check_bytes(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise InputError(
            f"{subject} is larger than the limit of {limit / GIGABYTE:g} GB. "
            "Use a sample of its rows, or save it in several parts."
        )


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The table has {count:,} columns; the limit is {MAX_COLUMNS:,}. "
            "If its columns are the samples, transpose it."
        )
