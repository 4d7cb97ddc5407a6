"""A first step for served pipelines, which get their cells without the gate's tidying.

pandas and JSON turn the category "2" into a number, keep the space before " Private", and leave
"?" as it is. Without this step, each would pass silently for an unseen category.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from eigenflow.arms.quiet import quiet
from eigenflow.evaluation.fast.encoding import GAP
from eigenflow.tables.records import Table

STEP = "respell"
FUNCTIONS = ("numpy.asarray", "numpy.strings.strip")
"""All that the step calls, for a loader to trust."""

_GAPS = ("", " ", "?")
_COMMONEST = 100
"""Categories per column that get their other spellings. Each costs a step; rare ones are pooled."""

Aliases = tuple[tuple[str, str], ...]


def with_respelling(pipeline: Pipeline, table: Table) -> Pipeline:
    """`pipeline` behind the step, unless the table is all numbers and has no gaps."""
    schema, gaps = table.schema, table.features.isna().any()
    alike: dict[Aliases, list[str]] = defaultdict(list)
    for name in schema.categorical:
        alike[_aliases(table, name)].append(name)
    branches = [(_for_labels(aliases), names) for aliases, names in alike.items()]
    if gapped := [name for name in schema.numeric if gaps[name] or schema.missing]:
        branches.append((_for_numbers(schema.missing), gapped))
    if not branches:
        return pipeline
    step = make_column_transformer(
        *branches, remainder="passthrough", verbose_feature_names_out=False
    )
    step.set_output(transform="pandas")
    for branch, _ in branches:
        branch[:-1].set_output(transform="default")
    with quiet():
        step.fit(table.features.head(1).astype(object))
    return Pipeline([(STEP, step), *pipeline.steps])


def without_respelling(pipeline: Pipeline) -> Pipeline:
    return pipeline[1:] if STEP in pipeline.named_steps else pipeline


def parsed(text: str) -> list[bool | int | float]:
    """What pandas or JSON may take `text` for.

    >>> parsed("01"), parsed("TRUE"), parsed("red")
    ([1.0, 1], [True], [])
    """
    if text.lower() in ("true", "false"):
        return [text.lower() == "true"]
    with suppress(ValueError):
        if np.isfinite(number := float(text)):
            return [number, int(number)] if number.is_integer() else [number]
    return []


def _aliases(table: Table, name: str) -> Aliases:
    """Each spelling that is no category of this column, with the category that it stands for."""
    aliases: dict[str, str] = {}
    for text in (*_GAPS, *table.schema.missing):
        aliases |= dict.fromkeys([text.strip(), *map(str, parsed(text))], GAP)
    for level in table.features[name].value_counts().index[:_COMMONEST]:
        aliases |= dict.fromkeys(map(str, parsed(level)), level)
    known = set(table.schema.levels[name])
    return tuple(sorted(pair for pair in aliases.items() if pair[0] not in known))


def _for_labels(aliases: Aliases) -> Pipeline:
    return make_pipeline(
        _replace(np.nan, GAP),
        _replace(None, GAP),
        _call(np.asarray, dtype="str"),
        _call(np.strings.strip),
        _call(np.asarray, dtype="object"),
        *(_replace(alias, level) for alias, level in aliases),
    )


def _for_numbers(missing: tuple[str, ...]) -> Pipeline:
    """Gaps become the text "nan", which the next step reads as a number again."""
    codes = (number for text in missing for number in parsed(text)[:1])
    return make_pipeline(*(_replace(gap, "nan") for gap in (np.nan, *_GAPS, *missing, *codes)))


def _replace(old: Any, new: str) -> SimpleImputer:
    """The only stock part that swaps one value for another."""
    return SimpleImputer(
        missing_values=old, strategy="constant", fill_value=new, keep_empty_features=True
    )


def _call(function: Any, **arguments: str) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=arguments, feature_names_out="one-to-one")
