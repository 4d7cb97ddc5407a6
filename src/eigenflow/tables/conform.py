"""Read new rows as a model knows them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import InputError, suggest
from eigenflow.findings import Finding
from eigenflow.runtime.progress import announce
from eigenflow.sources.addresses import open_source
from eigenflow.sources.sparse import SparseRows
from eigenflow.tables.categories import match_levels, read_categories
from eigenflow.tables.cells import Cells, Raw, as_text, is_blank, is_text
from eigenflow.tables.columns import Column, for_each, numeric_column
from eigenflow.tables.dates import DateFormat, read_days
from eigenflow.tables.names import Spellings, listing
from eigenflow.tables.numbers import Notation, NumberFormat, find_notation, marks_in, read_numbers
from eigenflow.tables.reading.arranging import read_arranged
from eigenflow.tables.reading.content import is_streamed, read_in_turn
from eigenflow.tables.reading.sparse import matrix_chunks
from eigenflow.tables.records import Known, Schema
from eigenflow.tables.repairs import repairs
from eigenflow.tables.weights import read_weights

_ROWS_LEFT_OUT = ("total-row", "footnotes", "units-row", "blank-rows")
_MANY_ROWS = 10
_OTHER_MARK = {".": ",", ",": "."}


def conform_chunks(config: Config, schema: Schema) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The features of `config.data` as in `schema`, and its identifiers as written.

    A large table comes chunk by chunk, in row order. Numeric features are float64 and categorical
    ones are Python strings; a missing value is NaN.
    """
    content = open_source(config)
    if isinstance(content, SparseRows):
        yield from matrix_chunks(content.matrix, schema)
        return
    chunks: Iterable[Raw]
    if streamed := is_streamed(content, config) and not schema.transposed:
        chunks = (raw for raw, _ in read_in_turn(content, config, Known.of(schema)))
    else:
        chunks = [read_arranged(content, config, Known.of(schema))[0]]
    rows, settled, told = 0, False, set[tuple[str, tuple[str, ...]]]()
    for raw in chunks:
        cells = _by_name(raw, schema) if raw.header else _by_position(raw, schema)
        if not settled:
            notation, forms, settled = _notation(raw, cells, config, schema)
        read = partial(_column, cells, schema, notation, forms, rows)
        columns = for_each(read, schema.columns, raw.rows)
        doubts = (*_without_values(columns, rows), *_unknown_labels(columns, schema))
        for finding in (*raw.findings, *repairs(columns), *doubts):
            matters = finding.attention or finding.code in _ROWS_LEFT_OUT
            if matters and (finding.code, finding.columns) not in told:
                told.add((finding.code, finding.columns))
                logging.getLogger(__name__).warning(finding.message)
        named = {name: cells[name] for name in schema.identifiers if name in cells}
        named |= {name: raw.columns[name] for name in raw.row_names if name not in cells}
        yield (
            feature_frame({column.name: column.values for column in columns}),
            pd.DataFrame({name: verbatim(name, named[name]) for name in named}, range(raw.rows)),
        )
        rows += raw.rows
        if streamed:
            announce(f"Streaming the table: {rows:,} rows")


def conform_labelled(
    config: Config, schema: Schema
) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None, pd.DataFrame]:
    """All rows' features, their target as the study spells it, their weights and identifiers.

    The target is missing where a row has none, and a class that the study never saw stays as it
    is. Weights are read if the study had them, and checked in the rows that have a target.
    """
    if (target := schema.target) is None:
        raise InputError("This study is PCA alone and has no target.")
    if schema.sparse:
        raise InputError("A sparse matrix's model is not scored here. Score what predict gives.")
    threshold = config.threshold if schema.threshold is None else schema.threshold
    classes = schema.classes if threshold is None else ()
    are_words = bool(classes) and isinstance(classes[0], str)
    weighted = [schema.weights] if schema.weights else []
    wider = replace(
        schema,
        columns=(*schema.columns, target, *weighted),
        levels=schema.levels | ({target: classes} if are_words else {}),
        reading=schema.reading
        and replace(schema.reading, incomplete=(*schema.reading.incomplete, target)),
    )
    chunks = zip(*_labelled_chunks(config, wider), strict=True)
    frame, names = (pd.concat(parts, ignore_index=True) for parts in chunks)
    labels = frame[target]
    known = labels.notna()
    if not known.any():
        raise InputError(f"target: column {target!r} has no values, so no row can be scored.")
    if threshold is not None:
        labels = (labels >= threshold).astype(int).astype(object).where(known)
    elif classes and not are_words:
        spelled = {float(label): label for label in classes}
        whole = {x: int(x) for x in labels[known].unique() if x.is_integer()} | spelled
        labels = pd.Series([whole.get(x, x) for x in labels], dtype=object, name=target)
    weights = frame[weighted[0]].to_numpy() if weighted else None
    if weights is not None:
        read_weights(weighted[0], weights[known])
    labels = labels.infer_objects() if known.all() else labels
    return frame[list(schema.columns)], labels, weights, names


