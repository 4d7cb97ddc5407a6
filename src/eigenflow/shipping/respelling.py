"""A first step for pipelines that get their cells without the gate's tidying.

pandas and JSON turn the category "2" into a number, keep the space before " Private", and leave
"?" as it is. The step gives the study's raw features back: the schema's columns in order, numbers
as float64, categories as Python strings, NaN for a missing value, and the caller's index. Each
cell is read by itself, so a row's answer depends on no other row.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import repeat, starmap
from operator import attrgetter, call, itemgetter

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from eigenflow.arms.pooling import known_schema
from eigenflow.shipping.calls import Call, chain, method, or_else, select, side_by_side, transformer
from eigenflow.shipping.parts import estimators_in
from eigenflow.tables.categories import label_key
from eigenflow.tables.cells import MISSING_NUMBERS, MISSING_VALUES
from eigenflow.tables.dates import DAY_MICROSECONDS, SPREADSHEET_1970
from eigenflow.tables.numbers import ABOVE, BELOW, MINUS, SYMBOLS, NumberFormat
from eigenflow.tables.records import Schema, Table

STEP = "respell"
COMPONENTS = "components"
"""The step that holds a pipeline which only transforms, to give its output the caller's index."""
NAMED = "named"
"""The step after it. A union loses the names of its columns if any step inside cannot tell them."""

_PLAIN = NumberFormat()
_COMMONEST = 1000
"""Categories per column that get their other spellings."""
_NUMBER = r"^[-+]?[\d.]+(?:[eE][-+]?\d+)?$"
_LOW = rf"^\s*(?:{BELOW})\s*\+?[\d.].*"
_THOUSANDS = r"(?<=\d)(?<!\b0)(?<!\d{{4}}){}(?=\d{{3}}(?![\deE]))"
_DATE_UNITS = {
    "spreadsheet": (SPREADSHEET_1970, 1),
    "seconds": (0, 86_400),
    "milliseconds": (0, 86_400e3),
}
"""The number that stands for 1970-01-01, and the length of a day."""


def with_respelling(pipeline: Pipeline, table: Table) -> Pipeline:
    """`pipeline` behind the step. The two share their fitted parts."""
    steps, known = pipeline.steps, known_schema(pipeline, table.schema)
    if not hasattr(pipeline, "predict"):
        names = pipeline[-1].get_feature_names_out().tolist()
        # Of a union's output, only an array gets the index of its input.
        array = FunctionTransformer(np.asarray, feature_names_out="one-to-one")
        array.fit(pd.DataFrame(columns=names))
        inner = Pipeline([*steps, ("array", array)])
        # Set while it is empty, or the setting would reach the steps inside.
        union = FeatureUnion([], verbose_feature_names_out=False).set_output(transform="pandas")
        union.set_params(transformer_list=[("pca", inner)])
        steps = [(COMPONENTS, union), (NAMED, transformer(pd.DataFrame, names))]
    for part in estimators_in(steps):
        if hasattr(part, "set_output"):
            # Else the caller's `set_config` decides, and steps fitted on arrays get frames whose
            # indexes differ. `set_output` would also overrule what the user set on inner steps.
            vars(part).setdefault("_sklearn_output_config", {}).setdefault("transform", "default")
    if table.schema.sparse:  # Its cells are numbers, and its columns have no names.
        return Pipeline([*steps])
    columns = table.schema.columns
    step = transformer(_features(table, known), columns)
    step.fit(pd.DataFrame(columns=list(table.schema.inputs)))
    return Pipeline([(STEP, step), *steps])


