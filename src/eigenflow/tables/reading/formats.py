"""The file formats other than delimited text. A new format is one more entry in `FORMATS`."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError, brief
from eigenflow.sources import limits
from eigenflow.tables.cells import Raw
from eigenflow.tables.names import Spellings, mentioned
from eigenflow.tables.reading import files, frames
from eigenflow.tables.reading.tidy import assemble
from eigenflow.tables.records import Known

START_BYTES = 2**18
"""An ARFF file may begin with pages of comments."""
_ATTRIBUTE = re.compile(r"""(?i)@attribute +('.*?'|".*?"|[^ {]++) *(\{.*\}|\w+)""")


@dataclass(frozen=True)
class Request:
    """A file, and what is known of its columns."""

    path: Path
    config: Config
    known: Known


@dataclass(frozen=True)
class Format:
    name: str
    start: bytes
    """A pattern for the file's first bytes, since endings mislead and downloads have none."""
    reader: Callable[[Request], Raw]
    extra: str = ""
    """The extra of ours that installs its library."""

    def read(self, request: Request) -> Raw:
        try:
            return self.reader(request)
        except (EigenflowError, MemoryError):
            raise
        except Exception as error:  # Each library has errors of its own.
            if isinstance(error, ImportError) and self.extra:
                raise InputError(
                    f"A library for {self.name} files is missing. Install eigenflow[{self.extra}]."
                ) from None
            raise InputError(
                f"The {self.name} file is damaged or cut short ({brief(error)}). "
                "Download or save it again."
            ) from None


def format_of(start: bytes) -> Format | None:
    return next((form for form in FORMATS if re.match(form.start, start)), None)


def _check_cells(cells: int) -> None:
    limits.check_bytes(8 * cells, limits.MAX_TABLE_BYTES, "The unpacked table")


def _workbook(request: Request) -> Raw:
    from eigenflow.tables.reading.workbooks import read_sheet

    known = request.known.naming(mentioned(request.config))
    return assemble(*read_sheet(request.path, request.config, known), known)


def _refused(kind: str, _: Request) -> Raw:
    raise files.not_a_table(kind)


def _parquet(request: Request) -> Raw:
    from pyarrow import parquet

    with request.path.open("rb") as stream, parquet.ParquetFile(stream) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_cells(sum(group.total_byte_size for group in groups) // 8)
        _check_cells(frames.parquet_cells(file.metadata))
        # Arrow takes several times the memory of the lists that it decodes at once.
        batches = file.iter_batches(frames.parquet_rows(file.metadata))
        return frames.from_arrow(pa.Table.from_batches(batches, file.schema_arrow))


def _feather(opener: Callable[[Any], Any], request: Request) -> Raw:
    with pa.OSFile(str(request.path)) as stream, opener(stream) as file:
        is_file = hasattr(file, "get_batch")
        batches, size = [], 0
        for batch in map(file.get_batch, range(file.num_record_batches)) if is_file else file:
            _check_cells((size := size + batch.nbytes) // 8)
            batches.append(batch)
        return frames.from_arrow(pa.Table.from_batches(batches, file.schema))


def _first_feather(request: Request) -> Raw:
    from pyarrow import feather

    return frames.from_arrow(feather.read_table(request.path))


def _npy(request: Request) -> Raw:
    with request.path.open("rb") as stream:
        if re.search(rb"'\|O'", stream.readline(START_BYTES)):
            raise InputError(
                "The NumPy file holds pickled objects, which could run someone else's code. "
                "Save an array of numbers or strings."
            )
    array = np.load(request.path, mmap_mode="r", allow_pickle=False)
    if array.ndim not in (1, 2):
        raise InputError(
            f"The array has the shape {array.shape}, and a table has rows and columns. "
            "Save array.reshape(len(array), -1)."
        )
    _check_cells(array.size)
    limits.check_columns(array.shape[1] if array.ndim == 2 else 1)
    return frames.from_frame(pd.DataFrame(np.array(array, order="F"), copy=False))


def _json_lines(request: Request) -> Raw:
    from pyarrow import json as arrow_json

    with request.path.open("rb") as stream:
        try:
            blocks = arrow_json.ReadOptions(block_size=limits.MAX_LINE_BYTES)
            table = arrow_json.read_json(stream, blocks)
        except pa.ArrowInvalid:  # Arrow wants one type in a column, and JSON does not.
            stream.seek(0)
            return frames.from_frame(pd.json_normalize(list(_records(stream))))
    if table.num_rows == 1 and any(map(pa.types.is_nested, table.schema.types)):
        raise _no_json_lines(1)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return frames.from_arrow(table)


def _records(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(iter(partial(stream.readline, limits.MAX_LINE_BYTES), b""), 1):
        try:
            yield from [{**json.loads(line)}] if line.strip() else []
        except (ValueError, TypeError):
            raise _no_json_lines(number) from None


def _no_json_lines(line: int) -> InputError:
    return InputError(
        f"The file is JSON, but line {line:,} is not one row of a table. Save it as JSON Lines, "
        f"with an object of at most {limits.MAX_LINE_BYTES // 2**20} MB on each line."
    )


def _arff(request: Request) -> Raw:
    import arff

    with request.path.open(encoding=request.config.encoding or "utf-8-sig", errors="replace") as f:
        lines = sum(1 for _ in f)
        f.seek(0)
        content = arff.load(map(_declaration, f), return_type=arff.DENSE_GEN)
        names, kinds = zip(*content["attributes"], strict=True)
        limits.check_columns(len(names))
        _check_cells(4 * lines * len(names))  # The library makes an object of each cell.
        frame = pd.DataFrame(list(content["data"]), columns=names)
    nominal = [name for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)]
    return frames.from_frame(frame.astype(dict.fromkeys(nominal, "category")))


def _declaration(line: str) -> str:
    """An ARFF line as the library takes it, which is stricter than Weka and knows no dates."""
    if not line.lstrip().startswith("@"):
        return line
    if not (attribute := _ATTRIBUTE.match(line := line.strip().replace("\t", " "))):
        return re.sub(r"(?i)^@relation.*", "@relation table", line)
    name, kind = attribute[1], attribute[2]
    if kind.lower() == "relational":
        raise InputError(f"The ARFF attribute {name} holds tables in its cells. Flatten it.")
    # The library would cut the fraction off an `integer`.
    kind = {"date": "string", "integer": "numeric"}.get(kind.lower(), kind)
    return f"@attribute {name} {kind}"


def _survey(function: str, request: Request) -> Raw:
    import pyreadstat

    read = partial(getattr(pyreadstat, function), request.path, encoding=request.config.encoding)
    _, about = read(metadataonly=True)
    _check_cells((about.number_rows or 0) * about.number_columns)
    frame, about = read()
    config, spellings = request.config, Spellings(frame.columns)
    as_codes, as_labels = (
        {name for one in given for name in spellings.matching(one)}
        for given in (
            (*config.numeric, config.weights or "", config.time or ""),
            (*config.categorical, *config.ordinal, *request.known.verbatim),
        )
    )
    if config.task == "regression" or config.threshold is not None:
        as_codes.update(spellings.matching(config.target or ""))
    as_codes.update(request.known.model.numeric if request.known.model else ())
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].dropna().unique()
        # A measurement may have labels for a few special values, such as 99 for "refused".
        mostly = 2 * sum(code in labels for code in codes) > len(codes)
        if name not in as_codes and (mostly or name in as_labels):
            spelled = {code: labels.get(code) or frames.spell(code) for code in codes}
            frame[name] = frame[name].map(spelled).astype("category")
    return frames.from_frame(frame)


_BOM = rb"(?:\xef\xbb\xbf)?"
PARQUET = Format("Parquet", rb"PAR1[^\w,;\t| ]", _parquet)
FORMATS = (
    PARQUET,
    Format("Excel", rb"PK\x03\x04|\xd0\xcf\x11\xe0", _workbook),
    Format("Feather", rb"ARROW1\0", partial(_feather, pa.ipc.open_file)),
    Format("Feather", rb"FEA1\0", _first_feather),
    Format("Arrow", rb"\xff{4}", partial(_feather, pa.ipc.open_stream)),
    Format("NumPy", rb"\x93NUMPY", _npy),
    Format("JSON Lines", _BOM + rb'\s*\{[ \t]*"[^"\n]*"\s*:', _json_lines),
    Format("ARFF", rb"(?i)" + _BOM + rb"(?:\s|%[^\n]*\n)*+@relation\s", _arff),
    Format("SPSS", rb"\$FL[23]@\(#\)", partial(_survey, "read_sav"), "surveys"),
    Format("Stata", rb"<stata_dta>|[h-s][\x01\x02]\x01\0", partial(_survey, "read_dta"), "surveys"),
    Format("HDF5", rb"\x89HDF", partial(_refused, "an HDF5 file")),
    Format("pickle", rb"\x80[\x04\x05]\x95", partial(_refused, "a pickle")),
)
"""The first whose pattern matches a file reads it."""
