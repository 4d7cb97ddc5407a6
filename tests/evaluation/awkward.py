"""Matrices of the kinds that break numerical shortcuts."""

import numpy as np
from hypothesis import strategies as st

KINDS = st.sampled_from(["plain", "separable", "rank-deficient", "wide", "badly scaled"])
SEEDS = st.integers(0, 10_000)


def problem(kind, classes, seed):
    """Training rows, their target, test rows and widths. The target is a number for 0 classes."""
    rng = np.random.default_rng(seed)
    n, p = (14, 20) if kind == "wide" else (60, 6)
    X = rng.normal(size=(n + 15, p))
    logits = X[:n] @ rng.normal(size=(p, classes or 1))
    logits += rng.normal(size=logits.shape) * (kind != "separable")
    y = logits.argmax(axis=1) if classes else logits[:, 0]
    y[:classes] = np.arange(classes)
    if kind == "separable":
        X[:n, 1] += 10 * y
        X *= 30
    elif kind == "rank-deficient":
        X[:, 2], X[:, 4] = X[:, 0] - X[:, 1], 0
    elif kind == "badly scaled":
        X *= np.logspace(4, -3, p)
    return X[:n], y, X[n:], [1, 2, 5, p]