def _features(table: Table, known: Schema) -> Call:
    schema, kinds = table.schema, []
    others = {*schema.dates}.union(*schema.vectors.values())
    if numeric := [name for name in schema.numeric if name not in others]:
        for (form, has_words, misread), own in _alike(numeric, table):
            numbers = _numbers(schema, form, has_words)
            refusal = misread and _refusing(misread)
            kinds.append(chain(select(own), or_else(refusal, numbers) if refusal else numbers))
    if schema.categorical:
        kinds.append(chain(select(schema.categorical), _categories(table, known)))
    kinds += [chain(select([name]), _days(name, schema)) for name in schema.dates]
    kinds += [_vector(name, parts, schema) for name, parts in schema.vectors.items()]
    is_ready = len(kinds) == 1 and not schema.vectors
    read = kinds[0] if is_ready else chain(side_by_side(*kinds), select(schema.columns))
    # An array's columns are 0, 1, ..., which the gate names "0", "1", ...
    return chain(pd.DataFrame, method("add_prefix", ""), read)


def _vector(name: str, parts: Sequence[str], schema: Schema) -> Call:
    """A column for each number of a column of vectors. A missing vector is NaN throughout."""
    as_objects = method("astype", "object")
    written = chain(
        method("replace", regex=r"^\s*\[|,|\]\s*$", value=" "),
        attrgetter("str"),
        method("split"),
    )
    rows = chain(
        method("reset_index", drop=True),
        as_objects,
        method("replace", regex=_any_of([*MISSING_NUMBERS, *schema.missing]), value=np.nan),
        as_objects,
        or_else(written, as_objects),
        # Refuses any other length, so that only a missing vector is repeated below.
        method("map", func=partial(np.reshape, shape=len(parts)), na_action="ignore"),
        as_objects,
        method("fillna", np.nan),
        partial(map, partial(np.broadcast_to, shape=len(parts))),
        list,
        partial(np.array, dtype="float64"),
    )
    framed = partial(starmap, partial(pd.DataFrame, columns=np.array(parts)))
    with_index = partial(map, call, (rows, attrgetter("index")))
    read = chain(itemgetter(name), repeat, with_index, tuple, repeat, framed, next)
    return chain(read, _numbers(schema))


def _numbers(schema: Schema, form: NumberFormat = _PLAIN, has_words: bool = False) -> Call:
    """With `has_words`, the study took words for missing values."""
    codes = [float(number) for text in schema.missing for number in _parsed(text)[:1]]
    words = {
        _any_of([*MISSING_NUMBERS, *schema.missing]): "nan",
        r"(?i)^\s*true\s*$": "1",
        r"(?i)^\s*false\s*$": "0",
    }
    strays = [method("replace", regex={r"^\D+$": "nan"})] if has_words else []
    # No call can halve only some cells. So each is read twice, once with a lower limit as 0.
    halves = [
        chain(
            *zeroing,
            method("replace", regex={rf"^\s*(?:{BELOW}|{ABOVE})": ""}),
            method("astype", "float64"),
            method("div", 2),
        )
        for zeroing in ([], [method("replace", regex={_LOW: "0"})])
    ]
    return chain(
        # To plain NumPy types, by blocks: a wide frame of floats is never visited cell by cell.
        method("apply", np.asarray, 0, True),
        method("fillna", np.nan),
        method("infer_objects"),
        method("replace", regex=words),
        *strays,
        *_rewritings(form),
        repeat,
        partial(map, call, halves),
        partial(reduce, np.add),
        method("replace", [np.inf, -np.inf, *codes], np.nan),
    )


def _alike(
    names: Sequence[str], table: Table
) -> Iterable[tuple[tuple[NumberFormat, bool, str], list[str]]]:
    """The columns by how their cells are read."""
    schema, spelled = table.schema, set(table.spelled)
    groups: dict[tuple[NumberFormat, bool, str], list[str]] = {}
    for name in names:
        form = schema.reading.numbers.get(name, _PLAIN) if schema.reading else _PLAIN
        has_points = form.mark == "," and not form.unit and name in spelled
        misread = _misread(table.features[name].to_numpy()) if has_points else ""
        key = NumberFormat(form.mark, form.unit), name in schema.numeric_with_text, misread
        groups.setdefault(key, []).append(name)
    return groups.items()


