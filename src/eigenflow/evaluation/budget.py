"""Defaults that scale with the table. They follow from its shape alone, never from a clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenflow.arms.models import Model
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.fast.sweeps import fast_path
from eigenflow.evaluation.metrics import Metric

STUDY_SECONDS = 36.0
"""CPU time that the default models may take, at one repeat."""
REPEAT_SECONDS = 18.0
"""CPU time up to which a study is repeated."""
GRID_SECONDS = 2.5
"""CPU time per outer fold up to which a fast path gets a finer grid."""
CURVE_SECONDS = 0.5
"""The same where the grid chooses nothing, and only draws the curve."""
DEFAULT_MODELS = ("linear", "naive-bayes", "tree")
"""None of them holds training rows, which would reach MLflow with the model."""
MAX_REPEATS = 3
MAX_ROWS, MIN_SAMPLE = 200_000, 2_000
MAX_K = 500
GRID_SIZES = (100, 40, 20, 12)
GENERAL_GRID_SIZE = 6


@dataclass(frozen=True)
class Search:
    """What is tried for one model."""

    grid: tuple[int, ...]
    """The candidates for k; where k is not searched for, the points of the curve."""
    path: FastPath | None = None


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

    @property
    def train(self) -> int:
        return max(2, int(self.rows * self.train_share))

    @property
    def inner(self) -> int:
        return max(2, int(self.train * (1 - 1 / self.inner_folds)))

    def search(self, model: Model) -> Search:
        searching = self.components.searching
        if searching and self.components.counts:
            return self._over(self.components.counts, model)
        top = min(self.width, self.inner - 1, MAX_K)
        allowed = (GRID_SECONDS if searching else CURVE_SECONDS) * self.patience
        for size in GRID_SIZES:
            search = self._over(_spread(top, size), model)
            if search.path and self._search_seconds(model, search) <= allowed:
                return search
        return self._over(_spread(top, GENERAL_GRID_SIZE), model) if searching else Search(())

    def seconds(self, models: Iterable[Model]) -> float:
        """CPU time for one repeat."""
        total = self._preparing_seconds(self.train) * (2 if self.controls else 1)
        if self.components.searching:
            total += self.inner_folds * self._preparing_seconds(self.inner)
        for model in models:
            fit = model.family.seconds(self.train, self.bypass + self.width, self.classes)
            total += fit * (5 if self.controls else 2)
            total += self._search_seconds(model, self.search(model))
        return total * self.folds

    def _over(self, grid: tuple[int, ...], model: Model) -> Search:
        if self.metric and self.metric.needs_pipeline:
            return Search(grid)
        return Search(grid, fast_path(model, self.bypass + grid[-1], self.classes))

    def _preparing_seconds(self, n: int) -> float:
        side = min(n, self.width)
        return 0.001 + n * self.width * (2e-8 + 1e-10 * side) + 3e-10 * side**3

    def _search_seconds(self, model: Model, search: Search) -> float:
        widths = [self.bypass + k for k in search.grid]
        inner = self.inner_folds * self.components.searching
        # A scorer checks its input at every call.
        each = 0.002 + 2e-7 * self.rows if self.metric and self.metric.is_scorer else 0
        total = each * len(widths) * (inner + 1)
        if path := search.path:
            total += path.seconds(self.train, widths, self.classes)
            return total + inner * path.seconds(self.inner, widths, self.classes)
        return total + inner * sum(
            model.family.seconds(self.inner, w, self.classes) for w in widths
        )


def default_rows(work: Workload, first: Model | None) -> int:
    """All rows, unless the table is huge or the `first` default model would take too long."""
    rows = min(work.rows, MAX_ROWS)
    while first and rows > MIN_SAMPLE and replace(work, rows=rows).seconds([first]) > STUDY_SECONDS:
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
    allowed = REPEAT_SECONDS * (4 if named and work.rows <= 5_000 else 1)
    return int(np.clip(allowed // work.seconds(models), 1, MAX_REPEATS))


def _spread(top: int, size: int) -> tuple[int, ...]:
    """`size` counts from 1 to `top`: consecutive at first, then a constant factor apart."""
    grid = [1]
    for left in range(min(size, top) - 1, 0, -1):
        grid.append(max(grid[-1] + 1, round(grid[-1] * (top / grid[-1]) ** (1 / left))))
    return tuple(grid)