def _labelled_chunks(config: Config, schema: Schema) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """A study's `test` table may lie otherwise than its own, which these settings describe.

    The model's names tell how it lies, so the settings serve only where the names fail.
    """
    unset = {key: None for key in ("skip_rows", "transpose", "decimal") if getattr(config, key)}
    if not (config.test and unset and schema.has_header):
        return list(conform_chunks(config, schema))
    try:
        return list(conform_chunks(config.model_copy(update=unset), schema))
    except InputError as error:
        with suppress(InputError):
            return list(conform_chunks(config, schema))
        raise error from None


def feature_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame whose numbers lie in one block, which keeps wide tables quick to work with."""
    numbers = {name: values for name, values in columns.items() if values.dtype == np.float64}
    labels = {
        name: pd.Series(values, dtype=values.dtype)
        for name, values in columns.items()
        if name not in numbers
    }
    if not numbers:
        return pd.DataFrame(labels)
    frame = pd.DataFrame(np.stack(list(numbers.values())).T, columns=list(numbers), copy=False)
    return pd.concat([frame, pd.DataFrame(labels)], axis=1)[list(columns)] if labels else frame


def verbatim(name: str, cells: Cells) -> pd.Series:
    return pd.Series(pd.array(as_text(cells).fill_null(""), dtype="str"), name=name)


def _without_values(columns: Sequence[Column], above: int) -> Iterator[Finding]:
    """Such a row gets an answer like any other, though it may be a row of units."""
    rows = np.arange(len(columns[0].values))
    for column in columns:
        if not (rows := rows[pd.isna(column.values[rows])]).size:
            return
    message = f"Row {above + rows[0] + 1:,} has no value in any feature. It still gets an answer."
    yield Finding("empty-row", message, attention=True)


def _unknown_labels(columns: Sequence[Column], schema: Schema) -> Iterator[Finding]:
    """A few new labels are usual. Only new ones suggest codes for names, or another language."""
    for column in columns:
        if (levels := schema.levels.get(column.name)) and column.name != schema.target:
            labels = pd.Series(column.values, dtype=object).dropna()
            if len(labels) >= _MANY_ROWS and not labels.isin(levels).any():
                message = (
                    f"The model knows none of the labels in {column.name!r}, so cannot tell them "
                    "apart. Check that they are written as in the study's table."
                )
                yield Finding("unknown-labels", message, (column.name,), attention=True)


def _by_name(raw: Raw, schema: Schema) -> dict[str, Cells]:
    wanted = (*schema.columns, *schema.identifiers)
    cells = {name: raw.columns[name] for name in wanted if name in raw.columns}
    spare = [name for name in raw.columns if name not in cells and name not in schema.layout]
    spellings = Spellings(spare)
    for name in wanted:
        found = [] if name in cells else spellings.candidates(name)
        if len(found) > 1:
            raise InputError(f"The model's column {name!r} could be {listing(found)}. Rename one.")
        if found and found[0] in spare:
            cells[name] = raw.columns[found[0]]
            spare.remove(found[0])
    if absent := [name for name in schema.columns if name not in cells]:
        hint = suggest(absent[0], spare) if spare else ""
        raise InputError(
            f"The table lacks {listing(absent)}, which the model needs. "
            + (hint if hint.endswith("?") else "Add each column; its cells may be blank.")
            + raw.encoding_hint
        )
    return cells


def _by_position(raw: Raw, schema: Schema) -> dict[str, Cells]:
    """Columns without names lie as in the study's table, without its target, or features only."""
    columns = [cells for name, cells in raw.columns.items() if name not in raw.row_names]
    without_target = tuple(name for name in schema.layout if name != schema.target)
    unweighted = tuple(name for name in without_target if name != schema.weights)
    layouts = [n for n in (schema.layout, without_target, unweighted, schema.columns) if n]
    given, used = len(columns), len(columns)
    while used and is_blank(columns[used - 1]).all():
        used -= 1
    # Blank columns at the end are trailing separators, unless the study had blanks there too.
    may_be_blank = schema.reading.incomplete if schema.reading else ()
    fits = [n for count in range(used, given + 1) for n in layouts if len(n) == count]
    fits = [
        names
        for names in fits
        if all(name in may_be_blank or name not in schema.columns for name in names[used:])
    ] or fits[:1]
    places = {len(names): tuple(map(names.index, schema.columns)) for names in reversed(fits)}
    if len(set(places.values())) > 1 and schema.has_header:
        raise InputError(
            "The table has no header, and its lines end in a separator, which may or may not stand "
            f"for a blank column. Add a header with the names {listing(schema.columns)}."
        )
    if fits:
        longest = max(fits, key=len)
        return dict(zip(longest, columns, strict=False))
    counts = " or ".join(f"{count:,}" for count in sorted({len(names) for names in layouts}))
    raise InputError(
        f"The table has no header and {given:,} column(s), but the model takes {counts}, in the "
        f"order of its study's table. Add a header with the names {listing(schema.columns)}."
    )


