"""A table as a study or a model takes it: samples in rows, with their labels beside them."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

from eigenflow.config import Config
from eigenflow.config.sections import ColumnSettings
from eigenflow.errors import InputError
from eigenflow.sources.addresses import Content, open_source
from eigenflow.sources.parts import check_digest
from eigenflow.tables.cells import Raw, as_text
from eigenflow.tables.reading import transposing
from eigenflow.tables.reading.content import read_whole
from eigenflow.tables.reading.joining import joined, numbering
from eigenflow.tables.reading.shapes import take
from eigenflow.tables.records import NOTHING, Known

_NOTATION = {"sheet", "separator", "decimal", "encoding", "header", "skip_rows", "missing"}


def read_arranged(content: Content, config: Config, known: Known = NOTHING) -> tuple[Raw, str]:
    """All cells, and the digest of the content and the labels."""
    alone = config.model_copy(update={"sha256": None}) if config.labels else config
    if config.transpose or (config.transpose is None and _lies_as_studied(content, config, known)):
        raw, digest = _read_in_columns(content, alone)
        raw = transposing.transposed(raw)
    else:
        raw, digest = read_whole(content, alone, known)
        if config.transpose is None and not (known.model or config.labels):
            raw = transposing.offered(raw, config)
    if config.labels:
        labels, of_labels = read_labels(config)
        # A frame's own digest leaves out its index, which here decides the join.
        indexes = "".join(f" {n.tolist()}" for n in map(numbering, (raw, labels)) if n is not None)
        digest = hashlib.sha256(f"{digest} {of_labels}{indexes}".encode()).hexdigest()
        check_digest(digest, config.sha256)
        raw = joined(raw, labels, config, known)
    return raw, digest


def _lies_as_studied(content: Content, config: Config, known: Known) -> bool:
    """Whether new samples lie in columns, as those of the model's study did."""
    if not (known.model and known.model.transposed):
        return False
    raw, _ = _read_in_columns(content, config.model_copy(update={"sha256": None}))
    return transposing.lists_in_rows(raw, known.model.columns)


def _read_in_columns(content: Content, config: Config) -> tuple[Raw, str]:
    # The columns that the config names are rows here, and no clue to the header.
    plain = Config(**config.model_dump(include={*_NOTATION, "sha256"}))
    raw, digest = read_whole(content, plain)
    if not raw.reading or not raw.header:
        return raw, digest

    def from_line(skipped: int) -> Raw:
        lines = {"header": False, "skip_rows": skipped}
        return read_whole(content, plain.model_copy(update=lines))[0]

    # The samples' classes may have been taken for the header, for a title or for units.
    skipped = raw.reading["skip_rows"]
    if transposing.has_classes_as_header(raw):
        return from_line(skipped), digest
    if skipped and config.skip_rows is None:
        with suppress(InputError):  # A real title is narrower than the table.
            above = from_line(skipped - 1)
            is_row = len(above.columns) == len(raw.columns) and all(_row(above, 0)[1:])
            if is_row and _row(above, 1)[-1] in raw.columns:
                return _with_cells(raw, take(above, np.delete(np.arange(above.rows), 1))), digest
    return _with_cells(raw, from_line(skipped + 1)) if raw.notes else raw, digest


def _row(raw: Raw, row: int) -> list[str]:
    return [as_text(cells[row : row + 1])[0].as_py() or "" for cells in raw.columns.values()]


def _with_cells(raw: Raw, body: Raw) -> Raw:
    """The header of `raw` above the rows of `body`, which lacks nothing that `raw` left out."""
    columns = dict(zip(raw.columns, body.columns.values(), strict=False))
    return replace(raw, columns=columns, findings=body.findings, notes=())


def read_labels(config: Config) -> tuple[Raw, str]:
    """How the first table is written says nothing of the second."""
    roles = config.model_dump(include=set(ColumnSettings.model_fields))
    own = Config(data=config.labels, **roles)
    try:
        return read_whole(open_source(own), own, Known(are_labels=True))
    except InputError as error:
        raise InputError(f"labels: {error}") from None
