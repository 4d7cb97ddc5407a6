"""Samples of rows that bound the cost of a decomposition."""

import numpy as np


def sample_rows(X: np.ndarray, rng: np.random.Generator, cells: int, work: int) -> np.ndarray:
    """`X` itself, or as many random rows as keep n p within `cells` and n p min(n, p) in `work`."""
    n, p = X.shape
    affordable = max(work // p**2, int((work / p) ** 0.5))
    size = max(min(cells // p, affordable), 20)
    return X if n <= size else X[np.sort(rng.choice(n, size, replace=False))]