def _notation(
    raw: Raw, cells: dict[str, Cells], config: Config, schema: Schema
) -> tuple[Notation, dict[str, NumberFormat], bool]:
    """The study's way to write numbers, unless these rows have another; and whether they tell."""
    notation, study = find_notation(raw, config, schema.missing), schema.reading
    if study is None:
        return replace(notation, strict=True), {}, notation.mark is not None
    forms = {name: study.numbers.get(name, NumberFormat()) for name in schema.numeric}
    separator = raw.reading.get("separator")
    telling = [n for n in forms if not forms[n].both_marks and (separator or is_text(cells[n]))]
    shown = {
        mark: marks_in([cells[name] for name in telling if forms[name].mark == mark])[0]
        for mark in _OTHER_MARK
    }
    marks: Mapping[str, str | None] = {}
    if not any(mark in shown[mark] for mark in shown):
        if any(shown.values()):
            marks = _OTHER_MARK
        elif separator and study.separator and separator != study.separator:
            # Another program saved it, and no number tells how. Only 1.234 after 1.5 is safe.
            marks = {".": notation.mark, ",": None}
            if any(form.mark == "," for form in forms.values()):
                notation = replace(notation, assumed=None, strict=True)
    forms = {n: replace(own, mark=marks.get(own.mark or "", own.mark)) for n, own in forms.items()}
    return notation, forms, any(shown.values())


def _column(
    table: dict[str, Cells],
    schema: Schema,
    notation: Notation,
    forms: dict[str, NumberFormat],
    above: int,
    name: str,
) -> Column:
    """`above` counts the rows of earlier chunks."""
    cells = table[name]
    if name in schema.levels:
        return _labels(name, cells, schema, notation)
    if is_date := name in schema.dates:
        form = DateFormat(schema.dates[name], schema.date_units.get(name))
        numbers = read_days(cells, form, notation)
    else:
        numbers = read_numbers(cells, notation, forms.get(name))
    column = numeric_column(name, numbers)
    if (
        numbers.words is not None
        and name not in schema.numeric_with_text
        and column.words >= np.sum(~column.is_missing)
    ):
        row = int(numbers.words.argmax())
        unit = forms[name].unit if name in forms else ""
        needs = "dates" if is_date else f"numbers ({unit})" if unit else "numbers"
        raise InputError(
            f"The model needs {needs} in column {name!r}, "
            f"but row {above + row + 1:,} holds {as_text(cells)[row].as_py()[:60]!r}. "
            "Correct it, or name it with --missing."
        )
    return replace(column, kind="date") if is_date else column


def _labels(name: str, cells: Cells, schema: Schema, notation: Notation) -> Column:
    labels, _ = read_categories(cells, notation.missing, match_case=True)
    written = labels.categories.tolist()
    known = match_levels(written, schema.levels[name])
    spellings = [level or label for label, level in zip(written, known, strict=True)]
    blank = "None" if name in schema.missing_is_none else np.nan
    return Column(name, "text", np.array([*spellings, blank], dtype=object)[labels.codes])
