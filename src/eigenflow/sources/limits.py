"""How large a table may be. Past a limit it is refused before the work starts."""

from eigenflow.errors import InputError

GIGABYTE = 10**9
MAX_DOWNLOAD_BYTES = 20 * GIGABYTE
MAX_TABLE_BYTES = 8 * GIGABYTE
"""Of a table that is read whole, after decompression."""
MAX_WORKBOOK_BYTES = 2 * GIGABYTE
"""Of the XML inside a workbook."""
MAX_EXPANSION = 500
"""Of a compressed file that unpacks to more than a quarter of a gigabyte."""
MAX_LINE_BYTES = 2**24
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


def check_unpacked(size: int, packed_size: int) -> None:
    check_bytes(size, MAX_TABLE_BYTES, "The unpacked table")
    if size > max(GIGABYTE // 4, MAX_EXPANSION * packed_size):
        raise InputError(
            f"The file unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a real table, unpack it first."
        )


def check_line(size: int, line: int) -> None:
    if size > MAX_LINE_BYTES:
        raise InputError(
            f"Line {line:,} is longer than the limit of {MAX_LINE_BYTES // 2**20} MB. "
            "Check that the file is a table with one row per line."
        )
