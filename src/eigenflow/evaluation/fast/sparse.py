"""The linear models on all columns of a sparse matrix, for many penalties. See `paths`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from eigenflow.evaluation.fast.logistic import LOGISTIC
from eigenflow.evaluation.fast.paths import RIDGE, FastPath
from eigenflow.evaluation.metrics import Weights

TOLERANCE = 1e-6
LEAST_STEPS, WORK = 500, 10**9


def ridge(
    models: Sequence[Any],
    X: csr_array,
    y: np.ndarray,
    T: csr_array,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    """One run of conjugate gradients: all penalties' residuals are multiples of the least one's.

    A penalty too small to converge in time predicts the mean, so that it is not chosen.
    """
    w = np.ones(len(y)) if w is None else w
    mean, level, transposed = w @ X / w.sum(), np.average(y, 0, w), X.T
    alphas = np.array([[model.alpha] for model in models], float)
    residual = direction = transposed @ (w * (y - level))
    directions = np.tile(residual, (len(models), 1))
    solutions, multiples, ratios = np.zeros_like(directions), np.ones_like(alphas), alphas * 0 + 1
    norm, carried = residual @ residual, 0.0
    goal = TOLERANCE**2 * norm
    for _ in range(max(LEAST_STEPS, WORK // (X.nnz + directions.size))):
        if norm <= goal:
            break
        image = transposed @ (w * (X @ direction - mean @ direction)) + alphas.min() * direction
        step = norm / (direction @ image)
        ratios = 1 / (1 + step * (alphas - alphas.min() + carried * (1 - ratios)))
        solutions += step * ratios * directions
        residual = residual - step * image
        norm, before = residual @ residual, norm
        multiples, carried = multiples * ratios, norm / before / step
        direction = residual + norm / before * direction
        directions = multiples * residual + norm / before * ratios**2 * directions
    for solution, multiple in zip(solutions, multiples[:, 0], strict=True):
        converged = multiple**2 * norm <= 1e4 * goal  # As far as scikit-learn goes.
        yield level + converged * (T @ solution - mean @ solution)


def logistic(
    models: Sequence[Any],
    X: csr_array,
    y: np.ndarray,
    T: csr_array,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    """scikit-learn's own fits, each starting from the one before."""
    fitted = clone(models[0])
    for model in models:
        fitted.set_params(**model.get_params() | {"warm_start": True}).fit(X, y, w)
        logits = fitted.decision_function(T).T
        yield np.vstack([np.zeros_like(logits), logits]) if logits.ndim == 1 else logits


def for_sparse(path: FastPath | None) -> FastPath | None:
    """The other paths are written for dense columns, so each of their candidates is fitted."""
    if path is RIDGE or path is LOGISTIC:
        return replace(path, sweep=ridge if path is RIDGE else logistic)
    return None
