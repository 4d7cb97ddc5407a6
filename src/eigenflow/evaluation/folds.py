"""A study's outer folds: ours, or those of the user's splitter."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from eigenflow.arms.columns import raw_features, raw_target
from eigenflow.config import objects
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.gains import MIN_UNITS
from eigenflow.evaluation.splits import Split, Splitter
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

MAX_SPLITS = 5_000
_LEAVE_ONE_OUT = ("loo", "leaveoneout")


@dataclass(frozen=True)
class Folds:
    splits: tuple[Split, ...]
    """Repeat after repeat."""
    count: int
    """How many folds it takes to test each row once."""
    splitter: Splitter
    """Makes the inner folds."""
    inner_count: int
    seed: int
    words: str
    findings: tuple[Finding, ...] = ()

    @property
    def test_share(self) -> float:
        """Test rows over training rows."""
        return sum(len(s.test) for s in self.splits) / sum(len(s.train) for s in self.splits)

    def inner(self, index: int) -> list[Split]:
        """The folds that choose within an outer fold's training rows."""
        seed = [self.seed, 1 + index]
        return self.splitter.split(self.splits[index].train, self.inner_count, seed)


def our_folds(table: Table, splitter: Splitter, method: MethodSettings, repeats: int) -> Folds:
    roles, everything = table.roles, np.arange(len(splitter.units), dtype=np.int32)
    splits = [
        split
        for repeat in range(repeats)
        for split in splitter.split(everything, method.folds, [method.seed, 0], repeat)
    ]
    if len(splits) < method.folds * repeats or len(everything) < 2 * method.folds:
        raise InputError(
            f"{method.folds} folds need more than {material(table, splitter)}. "
            "Lower folds, or bring more rows."
        )
    words = [f"{method.folds} folds" + (f" x {repeats} repeats" if repeats > 1 else "")]
    words += [f"tested on later rows by {roles.time}"] if roles.time else []
    words += [f"rows of one {roles.group} together"] if roles.group else []
    words += ["identical rows together"] if splitter.duplicates and splitter.twins_together else []
    handled = "Identical rows share a fold, so that no model is tested on a row it has seen."
    if not splitter.twins_together:
        handled = f"They are split by {roles.time or roles.group!r} like all others."
    return Folds(
        tuple(splits),
        method.folds,
        splitter,
        method.inner_folds,
        method.seed,
        ", ".join(words),
        tuple(_duplicates(splitter, handled)),
    )


def users_folds(
    table: Table, rows: np.ndarray, splitter: Splitter, method: MethodSettings
) -> Folds:
    cv = build_splitter(method.cv, method)
    name = objects.title(cv) if hasattr(cv, "split") else "the given splits"
    splits = _splits(cv, name, table, rows)
    if splitter.times is None and all(s.train.max() < s.test.min() for s in splits):
        # The rows' order is a time, so the inner folds must not look ahead either.
        splitter = replace(splitter, times=np.arange(len(rows)))
    if len(splits) == 1 and len(np.unique(splitter.units[splits[0].test])) < MIN_UNITS:
        raise InputError(
            f"cv: a single split needs {MIN_UNITS} distinct test rows or groups for an interval. "
            "Hold out more, or give more splits."
        )
    tested = np.mean([len(split.test) for split in splits])
    findings = [*_leaks(table, rows, splits, splitter), *_assumptions(name, splits)]
    return Folds(
        tuple(splits),
        max(2, round(len(rows) / tested)),
        splitter,
        method.inner_folds,
        method.seed,
        f"{len(splits):,} fold{'s' * (len(splits) > 1)} from {name}",
        (*findings, *_duplicates(splitter, f"They are split by {name} like all others.")),
    )


def build_splitter(given: Any, method: MethodSettings) -> Any:
    """An object with `split`, seeded unless the user did that; or a list of splits."""
    if objects.is_name(given):
        given = _named(given, method)
    if isinstance(given, int):
        raise InputError(f"cv takes a splitter. For {given} folds, set folds.")
    cv = deepcopy(objects.instance(given))
    if getattr(cv, "random_state", 0) is None:
        cv.random_state = method.seed
    return cv


def material(table: Table, splitter: Splitter) -> str:
    """What there is to split, in words."""
    units, roles = int(splitter.units.max()) + 1, table.roles
    parts = [f"{units} groups in {roles.group!r}"] if roles.group else []
    if roles.time and splitter.times is not None:
        parts.append(f"{len(np.unique(splitter.times))} distinct times in {roles.time!r}")
    rows = f"this table's {len(splitter.units):,} rows"
    if parts:
        return f"{rows} with {' and '.join(parts)}"
    return f"{rows}, of which {units} are distinct" if splitter.duplicates else rows


