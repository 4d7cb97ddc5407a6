"""Predictions from the first w columns, for many w, at little more than the price of one fit.

Each function stands in for one scikit-learn class, and reads the candidates' hyperparameters from
the unfitted `models`. It takes the training rows `X`, their target `y` (numbers, or codes from 0
with every class present), the test rows `T`, rising `widths` and any row weights `w`. Model by
model and width by width, it yields numbers of shape (m,), or log-probabilities up to a constant,
of shape (classes, m).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from eigenflow.evaluation.metrics import Weights

Sweep = Callable[..., Iterator[np.ndarray]]

CACHED_DISTANCES = 60_000


@dataclass(frozen=True)
class FastPath:
    sweep: Sweep
    hyperparameters: Mapping[str, Callable[[Any], bool]]
    """Those that it covers, each with a test of the value."""
    seconds: Callable[[float, Sequence[int], int], float]
    """A rough CPU time from the training rows, the widths and the classes."""
    again: Callable[[float, Sequence[int], int], float]
    """The same for each further candidate."""
    suits: Callable[[float, int, int], bool] = lambda rows, width, classes: True
    """Whether it is faster than the general path at this size."""

    def covers(self, settings: Mapping[str, Any]) -> bool:
        return all(
            key in self.hyperparameters and self.hyperparameters[key](value)
            for key, value in settings.items()
        )


def positive(value: Any) -> bool:
    return isinstance(value, int | float) and 0 < value < np.inf


def ridge(
    models: Sequence[Any],
    X: np.ndarray,
    y: np.ndarray,
    T: np.ndarray,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    """A Cholesky factor's leading block factors the leading block, so all widths are one sum."""
    mean, level = np.average(X, 0, w), np.average(y, 0, w)
    X, y = X - mean, y - level
    if w is not None:
        X, y = X * np.sqrt(w)[:, None], y * np.sqrt(w)
    gram, moments, T, identity = X.T @ X, X.T @ y, (T - mean).T, np.eye(X.shape[1])
    for model in models:
        L = np.linalg.cholesky(gram + model.alpha * identity)
        inverse = solve_triangular(L, identity, lower=True, check_finite=False)
        weights, terms = inverse @ moments, inverse @ T
        predicted = np.full(T.shape[1], level)
        for start, stop in pairwise([0, *widths]):
            predicted = predicted + weights[start:stop] @ terms[start:stop]
            yield predicted


def naive_bayes(
    models: Sequence[Any],
    X: np.ndarray,
    y: np.ndarray,
    T: np.ndarray,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    """Log-likelihoods add up column by column.

    The smoothing follows the largest variance, so a wider column starts the sum again.
    """
    counts = np.bincount(y, w)
    share = (y[:, None] == np.arange(len(counts))) * (1.0 if w is None else w[:, None]) / counts
    means = X.T @ share
    deviations = X.T - means[:, y]
    raw = np.square(deviations, out=deviations) @ share
    largest = np.maximum.accumulate(X[:, : widths[-1]].var(axis=0))
    for model in models:
        priors = counts if model.priors is None else model.priors
        start, smoothed_by = 0, np.nan
        for stop in widths:
            if not np.isclose(largest[stop - 1], smoothed_by, atol=0):
                start, smoothed_by = 0, largest[stop - 1]
                variances = raw + model.var_smoothing * smoothed_by
                total = np.repeat(np.log(priors)[:, None], len(T), axis=1)
            for j in range(start, stop):
                term = np.square(T[:, j] - means[j, :, None])
                term *= -0.5 / variances[j, :, None]
                term -= 0.5 * np.log(variances[j, :, None])
                total = np.add(term, total, out=term)
            start = stop
            yield total


def neighbours(
    models: Sequence[Any],
    X: np.ndarray,
    y: np.ndarray,
    T: np.ndarray,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    """Squared distances add up column by column. Of equally near rows, the first one counts."""
    count = max(model.n_neighbors for model in models)
    if count > len(X):
        raise ValueError(f"n_neighbors is {count}, but a fold trains on {len(X)} rows")
    X, T = X - X[0], T - X[0]
    # |t - x|^2 is |x|^2 - 2 t.x, plus a term that is the same for all of a test row's candidates.
    steps = [
        (
            np.column_stack([-2 * T[:, a:b], np.ones(len(T))]),
            np.vstack([X[:, a:b].T, np.square(X[:, a:b]).sum(axis=1)]),
        )
        for a, b in pairwise([0, *widths])
    ]
    nearest = np.empty((len(widths), count, len(T)), np.int32)
    block = max(8, CACHED_DISTANCES // len(X))
    for first in range(0, len(T), block):
        rows = slice(first, first + block)
        distances = np.zeros((len(T[rows]), len(X)))
        scratch, offsets = np.empty_like(distances), np.arange(len(distances)) * len(X)
        for found, (left, right) in zip(nearest, steps, strict=True):
            distances += np.matmul(left[rows], right, out=scratch)
            np.copyto(scratch, distances)
            # A few vectorised passes of argmin beat one of argpartition.
            for rank in range(count):
                found[rank, rows] = columns = scratch.argmin(axis=1)
                scratch.put(offsets + columns, np.inf)
    for found in (ranked[: model.n_neighbors] for model in models for ranked in nearest):
        if y.dtype.kind == "f":
            yield y[found].mean(axis=0)
        else:
            cells = y[found] * len(T) + np.arange(len(T))
            votes = np.bincount(cells.ravel(), minlength=(y.max() + 1) * len(T))
            yield np.append(-np.inf, np.log(np.arange(1, count + 1)))[votes].reshape(-1, len(T))


RIDGE = FastPath(
    ridge,
    {"alpha": positive},
    lambda n, widths, c: 5e-5 * len(widths) + 1e-10 * n * widths[-1] * (widths[-1] + 100),
    lambda n, widths, c: 2e-4 + len(widths) * (3e-5 + 2e-9 * n) + 3e-11 * n * widths[-1] ** 2,
)
NAIVE_BAYES = FastPath(
    naive_bayes,
    {"var_smoothing": positive},
    lambda n, widths, c: widths[-1] * (5e-5 + 4e-9 * n * (c + 2)),
    lambda n, widths, c: widths[-1] * (3e-5 + 2e-9 * n * (c + 2)),
)
NEIGHBOURS = FastPath(
    neighbours,
    {
        "n_neighbors": lambda count: positive(count) and count <= 25,
        "weights": lambda weights: weights == "uniform",
    },
    lambda n, widths, c: len(widths) * (1e-4 + 1.6e-9 * n * n) + 3e-11 * n * n * widths[-1],
    lambda n, widths, c: len(widths) * (5e-5 + 5e-8 * n),
)
