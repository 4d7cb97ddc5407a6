"""Write a table that arrives in pieces, in the format that the file's ending names."""

import glob
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from eigenflow.errors import InputError
from eigenflow.runtime.home import replacing
from eigenflow.shipping.spreadsheet import escape_formulas
from eigenflow.shipping.vector_column import vector_columns, with_text

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = ".parquet"


def check_destination(path: Path, source: str) -> None:
    """Refuse, before any work is done, a file that `write` cannot or must not write."""
    if path.suffix.lower() not in (*_SEPARATORS, _PARQUET):
        raise InputError(f"Cannot tell the format of {path}. End it in .csv, .tsv or .parquet.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it first.")
    inputs = [Path(name) for name in (source, *glob.glob(source, recursive=True))]  # noqa: PTH207
    for taken in (path, path.parent) if path.exists() else ():
        if any(other.exists() and other.samefile(taken) for other in inputs):
            raise InputError(f"{path} is part of the input, which would be lost. Name another.")


def write(pieces: Iterable[pd.DataFrame], path: Path | None) -> int:
    """Replace `path` once all is written, or print CSV. Returns the number of rows."""
    if path is None:
        return _write_text(pieces, sys.stdout.buffer, ",")
    with replacing(path.resolve()) as draft, draft.open("wb") as stream:
        if path.exists():
            draft.chmod(path.stat().st_mode)
        if path.suffix.lower() == _PARQUET:
            return _write_parquet(pieces, stream)
        return _write_text(pieces, stream, _SEPARATORS[path.suffix.lower()])


def _write_text(pieces: Iterable[pd.DataFrame], stream: BinaryIO, separator: str) -> int:
    rows = 0
    for number, piece in enumerate(map(with_text, pieces)):
        safe = escape_formulas(piece.astype(dict.fromkeys(piece.select_dtypes("bool"), str)))
        if number == 0:
            stream.write(
                safe.head(0).to_csv(index=False, sep=separator, lineterminator="\n").encode()
            )
        # Arrow prints numbers ten times as fast as pandas, but it quotes either all text or none.
        special = f'["\r\n{separator}]'
        texts = (safe[name].astype("string") for name in _text_columns(safe))
        quoting = "needed" if any(text.str.contains(special).any() for text in texts) else "none"
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
        csv.write_csv(_arrow(safe), stream, options)
        rows += len(piece)
    stream.flush()
    return rows


def _write_parquet(pieces: Iterable[pd.DataFrame], stream: BinaryIO) -> int:
    rows, writer = 0, None
    with ExitStack() as stack:
        for table in map(_arrow, pieces):
            writer = writer or stack.enter_context(parquet.ParquetWriter(stream, table.schema))
            writer.write_table(table)
            rows += len(table)
    return rows


def _arrow(piece: pd.DataFrame) -> pa.Table:
    """Text stays text even in a chunk of missing values, so that all chunks have one schema."""
    typed = piece.astype(dict.fromkeys(_text_columns(piece), "string"))
    return pa.Table.from_pandas(typed, preserve_index=False).replace_schema_metadata()


def _text_columns(piece: pd.DataFrame) -> list[str]:
    kinds = piece.dtypes.drop(vector_columns(piece))
    return [str(name) for name, dtype in kinds.items() if dtype.kind not in "biuf"]
