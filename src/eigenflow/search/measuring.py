"""The share of neighbours by k, on rows that the projection has not seen, and the k to keep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit
from threadpoolctl import threadpool_limits

from eigenflow.arms.columns import as_numbers, raw_features
from eigenflow.arms.quiet import quiet
from eigenflow.config.fields import Distance
from eigenflow.errors import InputError
from eigenflow.evaluation.splits import Splitter
from eigenflow.findings import Finding, flag
from eigenflow.search.neighbours import Neighbours
from eigenflow.search.overlap import NEAREST, shares_kept, true_neighbours
from eigenflow.search.space import FEWEST_ROWS, Search
from eigenflow.tables.records import Table

QUERIES = 1000
_FOLDS = 10
_NEARLY_ALL = 1.25
"""In a table up to this many times its corpus, only the bound allows for the other rows."""
_SEEN, _UNSEEN = slice(0, None, 2), slice(1, None, 2)
"""The halves of a corpus. The projection learns from the first."""
_THINNING = 10
"""A corpus this many times smaller shows how the share falls as a corpus grows."""
_THREAD_CELLS = 2_000_000
_AT_ONCE = 8
"""Further values of k to try between two of the curve's."""


@quiet()
def measure(
    table: Table,
    search: Search,
    width: int,
    candidates: Sequence[int],
    wanted: float | None,
    seed: int,
) -> Neighbours:
    """Choose among `candidates`, which rise: the fewest shown to keep `wanted`, or else the last.

    k steps down from the top and stops at the first failure, which needs no correction for the
    number of candidates.
    """
    most = min(width, table.rows - 1)
    # Between many short products, more threads would only spin.
    with threadpool_limits(1 if len(search.rows) * width < _THREAD_CELLS else None, "blas"):
        folds = list(_folds(table, search, most, seed))
        curve = _curve(folds, sorted({*_grid(most), candidates[0], candidates[-1]}), width)
        chosen = candidates[-1]
        while wanted is not None:
            tried = curve["at_least"][curve.index.isin(candidates)]
            failed = max(tried.index[tried < wanted], default=0)
            chosen = min(tried.index[tried.index > failed], default=candidates[-1])
            if not (between := [k for k in candidates if failed < k < chosen]):
                break
            finer = _curve(folds, between[:: -(-len(between) // _AT_ONCE)], width)
            curve = pd.concat([curve, finer]).sort_index()
    return Neighbours(
        curve=curve,
        components=int(chosen),
        width=width,
        distance=search.distance,
        wanted=wanted,
        preprocessed=search.preprocessing.scaler != "none" or not search.preprocessing.is_plain,
        queries=sum(len(fold.units) for fold in folds),
        corpus=min(len(fold.whole.corpus) for fold in folds),
        sampled_from=search.all_rows if any(fold.is_sample for fold in folds) else None,
    )


def search_findings(table: Table, search: Search | None, found: Neighbours | None) -> list[Finding]:
    vectors, findings = tuple(table.schema.vectors), []
    if table.target is None and vectors and not search:
        message = f"Neighbours are not measured in fewer than {FEWEST_ROWS} distinct rows."
        findings.append(Finding("neighbours-unmeasured", message))
    if search and vectors and not search.is_vector:
        others = f" {flag('drop', *vectors[1:])}" if vectors[1:] else ""
        message = (
            f"Neighbours are by all features together, as PCA takes them. To search by "
            f"{vectors[0]!r} alone, pass --distance cosine{others}, and keep no other column."
        )
        findings.append(Finding("neighbours-by-all-columns", message, vectors, attention=True))
    if found and found.sampled_from:
        message = (
            f"Neighbours were sought among {found.corpus:,} of about {found.sampled_from:,} rows. "
            f"Fewer rows flatter the share, so it is lowered by its trend from 1/{_THINNING} as "
            "many. Set sample_rows to search more."
        )
        findings.append(Finding("sampled-rows", message))
    return findings


@dataclass(frozen=True)
class _Rows:
    queries: np.ndarray
    corpus: np.ndarray

    def among(self, rows: slice) -> "_Rows":
        return replace(self, corpus=self.corpus[rows])


@dataclass(frozen=True)
class _Fold:
    whole: _Rows
    projected: _Rows
    distance: Distance
    units: np.ndarray
    """Each query's group."""
    growth: float
    """How many times larger the table is than the corpus."""
    learned: float
    """The rows that the projection learned from, as a share of those for the shipped one."""

    @cached_property
    def _near(self) -> np.ndarray:
        return true_neighbours(self.whole.queries, self.whole.corpus, self.distance)

    @cached_property
    def _thinned(self) -> "_Fold":
        return self._among(slice(max(len(self.whole.corpus) // _THINNING, 2 * NEAREST)))

    @cached_property
    def _halves(self) -> tuple["_Fold", "_Fold"]:
        return self._among(_SEEN), self._among(_UNSEEN)

    def _among(self, rows: slice) -> "_Fold":
        whole, projected = self.whole.among(rows), self.projected.among(rows)
        return replace(self, whole=whole, projected=projected, growth=1)

    @property
    def is_sample(self) -> bool:
        return self.growth > _NEARLY_ALL

    def shares(self, ks: Sequence[int], projected: bool) -> np.ndarray:
        """Shape (queries, ks). Those of a sample are as they would be among all the rows."""
        rows = self.projected if projected else self.whole
        shares = shares_kept(rows.queries, rows.corpus, self.distance, ks, self._near)
        return shares - self._fall(shares, ks, projected) if self.is_sample else shares

    def flattery(self, shares: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        """How far `shares` lie above those among as many rows as the table's, all of them new.

        A projection suits its own rows better, and new ones worse, in inverse proportion to the
        number of its own.
        """
        seen, unseen = (half.shares(ks, True) for half in self._halves)
        fall = 0 if self.is_sample else self._fall(shares, ks, True)
        return self.learned * (seen - unseen) / 2 + fall

    def _fall(self, shares: np.ndarray, ks: Sequence[int], projected: bool) -> np.ndarray:
        """What the shares lose as the corpus grows to the table's size.

        The share falls with the logarithm of the corpus, and ever more slowly. So a straight line
        through two sizes errs on the low side.
        """
        fall = self._thinned.shares(ks, projected) - shares
        step = np.log(len(self.whole.corpus) / len(self._thinned.whole.corpus))
        return fall * (fall.mean(axis=0) > 0) * np.log(self.growth) / step


def _folds(table: Table, search: Search, k: int, seed: int) -> Iterator[_Fold]:
    """As many as give enough queries; with a time, the latest.

    Rows that a projection was fitted on keep their neighbours better than rows added later. So it
    learns from only half of the corpus.
    """
    count, left = max(_FOLDS, len(search.rows) // QUERIES), QUERIES
    splitter = Splitter.of(table, np.arange(table.rows), count)
    for split in reversed(splitter.split(search.rows, count, [seed])):
        if left and len(split.train) >= max(len(search.rows) / 4, 2 * NEAREST + 1):
            held = split.test[:left]
            left -= len(held)
            front, projection = search.fit(table, split.train[_SEEN], k)
            whole = [
                as_numbers(front.transform(raw_features(table, r))) for r in (held, split.train)
            ]
            # The search gives each k its own unit length.
            projection = projection[: list(projection.named_steps).index("pca") + 1]
            projected = _Rows(*map(projection.transform, whole))
            growth = search.all_rows / len(split.train)
            units, learned = splitter.units[held], len(split.train[_SEEN]) / len(search.rows)
            yield _Fold(_Rows(*whole), projected, search.distance, units, growth, learned)
    if left == QUERIES:
        raise InputError(
            "group and time leave too few rows to search among. Leave them out, or bring more rows."
        )


def _grid(most: int) -> list[int]:
    """
    >>> _grid(100)
    [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 100]
    """
    steps = (base * 2**power for power in range(most.bit_length()) for base in (1, 3))
    return sorted({k for k in steps if k < most} | {most})


def _curve(folds: Sequence[_Fold], ks: Sequence[int], width: int) -> pd.DataFrame:
    by_fold = [fold.shares(ks, True) for fold in folds]
    shares, first = np.vstack(by_fold), np.vstack([fold.shares(ks, False) for fold in folds])
    flattery = np.vstack([fold.flattery(own, ks) for fold, own in zip(folds, by_fold, strict=True)])
    units = np.concatenate([fold.units for fold in folds])
    columns = {"kept": shares.mean(axis=0), **_bounds(shares, units), "first": first.mean(axis=0)}
    columns["at_least"] -= flattery.mean(axis=0).clip(0)
    curve = pd.DataFrame(columns, pd.Index(ks, name="k")).clip(0, 1)
    curve.loc[curve.index >= width] = 1.0  # A rotation, which needs no evidence.
    return curve


def _bounds(shares: np.ndarray, units: np.ndarray) -> dict[str, np.ndarray]:
    """Clopper and Pearson's, for as many independent trials as would vary as these groups do.

    A t interval would shrink to nothing where no query lost a neighbour.
    """
    mean = shares.mean(axis=0)
    sums = pd.DataFrame(shares - mean).groupby(units).sum().to_numpy()
    groups, mean = len(sums), mean.clip(0, 1)
    variance = np.square(sums).sum(axis=0) / len(shares) ** 2 * groups / max(groups - 1, 1)
    trials = np.divide(
        mean * (1 - mean), variance, out=np.full_like(mean, groups), where=variance > 1e-20
    )
    trials = trials.clip(1, NEAREST * len(shares))
    trials *= (ndtri(0.975) / stdtrit(max(groups - 1, 1), 0.975)) ** 2
    kept, lost = mean * trials, (1 - mean) * trials
    return {
        "low": np.nan_to_num(betaincinv(kept, lost + 1, 0.025), nan=0),
        "high": np.nan_to_num(betaincinv(kept + 1, lost, 0.975), nan=1),
        "at_least": np.nan_to_num(betaincinv(kept, lost + 1, 0.05), nan=0),
    }
