"""`LogisticRegression` on many columns: all penalties at once, by conjugate gradients.

Newton's method spends its time on Hessians. Each is close to a multiple of the
columns' Gram matrix, so that one matrix preconditions every width and penalty. A step then reads
the columns twice, in single precision, for all penalties together.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dtrtri

from eigenflow.evaluation.metrics import Weights

TOLERANCE = 1e-4
"""On the squared Newton decrement: coefficients end within a hundredth of a standard error."""
MAX_STEPS = 300


def coefficients(
    X: np.ndarray, y: np.ndarray, widths: Sequence[int], Cs: Sequence[float], w: Weights = None
) -> Iterator[np.ndarray]:
    """For each width, shape (penalties, 1 + width, outputs); NaN where it did not converge."""
    problem = _Problem(X, y, Cs, w)
    W = np.zeros((len(Cs), len(problem.Y), 1))
    logits = np.zeros((len(Cs), *problem.Y.shape), np.float32)
    live = np.ones(len(Cs), bool)
    for width in widths:
        W = np.pad(W, ((0, 0), (0, 0), (0, 1 + width - W.shape[2])))
        if live.any():
            live[problem.solve(W, logits, np.flatnonzero(live))] = False
        weights = W[:, :, 1:] / problem.scale[:width]
        found = np.concatenate(
            [W[:, :, :1] - weights @ problem.mean[:width, None], weights], axis=2
        )
        yield np.where(live[:, None, None], found, np.nan).swapaxes(1, 2)


class _Problem:
    """On standardised columns, which single precision holds well."""

    def __init__(self, X: np.ndarray, y: np.ndarray, Cs: Sequence[float], w: Weights) -> None:
        self.mean, self.A = X.mean(axis=0), np.ones((1 + X.shape[1], len(X)), np.float32)
        self.scale = np.ones(X.shape[1])
        for j, column in enumerate(X.T):
            centred = column - self.mean[j]
            self.scale[j] = np.sqrt(centred @ centred / len(X)) or 1.0
            np.divide(centred, self.scale[j], out=self.A[1 + j], casting="same_kind")
        classes = np.arange(y.max() + 1)
        self.Y = (y == (classes[1:] if len(classes) == 2 else classes)[:, None]).astype(np.float32)
        self.w = None if w is None else w.astype(np.float32)
        self.penalties = np.append(0, self.scale**-2) / np.array(Cs)[:, None]
        rooted = self.A if self.w is None else self.A * np.sqrt(self.w)
        shares = np.average(self.Y, axis=1, weights=w)
        hessian = (rooted @ rooted.T).astype(float) * np.mean(shares * (1 - shares)) / 2
        # The inverse of a Cholesky factor's leading block is the leading block of its inverse.
        ridge = 1e-5 * hessian.diagonal()  # Covers the Gram matrix's rounding.
        factors = (np.linalg.cholesky(hessian + np.diag(ridge + p)) for p in self.penalties)
        self.roots = np.array([dtrtri(L, lower=True)[0] for L in factors], np.float32)

    def solve(self, W: np.ndarray, logits: np.ndarray, todo: np.ndarray) -> np.ndarray:
        """Move those of `W` and `logits` to their optimum. Returns any that did not get there."""
        size = W.shape[2]
        A, roots = self.A[:size], np.ascontiguousarray(self.roots[todo, :size, :size])
        direction = last = np.zeros_like(W[todo])
        before = np.full(len(todo), np.inf)
        for _ in range(MAX_STEPS):
            P, penalty = _probabilities(logits[todo]), self.penalties[todo, None, :size]
            residuals = self._weighted(P - self.Y).reshape(-1, A.shape[1])
            gradient = (A @ residuals.T).T.reshape(len(todo), -1, size) + penalty * W[todo]
            step = gradient.astype(np.float32) @ roots.swapaxes(1, 2) @ roots
            decrement = _dots(gradient, step)
            carry = np.maximum(0, (decrement - _dots(last, step)) / before)  # Polak and Ribiere.
            direction, last, before = carry[:, None, None] * direction - step, gradient, decrement
            if (done := decrement < TOLERANCE).any():
                kept = (part[~done] for part in (todo, roots, P, penalty, direction, last, before))
                todo, roots, P, penalty, direction, last, before = kept
            if not len(todo):
                break
            change = (direction.reshape(-1, size).astype(np.float32) @ A).reshape(P.shape)
            moved = P * change
            bends = (moved * change).sum(axis=1) - np.square(moved.sum(axis=1))
            curvature = self._weighted(bends).sum(axis=1) + _dots(direction, penalty * direction)
            length = (-_dots(last, direction) / curvature)[:, None, None]
            W[todo] += length * direction
            logits[todo] += length.astype(np.float32) * change
        return todo

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.w is None else values * self.w


def _probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.shape[1] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * logits)
    P = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.divide(P, P.sum(axis=1, keepdims=True), out=P)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("moj,moj->m", a, b)
