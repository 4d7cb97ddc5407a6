"""Defaults that scale with the table. They follow from its shape alone, never from a clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from eigenflow.arms.models import Model
from eigenflow.arms.reducers import REDUCERS, Reducer
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.fast.sweeps import fast_path
from eigenflow.evaluation.metrics import Metric
from eigenflow.evaluation.tuning import ClassRule
from eigenflow.tables.records import Table

STUDY_SECONDS = 45.0
"""CPU time that the default models may take, at one repeat."""
REPEAT_SECONDS = 36.0
"""CPU time up to which a study is repeated."""
GRID_SECONDS = 2.5
"""CPU time per outer fold up to which a fast path gets a finer grid."""
TUNED_SHARE = 0.3
"""Of that, where a penalty is tuned too: it does much of what a finer k would."""
CURVE_SECONDS = 0.5
"""The same where the grid chooses nothing, and only draws the curve."""
DEFAULT_MODELS = ("linear", "boosting", "forest")
"""The later ones are the first to go. None holds training rows, which would reach MLflow."""
SPARSE_PATIENCE = 8
"""How many times as long the first model may take on a sparse matrix, which needs its many rows."""
MAX_REPEATS = 3
MAX_ROWS, MIN_SAMPLE = 200_000, 2_000
MAX_K, MAX_COMPRESSED_K = 500, 2_000
GRID_SIZES = (100, 40, 20, 12)
GENERAL_GRID_SIZE, GENERAL_COMPRESSING_SIZE = 6, 10
LEAST_COMPRESSING_SIZE = 20
"""Of a fast path's grid: what lies between two counts is a saving lost."""
COMPRESSED_CELLS = 16_000_000
"""To compress, all components are tried, and each fold holds its rows four times."""
CHOOSING_ROWS = 5_000
"""To compress: the held-out rows that are enough to choose among a model's candidates."""
SCOUT_ROWS = 2000
"""The training rows of a small model that chooses k for a large one, at most."""


@dataclass(frozen=True)
class Search:
    """What is tried for one model."""

    grid: tuple[int, ...]
    """The candidates for k; where k is not searched for, the points of the curve."""
    path: FastPath | None = None
    rule: ClassRule = ClassRule()  # noqa: RUF009
    guarded: bool = False
    """Whether a candidate that all but ignores a class scores 0."""
    seed: int = 0

    def at(self, k: int, rows: int, width: int, classes: int) -> "Search":
        """For one k, at which the model gets `width` columns."""
        fits = self.path and self.path.suits(rows, width, classes)
        return replace(self, grid=(k,), path=self.path if fits else None)


