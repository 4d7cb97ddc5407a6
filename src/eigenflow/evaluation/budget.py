"""Defaults that scale with the table. They follow from its shape alone, never from a clock."""

from dataclasses import dataclass, replace

import numpy as np

from eigenflow.arms.models import MODELS, fast_path, models_for
from eigenflow.config import Config
from eigenflow.evaluation.fast.paths import FastPath

STUDY_SECONDS = 36.0
"""CPU time that the default models may take, at one repeat."""
REPEAT_SECONDS = 18.0
"""CPU time up to which a study is repeated."""
GRID_SECONDS = 2.5
"""CPU time per outer fold up to which a fast path gets a finer grid."""
CURVE_SECONDS = 0.5
"""The same where the grid chooses nothing, and only draws the curve."""
DEFAULT_MODELS: tuple[str, ...] = ("linear", "naive-bayes", "tree")
"""None of them holds training rows, which would reach MLflow with the model."""
MAX_REPEATS = 3
MAX_ROWS, MIN_SAMPLE = 200_000, 2_000
MAX_K = 500
GRID_SIZES = (100, 40, 20, 12)
GENERAL_GRID_SIZE = 6


@dataclass(frozen=True)
class Workload:
    """A study's shape, from which its cost is estimated."""

    config: Config
    rows: int
    width: int
    """Encoded columns that go through PCA."""
    bypass: int
    """Encoded columns that do not."""
    classes: int
    """1 for regression."""

    @property
    def train(self) -> int:
        return max(2, int(self.rows * (1 - 1 / self.config.folds)))

    @property
    def inner(self) -> int:
        return max(2, int(self.train * (1 - 1 / self.config.inner_folds)))

    @property
    def searching(self) -> bool:
        """Whether inner folds choose k."""
        wanted = self.config.components
        if isinstance(wanted, list):
            return len(wanted) > 1
        return wanted == "auto" and self.config.variance is None

    def grid(self, name: str) -> tuple[int, ...]:
        """The candidates for k; where k is not searched for, the points of the curve."""
        wanted = self.config.components
        if self.searching and isinstance(wanted, list):
            return tuple(wanted)
        top = min(self.width, self.inner - 1, MAX_K)
        allowed = GRID_SECONDS if self.searching else CURVE_SECONDS
        for size in GRID_SIZES:
            grid = _spread(top, size)
            if self._fast_path(name, grid) and self._curve_seconds(name, grid) <= allowed:
                return grid
        return _spread(top, GENERAL_GRID_SIZE) if self.searching else ()

    def seconds(self, models: list[str]) -> float:
        """CPU time for one repeat."""
        total = self._preparing_seconds(self.train) * (2 if self.config.controls else 1)
        if self.searching:
            total += self.config.inner_folds * self._preparing_seconds(self.inner)
        for name in models:
            fit = MODELS[name].seconds(self.train, self.bypass + self.width, self.classes)
            total += fit * (5 if self.config.controls else 2)
            total += self._curve_seconds(name, self.grid(name))
        return total * self.config.folds

    def _preparing_seconds(self, n: int) -> float:
        side = min(n, self.width)
        return 0.001 + n * self.width * (2e-8 + 1e-10 * side) + 3e-10 * side**3

    def _fast_path(self, name: str, grid: tuple[int, ...]) -> FastPath | None:
        return fast_path(name, self.config, self.bypass, grid, self.classes)

    def _curve_seconds(self, name: str, grid: tuple[int, ...]) -> float:
        widths = [self.bypass + k for k in grid]
        inner = self.config.inner_folds * self.searching
        if path := self._fast_path(name, grid):
            outer = path.seconds(self.train, widths, self.classes)
            return outer + inner * path.seconds(self.inner, widths, self.classes)
        return inner * sum(MODELS[name].seconds(self.inner, w, self.classes) for w in widths)


def default_rows(work: Workload) -> int:
    """All rows, unless the table is huge or even the first default model would take too long."""
    rows = min(work.rows, MAX_ROWS)
    while (
        not work.config.models
        and rows > MIN_SAMPLE
        and replace(work, rows=rows).seconds([DEFAULT_MODELS[0]]) > STUDY_SECONDS
    ):
        rows = max(MIN_SAMPLE, int(float(f"{rows * 0.7:.2g}")))
    return rows


def default_models(work: Workload) -> list[str]:
    """The first default model, and each further one that the time allows."""
    assert work.config.task
    chosen = [DEFAULT_MODELS[0]]
    for name in DEFAULT_MODELS[1:]:
        suits = name in models_for(work.config.task)
        if suits and work.seconds([*chosen, name]) <= STUDY_SECONDS:
            chosen.append(name)
    return chosen


def default_repeats(work: Workload, models: list[str]) -> int:
    # Whoever names slow models for a small table expects a wait, and needs the repeats most.
    allowed = REPEAT_SECONDS * (4 if work.config.models and work.rows <= 5_000 else 1)
    return int(np.clip(allowed // work.seconds(models), 1, MAX_REPEATS))


def _spread(top: int, size: int) -> tuple[int, ...]:
    """`size` counts from 1 to `top`: consecutive at first, then a constant factor apart."""
    grid = [1]
    for left in range(min(size, top) - 1, 0, -1):
        grid.append(max(grid[-1] + 1, round(grid[-1] * (top / grid[-1]) ** (1 / left))))
    return tuple(grid)
