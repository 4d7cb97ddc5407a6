"""The fast path of `LogisticRegression`: each width starts from the solution of the one before."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.linalg.blas import dtpsv
from scipy.linalg.lapack import dtrttp

from eigenflow.evaluation.fast import logistic_gradients
from eigenflow.evaluation.fast.paths import FastPath, positive
from eigenflow.evaluation.metrics import Weights

TOLERANCE = 1e-6
"""On the squared Newton decrement: coefficients end within a thousandth of a standard error."""
STEPS_PER_HESSIAN = 8
"""At least; a large Hessian costs more steps' worth, and is kept for longer."""
ROWS_PER_COEFFICIENT = 8
"""A width's first Hessian only guides the steps, so it reads no more rows than this needs."""
MAX_STEPS = 400
MAX_COEFFICIENTS = 2000
"""The side of the largest matrix that is worth factoring."""


def logistic(
    models: Sequence[Any],
    X: np.ndarray,
    y: np.ndarray,
    T: np.ndarray,
    widths: Sequence[int],
    w: Weights = None,
) -> Iterator[np.ndarray]:
    Cs = [1 / m.alpha if m.C == "deprecated" else m.C for m in models]  # As of scikit-learn 1.10.
    if models[0].class_weight == "balanced":
        counts = np.bincount(y, w)
        w = (counts.mean() / counts)[y] * (1 if w is None else w)
    rough: list[Sequence[np.ndarray]] = [[] for _ in Cs]
    if _by_gradients(len(X), widths[-1], y.max() + 1):
        rough = [*zip(*logistic_gradients.coefficients(X, y, widths, Cs, w), strict=True)]
    for C, found in zip(Cs, rough, strict=True):
        done = [W for W in found if not np.isnan(W[0, 0])]
        for W in chain(done, coefficients(X, y, widths[len(done) :], C, w)):
            logits = W[1:].T @ T.T[: len(W) - 1] + W[0][:, None]
            yield np.vstack([np.zeros_like(logits), logits]) if len(logits) == 1 else logits


def _by_gradients(rows: float, width: int, classes: int) -> bool:
    """Where Hessians are large. Newton's steps finish what is all but separable, and so drags."""
    return width * (1 if classes == 2 else classes) >= (100 if rows >= 1000 else 300)


def _suits(rows: float, width: int, classes: int) -> bool:
    return width * classes <= MAX_COEFFICIENTS or width <= min(rows / 2, MAX_COEFFICIENTS)


def coefficients(
    X: np.ndarray, y: np.ndarray, widths: Sequence[int], C: float, w: Weights = None
) -> Iterator[np.ndarray]:
    """For each width w, shape (1 + w, outputs): the intercepts, then each column's weights."""
    if not len(widths):
        return
    problem = _Problem(X, y, C, w)
    W = np.zeros((1, problem.outputs))
    for width in widths:
        if width * problem.outputs > MAX_COEFFICIENTS:
            raise np.linalg.LinAlgError("the Hessian is too large")
        W = problem.solve(np.vstack([W, np.zeros((1 + width - len(W), problem.outputs))]))
        yield W