def _named(name: str, method: MethodSettings) -> Any:
    """scikit-learn's splitter of this name, with `folds` as its number of splits."""
    from sklearn import model_selection

    if name.isdecimal():
        return int(name)
    offered = (getattr(model_selection, key) for key in dir(model_selection) if key[0].isupper())
    known = {cls.__name__.lower(): cls for cls in offered if hasattr(cls, "split")}
    key = "".join(filter(str.isalnum, name.lower()))
    if not (cls := known.get("leaveoneout" if key in _LEAVE_ONE_OUT else key)):
        names = ["loo", *(cls.__name__ for cls in known.values())]
        raise InputError(f"cv: {name!r} is no splitter or import path. {suggest(name, names)}")
    return cls if key.startswith(("l", "predefined")) else cls(n_splits=method.folds)


def _splits(cv: Any, name: str, table: Table, rows: np.ndarray) -> list[Split]:
    """With a `time`, the splitter sees the rows in its order."""
    order = np.arange(len(rows), dtype=np.int32)
    splits, seen, repeat = [], np.zeros(len(rows), bool), 0
    try:
        if hasattr(cv, "split"):
            if table.times is not None and not hasattr(cv, "test_fold"):
                order = order[np.argsort(table.times[rows], kind="stable")]
            groups = None if table.groups is None else table.groups[rows[order]]
            cv = cv.split(raw_features(table, rows[order]), raw_target(table, rows[order]), groups)
        for pair in islice(cv, MAX_SPLITS + 1):
            train, test = (order[np.asarray(side)] for side in pair)
            if len(train) < 2 or not len(test) or np.isin(test, train, kind="table").any():
                raise ValueError("each split needs training rows, and other rows to test on")
            if seen[test].any():
                seen[:], repeat = False, repeat + 1
            seen[test] = True
            splits.append(Split(train, test, repeat))
    except IndexError:
        raise InputError(
            f"cv: {name} names rows beyond the {len(rows):,} that are compared. Rows without a "
            "target are left out, and so are those beyond sample_rows."
        ) from None
    except Exception as error:
        hint = " Name the groups' column with group." if "groups" in str(error) else ""
        raise InputError(f"cv: cannot split the table by {name}: {error}{hint}") from None
    if not 0 < len(splits) <= MAX_SPLITS:
        raise InputError(
            f"cv: a study takes 1 to {MAX_SPLITS:,} splits, and {name} gives "
            f"{'more' if splits else 'none'}. Choose another splitter, or set sample_rows."
        )
    return splits


def _duplicates(splitter: Splitter, handled: str) -> Iterator[Finding]:
    if splitter.duplicates:
        share = f"{splitter.duplicates:,} of {len(splitter.units):,}"
        yield Finding("duplicate-rows", f"{share} rows repeat another row's features. {handled}")


def _leaks(
    table: Table, rows: np.ndarray, splits: list[Split], splitter: Splitter
) -> Iterator[Finding]:
    roles, broken = table.roles, []
    related = splitter.units if table.groups is None else table.groups[rows]
    if any(np.isin(related[s.test], related[s.train]).any() for s in splits):
        which = f"rows of one {roles.group!r}" if roles.group else "identical rows"
        broken.append(f"puts {which} on both sides of a split")
    times = splitter.times
    if times is not None and any(times[s.train].max() > times[s.test].min() for s in splits):
        broken.append(f"trains on rows that are later in {roles.time!r} than those it tests")
    if broken:
        yield Finding(
            "splitter-leaks",
            f"The splitter {' and '.join(broken)}, so the scores may flatter. Leave out cv for "
            "folds that do not.",
            attention=True,
        )


def _assumptions(name: str, splits: list[Split]) -> Iterator[Finding]:
    """The corrected t interval takes the splits for like-sized random draws of many rows."""
    train, test = np.array([(len(s.train), len(s.test)) for s in splits]).T
    distinct = len({np.sort(split.test).tobytes() for split in splits})
    doubts = {
        "there is only one, so the interval is a bootstrap of its test rows, blind to how other "
        "training rows would change the models": len(splits) == 1,
        "each tests a single row, whose score is far from normal": test.max() == 1,
        f"they train on {train.min():,} to {train.max():,} rows": train.max() > 1.5 * train.min(),
        f"they test on {test.min():,} to {test.max():,} rows": test.max() > 2 * test.min() + 1,
        f"only {distinct:,} of the {len(splits):,} differ": distinct < len(splits),
        "each tests a run of neighbouring rows, which is no random draw if their order means "
        "anything": test.max() > 1 and all(np.ptp(s.test) + 1 == len(s.test) for s in splits),
    }
    if reasons := [reason for reason, holds in doubts.items() if holds]:
        yield Finding(
            "interval-assumptions",
            f"The interval assumes several random splits of like size. Those of {name} are not: "
            f"{'; '.join(reasons)}. Take the interval and the verdict as rough.",
            attention=True,
        )