def _misread(values: np.ndarray) -> str:
    """A pattern for the floats that pandas makes of 7.804, as far as these values have none such.

    They have more decimals than any of the values, or two digits fewer. A float that would be far
    beyond the values as thousands is what it seems.
    """
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    if sizes.max(initial=0) < 1000:
        return ""
    decimals = next((n for n in range(3) if (sizes.round(n) == sizes).all()), 3)
    digits = min(3, int(np.log10(sizes.min())) - 1)
    thousands = min(2, int(np.log10(3 * sizes.max())) - 3)
    patterns = [rf"[1-9]\d{{0,{thousands}}}\.\d{{{decimals},2}}[1-9]"] if decimals < 3 else []
    patterns += [rf"[1-9]\d{{0,{digits - 1}}}\.\d{{1,3}}"] if digits > 0 else []
    return "|".join(patterns)


def _refusing(misread: str) -> Call:
    """Fails on floats that match, and otherwise gives only missing values."""
    advice = r"pandas may have misread thousands as \1. Send it as text, or pass thousands='.'"
    return chain(
        method("astype", "object"),
        method("replace", regex={r"(?s)^.*": "text"}),
        method("astype", "str"),
        method("replace", regex={rf"^(?!-?(?:{misread})$).*": "nan"}),
        method("replace", regex={r"^(-?\d.*)": advice}),
        method("astype", "float64"),
    )


def _rewritings(form: NumberFormat) -> list[Call]:
    """From text in the study's unit and notation to text that Python reads as a number."""
    unit = rf"{re.escape(form.unit.removesuffix('s') or 's')}s?" if form.unit else f"[{SYMBOLS}]"
    marks = "." if form.mark == "," else "," if form.mark or form.unit else ""
    patterns = {
        rf"(?i)\s*{unit}\s*|" + _THOUSANDS.format(rf"[{marks}\s'\u2019]"): "",
        MINUS: "-",
        r"^\s*(?:\(([\d.,]+)\)|([\d.,]+)-)\s*$": r"-\1\2",
    } | ({",": "."} if form.mark == "," else {})
    return [method("replace", regex={old: new}) for old, new in patterns.items()]


def _categories(table: Table, known: Schema) -> Call:
    """Only the categories of `known` may be stored."""
    schema = table.schema
    missing = _missing_spellings(schema)
    everywhere = missing.difference(*schema.levels.values())
    own = {
        name: dict.fromkeys(texts, np.nan)
        for name, levels in schema.levels.items()
        if (texts := sorted(missing - everywhere - set(levels)))
    }
    meanings = {
        name: method("map", _meanings(table.features[name], levels))
        for name, levels in known.levels.items()
    }
    keys = chain(
        method("str.normalize", form="NFKC"),
        attrgetter("str"),
        method("casefold"),
        method("str.replace", pat=r"\s+", repl=" ", regex=True),
        method("str.removesuffix", suffix="."),
    )
    as_objects = method("astype", "object")
    levels = chain(method("apply", keys), method("transform", meanings), as_objects)
    return chain(
        *map(_requiring, _lost_nones(schema, known)),
        _as_text(everywhere),
        *([method("replace", own)] if own else []),
        or_else(levels, as_objects),
        method("fillna", dict.fromkeys(known.missing_is_none, "None")),
    )


def _lost_nones(schema: Schema, known: Schema) -> list[str]:
    """Columns of a text file with both `None` and blanks, of which pandas makes NaN alike."""
    incomplete = schema.reading.incomplete if schema.reading and schema.reading.separator else ()
    return [name for name in incomplete if "None" in known.levels.get(name, ())]


def _requiring(name: str) -> Call:
    """Fails if pandas may have made the column's NaN of `None`, and else gives the frame as it is.

    It has not if the level is still there, or if a cell is Python's `None`, as a lone null becomes.
    """
    advice = (
        f"NaN in {name!r} may be the level None or a missing value. Send 'None' or '?', or read "
        "the file with keep_default_na=False"
    )
    check = chain(
        itemgetter(name),
        method("astype", "object"),
        method("map", str),
        method("map", {"None": 0, "nan": 1, "<NA>": 1}),
        method("to_frame"),
        method("min"),
        method("eq", 1),
        method("astype", "str"),
        method("map", {"True": advice, "False": "0"}),
        method("astype", "float64"),
    )
    return chain(repeat, partial(map, call, (check, pd.DataFrame)), list, itemgetter(1))


