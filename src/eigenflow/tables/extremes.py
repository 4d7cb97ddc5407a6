"""Numbers far from the rest: codes for a missing value, single rows, and impossible scales."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenflow.config import Config, Scaler
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing

MISSING_CODE = "possible-missing-code"
FEATURE_SCALE = 1e150
"""Beyond this and its inverse, squares leave the range of float64."""
TARGET_SCALE = 1e37
"""Boosting keeps its gradients in float32."""
_SCALER_FLOOR = 1e-14
"""scikit-learn's min-max and robust scalers take a smaller range for none."""
_BLOCK_CELLS = 100_000
_PROBED_ROWS = 200
_LEAST_ROWS = 10
FEW_ROWS = 10
_MOST_CODES = 3
_FAR_LEVEL = 50
"""Ranges away from a few other levels, any value is suspect."""
_SURVEY_CODE = re.compile(r"-.*|9+[5-9]|9|[6-8]{2,}|[78]|9+\.9+")


@dataclass(frozen=True)
class Ranges:
    """Numeric columns, each with its least and greatest value."""

    columns: Sequence[Column]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        low, high = np.empty((2, len(columns)))
        for place, block in _blocks(columns):
            low[place], high[place] = np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)
        return cls(columns, low, high)

    def __add__(self, other: "Ranges") -> "Ranges":
        low, high = np.append(self.low, other.low), np.append(self.high, other.high)
        return Ranges([*self.columns, *other.columns], low, high)

    def require_scale(self, limit: float, scaler: Scaler = "standard") -> None:
        """Refuse a column that would overflow, or be taken for a constant."""
        for j in np.flatnonzero(np.maximum(self.high, -self.low) > limit)[:1].tolist():
            column = self.columns[j]
            beyond = np.unique(column.values[np.abs(column.values) > limit])
            codes = f"If it stands for a missing value, pass {_missing(beyond)} for it. Otherwise r"
            raise InputError(
                f"Column {column.name!r} holds {beyond[0]:g}, and numbers beyond {limit:g} are too "
                f"large to compute with. {codes if len(beyond) <= _MOST_CODES else 'R'}escale it."
            )
        spans = self.high - self.low
        floor = _SCALER_FLOOR if scaler in ("minmax", "robust") else 1 / limit
        for j in np.flatnonzero((spans > 0) & (spans < floor))[:1].tolist():
            other = ", or pass --scaler standard" if spans[j] >= 1 / limit else ""
            raise InputError(
                f"Column {self.columns[j].name!r} varies by only {spans[j]:.1g}, and less than "
                f"{floor:g} would count as constant. Rescale it{other}."
            )


def missing_codes(ranges: Ranges) -> list[Finding]:
    """Flag values such as -999, which recur far from all the others of their columns."""
    found: dict[float, dict[str, np.ndarray]] = defaultdict(dict)
    clear = set()
    for column in _split_columns(ranges):
        codes, is_clear = _far_values(column.values)
        for code in codes:
            found[code][column.name] = np.flatnonzero(column.values == code)
        clear |= {*codes} if is_clear else set()
    for column, code in _shared_ends(ranges):
        found[code][column.name] = np.flatnonzero(column.values == code)
    cells = {code: sum(map(len, rows.values())) for code, rows in found.items()}
    recurring = [
        code
        for code, rows in found.items()
        # A value of one row is that row's own, and is not to be quoted.
        if (len(rows) > 1 or code in clear) and np.ptp(np.concatenate([*rows.values()]))
    ]
    recurring.sort(key=cells.__getitem__, reverse=True)
    findings = []
    for code in recurring[:_MOST_CODES]:
        if 7 * cells[code] < sum(cells.values()):  # Among many far values, some recur by chance.
            break
        inside = np.flatnonzero((ranges.low <= code) & (code <= ranges.high)).tolist()
        counts = {j: int(np.sum(ranges.columns[j].values == code)) for j in inside}
        holders = [j for j in inside if counts[j]]
        ordinary = [j for j in holders if ranges.low[j] < code < ranges.high[j]]
        if len(holders) > 10 * len(found[code]) or len(found[code]) < sum(
            ranges.columns[j].name not in found[code] for j in ordinary
        ):
            continue
        names = tuple(ranges.columns[j].name for j in holders)
        message = (
            f"{_written(code)} fills {sum(counts.values()):,} cells of {listing(names)}, and lies "
            "apart from the other values. Read as a number, it can outweigh them all. If it stands "
            f"for a missing value, pass {_missing([code])} (which holds for every column)."
        )
        findings.append(Finding(MISSING_CODE, message, names, attention=True))
    return findings