@dataclass(frozen=True)
class Workload:
    """A study's shape, from which its cost is estimated."""

    rows: int
    width: int
    """Encoded columns that go through PCA."""
    bypass: int
    """Encoded columns that do not."""
    classes: int
    """1 for regression."""
    components: Components
    folds: int
    train_share: float
    inner_folds: int
    controls: bool = False
    metric: Metric | None = None
    patience: float = 1.0
    """Less than 1 for a splitter with very many folds, each of which then gets a coarser grid."""
    sparse_k: int = 0
    """Of a sparse matrix: the components that are taken."""
    filled: float = 0.0
    """Of a sparse matrix: the values that a row holds."""
    reducers: tuple[Reducer, ...] = (REDUCERS["pca"],)
    compressing: bool = False

    @property
    def train(self) -> int:
        return max(2, int(self.rows * self.train_share))

    @property
    def inner(self) -> int:
        return max(2, int(self.train * (1 - 1 / self.inner_folds)))

    @property
    def inner_runs(self) -> int:
        """How many of the inner folds run. To compress, they only choose hyperparameters."""
        enough = ceil(CHOOSING_ROWS * self.inner_folds / self.train)
        return min(self.inner_folds, enough) if self.compressing else self.inner_folds

    def search(self, model: Model, reducer: Reducer = REDUCERS["pca"]) -> Search:
        searching = self.components.searching
        if not reducer.sized or not (searching or reducer.nested):
            return self._over((), model)
        if searching and self.components.counts:
            return self._over(self.components.counts, model)
        compressing = searching and self.compressing
        # A saving is sought from all that an outer fold has, downwards.
        rows = self.train if compressing else self.inner
        most = min(self.width, MAX_COMPRESSED_K) if compressing else MAX_K
        top = reducer.largest((rows, self.width), min(self.width, rows - 1))
        top = min(top, most, self.sparse_k or most, reducer.most or most)
        spread = _squares if compressing else _spread
        allowed = (GRID_SECONDS if searching else CURVE_SECONDS) * self.patience
        if searching and self.sparse_k:  # Beside its decompositions, a finer grid costs little.
            allowed = max(allowed, self._preparing_seconds(self.train))
        if searching and len(model.candidates) > 1 and not compressing:
            allowed *= TUNED_SHARE
        for size in GRID_SIZES if reducer.nested else ():
            search = self._over(spread(top, size), model)
            # Where k is fixed, only the chosen candidate draws the curve.
            tried = model if searching else replace(model, candidates=({},))
            is_least = compressing and size <= LEAST_COMPRESSING_SIZE
            if search.path and (
                is_least or self._search_seconds(tried, search, searching) <= allowed
            ):
                return search
        size = GENERAL_COMPRESSING_SIZE if compressing else GENERAL_GRID_SIZE
        return self._over(spread(top, size) if searching else (), model)

    def seconds(self, models: Iterable[Model]) -> float:
        """CPU time for one repeat."""
        models, searching = list(models), self.components.searching
        total = self._preparing_seconds(self.train) * (2 if self.controls else 1)
        if searching or any(len(model.candidates) > 1 for model in models):
            total += self.inner_runs * self._preparing_seconds(self.inner)
        for model in models:
            width = self._plain_width(model)
            arms = 1 + len(self.reducers) + 3 * self.controls
            fits = 1 + 3 * self.controls if searching and self.compressing else arms
            total += self._fit_seconds(model, width) * fits
            tried = model if searching else replace(model, candidates=({},))
            for search in (self.search(model, reducer) for reducer in self.reducers):
                total += self._search_seconds(tried, search, searching)
                if searching and self.compressing and not search.path:
                    total += sum(self._fit_seconds(model, k) for k in search.grid)
            if len(model.candidates) > 1:
                one_k, others = self._over((width,), model), arms - searching * len(self.reducers)
                total += others * self._search_seconds(model, one_k, True)
        return total * self.folds

    def _fit_seconds(self, model: Model, width: int) -> float:
        return model.family.seconds(self.train, self.bypass + width, self.classes)

    def _over(self, grid: tuple[int, ...], model: Model) -> Search:
        if self.metric and self.metric.needs_pipeline:
            return Search(grid)
        width = self.bypass + (grid or [1])[-1]
        return Search(grid, fast_path(model, self.inner, width, self.classes))

    def _plain_width(self, model: Model) -> int:
        """The dense columns that would cost a model as much. Trees grow deep on sparse ones."""
        if not self.sparse_k:
            return self.width
        has_trees = model.family.classification.startswith(("tree.", "ensemble."))
        like = (self.width * self.filled) ** 0.5 if has_trees else 4 * self.filled
        return int(np.clip(like, 1, self.width))

    def _preparing_seconds(self, n: int) -> float:
        side = min(n, self.width)
        if 0 < 3 * self.sparse_k < side:  # Lanczos takes a few steps for each component.
            return 5 * self.sparse_k * 2.4e-9 * (n * self.filled + side * self.sparse_k)
        return 0.001 + n * self.width * (2e-8 + 1e-10 * side) + 3e-10 * side**3

    def _search_seconds(self, model: Model, search: Search, choosing: bool) -> float:
        widths, count = [self.bypass + k for k in search.grid], len(model.candidates)
        if not widths:
            return 0.0
        # A scorer checks its input at every call.
        each = 0.002 + 2e-7 * self.rows if self.metric and self.metric.is_scorer else 0
        sizes = [self.inner] * self.inner_runs * choosing
        total = each * len(widths) * count * (len(sizes) + 1)
        if path := search.path:
            for n in (self.train, *sizes):
                total += path.seconds(n, widths, self.classes)
                total += path.again(n, widths, self.classes) * (count - 1)
            return total
        share, most = (model.scout.share, SCOUT_ROWS) if model.scout else (1, self.rows)
        fits = (model.family.seconds(min(n, most), w, self.classes) for n in sizes for w in widths)
        return total + share * count * sum(fits)


def default_models(table: Table) -> list[str]:
    return [name for name in DEFAULT_MODELS if not (table.schema.sparse and name == "boosting")]


def default_rows(work: Workload, first: Model | None) -> int:
    """All rows, unless the table is huge or the `first` default model would take too long."""
    rows = min(work.rows, MAX_ROWS)
    if work.compressing and not work.sparse_k:
        rows = min(rows, max(MIN_SAMPLE, int(float(f"{COMPRESSED_CELLS / work.width:.1g}"))))
    allowed = STUDY_SECONDS * (SPARSE_PATIENCE if work.sparse_k else 1)
    if first and not work.sparse_k:  # Tuning is not paid for with rows, which do more for a model.
        first = replace(first, candidates=({},))
    while first and rows > MIN_SAMPLE and replace(work, rows=rows).seconds([first]) > allowed:
        rows = max(MIN_SAMPLE, int(float(f"{rows * 0.7:.2g}")))
    return rows


def affordable(work: Workload, defaults: Sequence[Model]) -> list[Model]:
    """The first default model, and each further one that the time allows."""
    chosen = [defaults[0]]
    for model in defaults[1:]:
        if work.seconds([*chosen, model]) <= STUDY_SECONDS:
            chosen.append(model)
    return chosen


def default_repeats(work: Workload, models: Iterable[Model], named: bool) -> int:
    # Whoever names slow models for a small table expects a wait, and needs the repeats most.
    # To compress, repeats narrow the bound, and so save columns.
    allowed = REPEAT_SECONDS * (2 if (named or work.compressing) and work.rows <= 5_000 else 1)
    return int(np.clip(allowed // work.seconds(models), 1, MAX_REPEATS))


def _spread(top: int, size: int) -> tuple[int, ...]:
    """`size` counts from 1 to `top`: consecutive at first, then a constant factor apart."""
    grid = [1]
    for left in range(min(size, top) - 1, 0, -1):
        grid.append(max(grid[-1] + 1, round(grid[-1] * (top / grid[-1]) ** (1 / left))))
    return tuple(grid)


def _squares(top: int, size: int) -> tuple[int, ...]:
    """The same with even steps in their roots, as a saving is often found near the top.

    >>> _squares(100, 10), _squares(4, 10)
    ((1, 4, 9, 16, 25, 36, 49, 64, 81, 100), (1, 2, 3, 4))
    """
    size = min(size, top)
    roots = np.linspace(1, top**0.5, size)
    return tuple(max(place, round(root**2)) for place, root in enumerate(roots.tolist(), start=1))
