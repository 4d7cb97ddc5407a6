"""How often the drift alarm rings on fresh samples, and after a change in correlation.

The change: each of the first third of the columns is shuffled on its own. That removes their
correlation with every other column and leaves each column's own distribution exactly as it was.
"""

from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from eigenflow.pca.decompose import decompose
from eigenflow.pca.drift import Reference, measure_drift

Population = Callable[[np.random.Generator, int], np.ndarray]


def factors(columns: int, count: int, tails: float | None = None) -> Population:
    """`count` hidden factors and noise; Student's t with `tails` degrees of freedom, if given."""
    weights = np.random.default_rng(columns).standard_normal((count, columns))

    def draw(rng: np.random.Generator, n: int) -> np.ndarray:
        X = rng.standard_normal((n, count)) @ weights + 0.7 * rng.standard_normal((n, columns))
        return X / np.sqrt(rng.chisquare(tails, (n, 1)) / tails) if tails else X

    return draw


def skewed(rng: np.random.Generator, n: int) -> np.ndarray:
    return np.exp(0.4 * factors(12, 3)(rng, n))


def dummies(rng: np.random.Generator, n: int) -> np.ndarray:
    """Four related categories of four levels each, one of them rare, and no numbers."""
    hidden = rng.standard_normal((n, 1)) + 0.4 * rng.standard_normal((n, 4))
    return np.eye(4)[np.digitize(hidden, [-0.5, 0.5, 2.3])].reshape(n, -1)


def rows_of(X: np.ndarray) -> Population:
    return lambda rng, n: rng.choice(X, n, replace=False)


def main(quick: bool = False) -> None:
    trials = 5 if quick else 100
    cases: list[tuple[str, Population, int, int, int]] = [
        ("normal, 12 columns", factors(12, 3), 3, 500, 500),
        ("normal, few new rows", factors(12, 3), 3, 2000, 50),
        ("normal, small reference", factors(12, 3), 3, 100, 2000),
        ("k amid tied eigenvalues", factors(12, 3), 6, 500, 500),
        ("all components", factors(12, 3), 12, 500, 500),
        ("heavy tails (t, 3 df)", factors(12, 3, tails=3), 3, 500, 500),
        ("skewed (log-normal)", skewed, 3, 500, 500),
        ("dummy columns only", dummies, 4, 500, 500),
        ("wide, 200 columns", factors(200, 3), 3, 50, 50),
        ("breast cancer", rows_of(load_breast_cancer().data), 6, 300, 250),
        ("digits", rows_of(load_digits().data), 10, 300, 200),
    ]
    print(f"{trials} trials each. Targets: at most 5 % alarms when fresh, 90 % when changed.")
    print(f"{'population':<26}{'k':>3}{'reference':>10}{'new':>6}{'fresh':>9}{'changed':>9}")
    for name, population, k, old, new in cases:
        with threadpool_limits(1):
            alarms = [_trial(population, k, old, new, seed) for seed in range(trials)]
        fresh, changed = np.mean(alarms, axis=0)
        print(f"{name:<26}{k:>3}{old:>10}{new:>6}{fresh:>9.1%}{changed:>9.1%}", flush=True)


def _trial(population: Population, k: int, old: int, new: int, seed: int) -> list[bool]:
    rng = np.random.default_rng(seed)
    rows = population(rng, old + new)
    X, fresh = np.split(StandardScaler().fit(rows[:old]).transform(rows), [old])
    reference = Reference.of(decompose(X), X, k, seed)
    changed, third = fresh.copy(), X.shape[1] // 3
    changed[:, :third] = rng.permuted(fresh[:, :third], axis=0)
    return [measure_drift(reference, table, seed).alarm for table in (fresh, changed)]