class _Problem:
    """Quasi-Newton steps on an old Cholesky factor of the Hessian, renewed when they drag.

    Coefficients are ordered by column, so one factor, taken a few columns ahead, serves the
    next widths through its leading blocks. Two classes have one output, as in scikit-learn.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, C: float, w: Weights) -> None:
        self.w = w
        self.A = np.vstack([np.ones(len(X)), X.T])
        classes = np.arange(y.max() + 1)
        self.Y = (y == (classes[1:] if len(classes) == 2 else classes)[:, None]).astype(float)
        self.outputs = len(self.Y)
        self.moments = self.A @ self._weighted(self.Y).T
        self.penalty = np.append(0.0, np.full(X.shape[1], 1 / C))[:, None]
        self.factor, self.factored = np.empty(0), 0
        self.logits = np.zeros_like(self.Y)
        self.normaliser, self.P = self._link(self.logits)

    def solve(self, W: np.ndarray) -> np.ndarray:
        """The optimum, from the last one padded with zeros."""
        A, moments, penalty = self.A[: len(W)], self.moments[: len(W)], self.penalty[: len(W)]

        def loss(W: np.ndarray, normaliser: float) -> float:
            return normaliser + np.vdot(W, penalty * W / 2 - moments)

        history: list[tuple[np.ndarray, np.ndarray, float]] = []
        gradient, value = (
            A @ self._weighted(self.P).T - moments + penalty * W,
            loss(W, self.normaliser),
        )
        for _ in range(MAX_STEPS):
            dragging = len(history) >= max(STEPS_PER_HESSIAN, W.size // 24)
            if dragging or self.factored < len(W):
                self._factorise(min(len(self.A), len(W) + 2 + len(W) // 8), exact=dragging)
                history.clear()
            step = self._direction(gradient, history)
            decrement = -np.vdot(step, gradient)
            if decrement < TOLERANCE:
                return W
            change = step.T @ A
            for _ in range(60):
                normaliser, P = self._link(logits := self.logits + change)
                if (lower := loss(W + step, normaliser)) < value + 1e-4 * np.vdot(step, gradient):
                    break
                step, change = step / 2, change / 2
            else:
                break
            W, value = W + step, lower
            self.logits, self.normaliser, self.P = logits, normaliser, P
            before, gradient = gradient, A @ self._weighted(P).T - moments + penalty * W
            turn = gradient - before
            history.append((step, turn, max(np.vdot(step, turn), np.finfo(float).tiny)))
        raise np.linalg.LinAlgError("the Newton steps did not converge")

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.w is None else values * self.w

    def _link(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of the rows' log-normalisers, and the probabilities."""
        if self.outputs == 1:
            top = np.maximum(logits, 0)
            small = np.exp(logits - 2 * top)
            P, total = np.maximum(small, logits > 0), 1 + small[0]
        else:
            top = logits.max(axis=0)
            P = np.exp(logits - top)
            total = P.sum(axis=0)
        P /= total
        if self.w is not None:
            return float(self.w @ (top + np.log(total)).ravel()), P
        # One logarithm serves 64 rows: totals lie between 1 and the number of classes.
        products = np.multiply.reduceat(total, np.arange(0, len(total), 64))
        return top.sum() + np.log(products).sum(), P

    def _factorise(self, size: int, exact: bool) -> None:
        outputs, n = self.outputs, self.A.shape[1]
        stride = (
            1
            if exact or outputs == 1
            else max(1, n // (ROWS_PER_COEFFICIENT * size * outputs + 2000))
        )
        A, P = np.ascontiguousarray(self.A[:size, ::stride]), self.P[:, ::stride]
        if self.w is not None:
            A = A * np.sqrt(self.w[::stride])
        if outputs == 1:
            B = A * np.sqrt(P * (1 - P))
            H = B @ B.T
        else:
            H = np.zeros((size * outputs, size * outputs))
            for start in range(0, A.shape[1], 2048):
                rows = slice(start, start + 2048)
                B = (A[:, None, rows] * P[:, rows]).reshape(len(H), -1)
                H -= B @ B.T
            for output in range(outputs):
                B = A * np.sqrt(P[output] * (1 - P[output]))
                H[output::outputs, output::outputs] = B @ B.T
            # Shifting all intercepts alike changes nothing; this keeps the steps from trying.
            H[:outputs, :outputs] += 1.0
        H *= stride
        diagonal = H.diagonal() * (1 + 1e-12) + self.penalty[:size].repeat(outputs)
        np.fill_diagonal(H, diagonal)
        # Packed by columns, the upper factor of each leading block is a prefix of this array.
        self.factor, self.factored = dtrttp(np.linalg.cholesky(H).T)[0], size

    def _direction(
        self, gradient: np.ndarray, history: list[tuple[np.ndarray, np.ndarray, float]]
    ) -> np.ndarray:
        """The two loops of L-BFGS, around the factored Hessian."""
        q, shares = -gradient, []
        for step, turn, curvature in reversed(history):
            shares.append(np.vdot(step, q) / curvature)
            q -= shares[-1] * turn
        half = dtpsv(q.size, self.factor, q.ravel(), trans=1)
        q = dtpsv(q.size, self.factor, half).reshape(q.shape)
        for (step, turn, curvature), share in zip(history, reversed(shares), strict=True):
            q += (share - np.vdot(turn, q) / curvature) * step
        return q


def _seconds(n: float, widths: Sequence[int], classes: int) -> float:
    outputs = 1 if classes == 2 else classes
    if widths[-1] * classes > MAX_COEFFICIENTS:
        return 3 * _again(n, widths, classes)
    return sum(
        5e-4 + n * outputs * (8e-8 + 3e-9 * width + 1e-11 * width**2 * outputs) for width in widths
    )


def _again(n: float, widths: Sequence[int], classes: int) -> float:
    if not _by_gradients(n, widths[-1], classes):
        return _seconds(n, widths, classes)
    outputs = 1 if classes == 2 else classes
    return 1e-10 * widths[-1] ** 3 + sum(5e-4 + n * outputs * (2e-7 + 1e-9 * w) for w in widths)


LOGISTIC = FastPath(
    logistic,
    {"C": positive, "alpha": positive, "max_iter": lambda steps: steps >= 100},
    _seconds,
    _again,
    _suits,
)