def dominant_rows(
    columns: Sequence[Column], numbers: np.ndarray, dummies: int, config: Config
) -> list[Finding]:
    """Flag a few rows that hold most of the table's variance, or nearly all of a measurement's.

    `numbers` are those of the rows in the file.
    """
    rows = len(columns[0].values) if columns else 0
    if rows < _LEAST_ROWS:
        return []
    few, scaled = int(np.clip(rows // 20, 1, FEW_ROWS)), config.scaler != "none"
    left = 0.1 if len(columns) <= 10 else 0.01  # Among many columns, each matters less.
    held, squashed = np.zeros(rows), {}
    for place, block in _blocks(columns):
        squares = _squared_deviations(block)
        totals = squares.sum(axis=1)
        weights = 1 / np.where(totals > 1e-305, totals, np.inf) if scaled else np.ones(len(totals))
        held += weights @ squares
        for j in np.flatnonzero(few * squares.max(axis=1) > 0.5 * totals).tolist():
            column = columns[place.start + j]
            if len(far := _squashing(column.values, squares[j], few, left)):
                squashed[column.name] = far
    shares = held / (held.sum() + dummies * scaled or 1)
    top = np.argpartition(shares, -few)[-few:]
    others = (shares.sum() - shares[top].sum()) / (rows - few)
    far = top[shares[top] > max(20 * others, 0.02)]
    if shares[far].sum() > 0.5:
        return [blame(numbers[far].tolist(), (), config, shares[far].sum())]
    if 100 * len(squashed) < len(columns):  # One column in hundreds changes nothing.
        return []
    far = np.unique(np.concatenate([*squashed.values()]))
    return [blame(numbers[far].tolist(), tuple(squashed), config)] if len(far) <= few else []


def blame(rows: list[int], names: tuple[str, ...], config: Config, share: float = 1) -> Finding:
    """These rows dominate these columns or, without any, hold this share of the table."""
    held = (
        f"nearly all the variance of {listing(names)}, so PCA sees little there but them"
        if names
        else f"{share:.0%} of the table's variance, so PC1 follows them"
    )
    dropping = ",".join(map(str, sorted({*config.drop_rows, *rows})))
    message = (
        f"Row(s) {', '.join(map(str, sorted(rows)))} hold {held}. If they are mistakes, totals or "
        f"notes, pass --drop-rows {dropping} to leave them out. If they are real, pass "
        f"--steps {','.join([*config.steps, 'quantile'])} to rank the values."
    )
    return Finding("dominant-rows", message, names, attention=True)


def _blocks(columns: Sequence[Column], rows: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    """Some columns at a time, one to a row: all their values, or about `rows` of them."""
    length = len(columns[0].values) if columns else 1
    stride = max(1, length // rows) if rows else 1
    step = max(1, _BLOCK_CELLS * stride // length)
    for start in range(0, len(columns), step):
        values = [column.values[::stride] for column in columns[start : start + step]]
        yield slice(start, start + step), np.array(values) if values[1:] else values[0][None]


def _squared_deviations(block: np.ndarray) -> np.ndarray:
    """From each column's mean. A missing value is imputed, and so has none."""
    means = block.mean(axis=1, keepdims=True)
    if not np.isnan(means).any():
        squares = block - means
        return np.square(squares, out=squares)
    return np.fmax((block - np.nanmean(block, axis=1, keepdims=True)) ** 2, 0)


def _squashing(values: np.ndarray, squares: np.ndarray, few: int, left: float) -> np.ndarray:
    """The rows that leave the others less than the share `left` of a measurement's variance."""
    far = np.flatnonzero(squares > max(squares.max() / 100, squares.sum() / (4 * few)))
    if not 0 < len(far) <= few:
        return far[:0]
    rest = np.delete(values, far)
    rest = rest[~np.isnan(rest)]
    if len(rest) < _LEAST_ROWS - 1 or rest.var() * len(rest) > left * squares.sum():
        return far[:0]
    if np.abs(values[far] - rest.mean()).min() < 3 * np.ptp(rest):  # The end of a long tail.
        return far[:0]
    # In a column of mostly one value, such as a rare count, the few others are all there is.
    return far if 2 * np.sum(rest == np.median(rest)) < len(rest) else far[:0]


def _split_columns(ranges: Ranges) -> Iterator[Column]:
    """Those with more than two values, and none in the middle third of their range."""
    third = (ranges.high - ranges.low) / 3

    def is_split(block: np.ndarray, place: slice) -> np.ndarray:
        low, high, margin = (side[place, None] for side in (ranges.low, ranges.high, third))
        return ~((block > low + margin) & (block < high - margin)).any(axis=1) & (
            (block > low) & (block < high)
        ).any(axis=1)

    for place, probe in _blocks(ranges.columns, _PROBED_ROWS):
        for j in place.start + np.flatnonzero(is_split(probe, place)):
            if is_split(ranges.columns[j].values[None], slice(j, j + 1))[0]:
                yield ranges.columns[j]


def _shared_ends(ranges: Ranges) -> Iterator[tuple[Column, float]]:
    """Measurements that end in the same value as another column, often and after a clear break.

    The step from the only negative value to the others is such a break.
    """

    def stands_apart(values: np.ndarray, end: float) -> bool:
        rest = values[(values != end) & ~np.isnan(values)]
        if len(rest) < _LEAST_ROWS:
            return False
        is_only_negative = end <= -1 and rest.min() >= 0
        is_far = abs(end) > 1 and np.abs(rest - end).min() > 2 * rest.std()
        return bool(is_only_negative or is_far)

    for ends in (ranges.low, ranges.high):
        _, places, counts = np.unique(ends, return_inverse=True, return_counts=True)
        for j in np.flatnonzero((counts[places] > 1) & ((ends <= -1) | (ends > 1))).tolist():
            values, end = ranges.columns[j].values, float(ends[j])
            probe = values[:: max(1, len(values) // _PROBED_ROWS)]
            if (
                np.count_nonzero(values == end) > 1
                and stands_apart(probe, end)
                and len(np.unique(probe)) > 20
                and stands_apart(values, end)
            ):
                yield ranges.columns[j], end


def _far_values(values: np.ndarray) -> tuple[list[float], bool]:
    """The few values at one end of a split column, and whether it is evidence enough by itself."""
    known, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    cut = int(np.diff(known).argmax()) + 1
    sides = sorted((slice(cut), slice(cut, None)), key=lambda s: (len(known[s]), counts[s].sum()))
    far, rest = known[sides[0]], known[sides[1]]
    distance = (known[cut] - known[cut - 1]) / (rest[-1] - rest[0])
    if len(far) > _MOST_CODES or distance <= 2:
        return [], False
    is_clear = distance > 5 and len(rest) >= 5 and counts[sides[0]].min() >= 3
    codes = far[far != 0].tolist()  # Beside large amounts, 0 is an amount too.
    if len(rest) < _LEAST_ROWS and distance < _FAR_LEVEL:  # A design's doses rise in leaps too.
        codes = [code for code in codes if _SURVEY_CODE.fullmatch(_written(code))]
    return codes, bool(is_clear)


def _missing(codes: Sequence[float] | np.ndarray) -> str:
    return " ".join(f"--missing {_written(code)}" for code in codes)


def _written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
