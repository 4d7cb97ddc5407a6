"""Tables whose samples lie in columns, as in omics and spectroscopy."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import limits
from eigenflow.tables.cells import Cells, Raw, as_text
from eigenflow.tables.names import Spellings, listing, unique_names
from eigenflow.tables.numbers import Notation, read_numbers

SAMPLE = "sample"
_PROBED = 200
_FEATURES = re.compile(
    r"(?i)(gene|probe|probe ?set|transcript|metabolite|peak|feature|otu|wave(length|number)|ppm"
    r"|m/z)s?([ _.-]?(id|name|symbol|nm|\(.*\)))?|id_ref"
)
_CLASSES = re.compile(r"(?i)(class|label|group|condition|treatment|phenotype|genotype)(e?s)?")
_OFFER = "pass --transpose; if they do lie in rows, --no-transpose."


def transposed(raw: Raw) -> Raw:
    """A row for each column, named in `SAMPLE`. The column that names the rows gives the header."""
    limits.check_columns(raw.rows)
    naming = _naming(raw)
    others = [name for name in raw.columns if name != naming and name not in raw.row_names]
    notes = [name for name in others if has_words(raw.columns[name]).mean() > 0.5]
    notes = notes if 2 * len(notes) < len(others) else []
    if not (samples := [name for name in others if name not in notes]):
        raise InputError("The table has one column, so it cannot be transposed. Check --separator.")
    header = _spelled(raw.columns[naming]) if naming else map(str, range(raw.rows))
    names, findings = unique_names(header)
    columns = dict(zip(names, _rows([raw.columns[name] for name in samples]), strict=True))
    row_names: tuple[str, ...] = ()
    if raw.header:
        row_names = (f"{SAMPLE} name" if Spellings(names).candidates(SAMPLE) else SAMPLE,)
        columns = {row_names[0]: pa.array(samples)} | columns
    if notes:
        message = f"{listing(notes)}: words that describe the features, so taken for no sample."
        findings.append(Finding("annotation-columns", message, tuple(notes)))
    # Repeated names of samples are no concern of the columns', and must not reach MLflow.
    kept = [finding for finding in raw.findings if finding.code != "repeated-names"]
    turned = replace(raw, columns=columns, header=bool(naming), row_names=row_names, index=None)
    return replace(turned, findings=(*kept, *findings))


def lists_in_rows(raw: Raw, names: Collection[str]) -> bool:
    """Whether more of these columns' names are cells of the first column than are its header."""
    if not (naming := _naming(raw)) or all(name in raw.columns for name in names):
        return False
    above = Spellings(raw.columns)
    if not (absent := [name for name in names if not above.candidates(name)]):
        return False
    cells = Spellings(_spelled(raw.columns[naming][: limits.MAX_COLUMNS]))
    return sum(bool(cells.candidates(name)) for name in absent) > len(names) - len(absent)


def feature_names(raw: Raw) -> str | None:
    """The column that would name the features, if the samples could lie in columns at all."""
    if len(raw.columns) < 4 or raw.rows > limits.MAX_COLUMNS:
        return None
    return _naming(raw) if has_words(next(reversed(raw.columns.values()))).mean() <= 0.2 else None


def offered(raw: Raw, config: Config) -> Raw:
    """Refuses a table whose samples plainly lie in columns, and notes one where they may."""
    if not (naming := feature_names(raw)):
        return raw
    # A row of classes may have been taken for units, or for a header with few different names.
    above = [note[0] for note in raw.notes[:1] if len(note) > 2]
    above += [naming] if _header_repeats(raw) else []
    if target := config.target:
        is_row = Spellings(above).candidates(target) or lists_in_rows(raw, [target])
        if is_row:
            raise InputError(
                f"target: {target!r} names a row, not a column. If the samples lie in columns, "
                + _OFFER
            )
        return raw
    first = _spelled(raw.columns[naming][:_PROBED])
    if any(map(_CLASSES.fullmatch, above + (first[:1] if len({*first}) == len(first) else []))):
        raise InputError(
            "A row at the top holds the samples' classes, so the samples seem to lie in columns. "
            f"If so, {_OFFER}"
        )
    if not (_FEATURES.fullmatch(naming) or any(map(_are_classes, raw.notes[:1]))):
        return raw
    message = (
        f"The rows, named in {naming!r}, look like features, yet PCA takes them for the samples. "
        f"If the samples lie in columns, {_OFFER}"
    )
    finding = Finding("samples-in-columns", message, (naming,), attention=True)
    return replace(raw, findings=(*raw.findings, finding))


def has_classes_as_header(raw: Raw) -> bool:
    return _header_repeats(raw) and bool(_CLASSES.fullmatch(next(iter(raw.columns))))


def _header_repeats(raw: Raw) -> bool:
    repeats = sum(len(f.columns) for f in raw.findings if f.code == "repeated-names")
    return 2 * repeats >= len(raw.columns)


def _are_classes(note: tuple[str, ...]) -> bool:
    """Whether the different cells of a row are a name and a few words too long for units."""
    return 3 <= len(note) <= 6 and all(re.fullmatch(r"[^\W\d][\w -]{4,}", cell) for cell in note)


def _naming(raw: Raw) -> str | None:
    """The column that names the rows: by words, by codes, or by positions on an axis."""
    if raw.row_names:
        return raw.row_names[0]
    name, cells = next(iter(raw.columns.items()))
    if has_words(cells).mean() > 0.5 or _FEATURES.fullmatch(name):
        return name
    values = read_numbers(cells, Notation(assumed=".")).values
    steps = np.diff(values := values[~np.isnan(values)])
    is_axis = len(values) > 4 and ((steps > 0).all() or (steps < 0).all())
    return name if raw.header and (is_axis or name.startswith("Unnamed")) else None


def has_words(cells: Cells) -> np.ndarray:
    """Which of the first cells hold words."""
    head = cells[:_PROBED]
    words = read_numbers(head, Notation(assumed=".")).words
    return np.zeros(len(head), bool) if words is None else words


def _spelled(cells: Cells) -> list[str]:
    return as_text(cells).fill_null("").to_pylist()


def _rows(columns: list[Cells]) -> list[Cells]:
    """Each row of these columns as a column."""
    if all(pa.types.is_integer(c.type) or pa.types.is_floating(c.type) for c in columns):
        numbers = [cells.to_numpy(zero_copy_only=False) for cells in columns]
        return list(map(pa.array, np.stack(numbers, axis=1, dtype=float)))
    texts = (pa.chunked_array(as_text(cells).cast(pa.large_string())) for cells in columns)
    joined = pa.concat_arrays([chunk for text in texts for chunk in text.chunks])
    width = len(columns)
    turned = joined.take(np.arange(len(joined)).reshape(width, -1).T.ravel())
    return [turned[start : start + width] for start in range(0, len(turned), width)]