def _meanings(labels: pd.Series, levels: Sequence[str]) -> dict[str, str]:
    """The level that each key means. Those that share one, as AA and Aa do, match only exactly."""
    keys = Counter(map(label_key, levels))
    commonest = labels.value_counts().index
    kept = commonest[commonest.isin(levels)][:_COMMONEST].tolist()[::-1]
    kept = [level for level in kept if keys[label_key(level)] == 1]
    parsed = {str(value).lower(): level for level in kept for value in _parsed(level)}
    parsed = {key: level for key, level in parsed.items() if key not in keys}
    return parsed | {label_key(level): level for level in kept}


def _days(name: str, schema: Schema) -> Call:
    """Days since 1970 in UTC, from one column of dates."""
    day, month = (r"\1", r"\2") if schema.dates[name] else (r"\2", r"\1")
    fields = r"^(\d\d?)[-/.](\d\d?)[-/.]"
    # pandas reads day-first dates only where they could not be month-first. It takes a bare number
    # for a year and "now" for a date, and puts a bare time on today.
    rewritings = {
        fields + r"(\d{4})\b": rf"\3-{month}-{day}",
        fields + r"(69|[7-9]\d)\b": rf"19\3-{month}-{day}",
        fields + r"(\d\d)\b": rf"20\3-{month}-{day}",
        r" (\d\d?)\.(\d\d)\.(\d\d)$": r" \1:\2:\3",
        r"^(\d\d?:\d\d)": r"1970-01-01 \1",
        r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$": r"\1-\2-\3",
        rf"({_NUMBER}|^\D+$|^\d{{4}}-(?:1[3-9]|[23]\d)-.*)": r"no date: \1",
    }
    days = chain(
        *(method("str.replace", pat=old, repl=new, regex=True) for old, new in rewritings.items()),
        partial(pd.to_datetime, format="mixed", utc=True),
        method("astype", "datetime64[us, UTC]"),
        method("astype", "int64"),
        method("replace", np.iinfo(np.int64).min, np.nan),  # NaT.
        method("div", DAY_MICROSECONDS),
    )
    if unit := _DATE_UNITS.get(schema.date_units.get(name, "")):
        numbers = partial(pd.to_numeric, errors="coerce")
        either = side_by_side(
            chain(numbers, method("sub", unit[0]), method("div", unit[1])),
            chain(method("replace", regex=_NUMBER, value=np.nan), days),
        )
        days = chain(either, method("max", axis=1))
    text = _as_text(_missing_spellings(schema) | set(MISSING_NUMBERS))
    return chain(text, itemgetter(name), days, method("to_frame", name))


def _as_text(missing: Iterable[str]) -> Call:
    return chain(
        method("astype", "str"),
        method("apply", method("str.strip", to_strip=None)),
        method("replace", np.array(sorted(missing)), np.nan),
    )


def _missing_spellings(schema: Schema) -> set[str]:
    own = (str(form) for text in schema.missing for form in (text.strip(), *_parsed(text)))
    return {*MISSING_VALUES, *own}


def _any_of(texts: Iterable[str]) -> str:
    return rf"^\s*(?:{'|'.join(re.escape(text.strip()) for text in texts)})\s*$"


def _parsed(text: str) -> list[bool | int | float]:
    """What pandas or JSON may take `text` for.

    >>> _parsed("01"), _parsed("TRUE"), _parsed("red")
    ([1.0, 1], [True], [])
    """
    if text.lower() in ("true", "false"):
        return [text.lower() == "true"]
    with suppress(ValueError):
        if np.isfinite(number := float(text)):
            return [number, int(number)] if number.is_integer() else [number]
    return []
