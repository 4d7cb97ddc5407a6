"""Sparse matrices for the tests."""

import numpy as np
from scipy import sparse


def counts(rows=150, columns=40, filled=0.15, seed=0):
    """A matrix whose first quarter of columns is fuller in one class, and those classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    X = sparse.random_array((rows, columns), density=filled, format="csr", rng=rng)
    more = sparse.random_array((rows, columns // 4), density=2 * filled, format="csr", rng=rng)
    more.resize(X.shape)
    return sparse.csr_array(X + more * y[:, np.newaxis]), y


def large(seed=0):
    """Just too large to get all its components."""
    return counts(3_500, 1_200, 0.01, seed)
