"""Whether a study's pipeline should replace the champion.

The pipeline that a study ships has seen every current row, so it cannot be tested itself. The
study is repeated without some of the rows that are new since the champion, and what it then
recommends meets the champion on those rows.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import Arm, Trainer
from eigenflow.arms.columns import raw_features, take_rows
from eigenflow.arms.quiet import quiet
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError
from eigenflow.evaluation.challenge import paired_test
from eigenflow.evaluation.digits import Scoreboard
from eigenflow.evaluation.gains import MIN_UNITS
from eigenflow.evaluation.splits import Splitter, twin_codes
from eigenflow.monitoring.reference import ReferenceStudy, spellings
from eigenflow.study.result import Result
from eigenflow.study.sequence import Stages, examine
from eigenflow.tables.names import listing
from eigenflow.tables.records import Table

MAX_HELD_OUT = 0.3
"""The share of the table's units that the refitted challenger goes without, at most."""


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    untestable: bool = False
    """Whether no later study can win either, until the user steps in."""


@dataclass(frozen=True)
class HoldOut:
    """Positions in the table."""

    train: np.ndarray
    test: np.ndarray
    units: np.ndarray
    """Of the test rows: related rows share a code."""


def hold_out(table: Table, seen: np.ndarray, method: MethodSettings) -> HoldOut:
    """Set aside half of the units that hold no `seen` row: with a time, the latest.

    The other half is what the challenger can have learned that the champion has not.
    """
    twins = twin_codes(table.features)
    units = (
        twins
        if table.groups is None
        else Splitter.of(table, np.arange(table.rows), method.folds).units
    )
    new = np.setdiff1d(units, units[seen])
    new = np.random.default_rng(method.seed).permutation(new)
    if table.times is not None:
        starts = np.full(units.max() + 1, table.times.max())
        np.minimum.at(starts, units, table.times)
        new = new[np.argsort(-starts[new], kind="stable")]
    test = np.isin(units, new[: min(len(new) // 2, int(MAX_HELD_OUT * (units.max() + 1)))])
    train = ~np.isin(twins, twins[test])
    if table.times is not None and test.any():
        train &= table.times < table.times[test].min()
    return HoldOut(np.flatnonzero(train), np.flatnonzero(test), units[test])


def contest(champion: ReferenceStudy, result: Result) -> Decision:
    table, comparison = result.table, result.comparison
    assert comparison
    assert table.target is not None

    def stays(why: str, untestable: bool = False) -> Decision:
        return Decision(False, f"The champion, {champion.name}, stays: {why}.", untestable)

    if lacking := champion.lacking(table.schema):
        why = f"it cannot be tested on a table without its columns {listing(lacking)}"
        return stays(why, untestable=True)
    old, new = champion.schema, table.schema
    labels = spellings(new.classes, old.classes)
    features, y = (
        champion.respelled(table),
        table.target.astype(object).replace(labels).infer_objects().to_numpy(),
    )
    unrelated = old.classes and not set(old.classes) & set(y)
    if (old.target, old.task) != (new.target, new.task) or unrelated:
        return stays("it predicts another target, so the two cannot be compared", untestable=True)
    held = hold_out(table, champion.memory.rows.seen(features), result.config)
    if (count := len(np.unique(held.units))) < MIN_UNITS:
        kind = "distinct rows" if table.groups is None else "groups"
        return stays(
            f"too few rows are new since it was trained (a test takes {MIN_UNITS} {kind}, and "
            f"{count} can be spared)"
        )
    try:
        arm, train = _chosen_on(held.train, result)
        with quiet():
            trainer = Trainer(features.iloc[train], y[train], take_rows(table.weights, train))
            refitted = trainer.fit(arm)
    except (InputError, ValueError):
        return stays(f"no challenger can be fitted on the {len(held.train):,} rows left to it")
    gain = paired_test(
        comparison.metric,
        features.iloc[held.test],
        y[held.test],
        champion.pipeline,
        refitted,
        groups=held.units,
        weights=take_rows(table.weights, held.test),
        seed=result.config.seed,
        margin=comparison.margin,
        classes=[labels.get(label, label) for label in new.classes],
    )
    digits = Scoreboard.of(comparison).digits
    evidence = (
        f"on {len(held.test):,} rows that neither was trained on, the challenger's gain in "
        f"{comparison.metric.title} is {digits(gain.mean, '+')} "
        f"(95 % interval {digits.interval(gain)})"
    )
    replaces = f"This model replaces the champion, {champion.name}: {evidence}"
    if gain.verdict == "helps":
        return Decision(True, f"{replaces}.")
    if result.config.goal == "compress":
        before, tested = (_columns(one, features) for one in (champion.pipeline, refitted))
        shipped = _columns(result.pipelines.get(*comparison.recommended), raw_features(table))
        # If the one that was tested saves nothing, its score says nothing about a saving.
        if max(tested, shipped) < before:
            saving = f"It takes {shipped:,} columns in place of {before:,}"
            within = f"within the margin of {comparison.margin:.3g}"
            if gain.interval[0] >= -comparison.margin:
                return Decision(True, f"{replaces}. {saving}, and its loss is {within}.")
            return stays(f"{evidence}. {saving}, but its loss is not shown to be {within}")
    return stays(f"{evidence}, which is no clear win")


@quiet()
def _columns(pipeline: Pipeline, features: pd.DataFrame) -> int:
    """How many the pipeline's model takes."""
    return int(np.shape(pipeline[:-1].transform(features.head(2)))[1])


def _chosen_on(rows: np.ndarray, result: Result) -> tuple[Arm, np.ndarray]:
    """What a study of these rows alone recommends, and the rows that it would fit that on."""
    config, settings = result.config, result.settings()
    # Given splits name positions in the whole table.
    positional = isinstance(config.cv, list | tuple) or "Predefined" in str(settings["cv"])
    same_question = {
        "metric": config.metric or settings["metric"],
        "positive": settings["positive"],
        "cv": None if positional else config.cv,
        "test": None,
        "controls": False,
    }
    study = examine(_part(result.table, rows), config.model_copy(update=same_question), Stages())
    assert study.comparison
    assert study.plan
    return study.pipelines.arms[study.comparison.recommended], rows[study.plan.rows]


def _part(table: Table, rows: np.ndarray) -> Table:
    """A plain table, as the statistics of a streamed one cover the other rows too."""
    assert table.target is not None
    target = table.target.iloc[rows].reset_index(drop=True)
    present = set(target)
    classes = tuple(label for label in table.schema.classes if label in present)
    return replace(
        Table(**{field.name: getattr(table, field.name) for field in fields(Table)}),
        schema=replace(table.schema, classes=classes),
        features=table.features.iloc[rows].reset_index(drop=True),
        target=target,
        groups=take_rows(table.groups, rows),
        times=take_rows(table.times, rows),
        weights=take_rows(table.weights, rows),
        row_names=None,
        row_numbers=None,
    )
