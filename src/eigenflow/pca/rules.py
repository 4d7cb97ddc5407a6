"""Rules that choose the number of components from the spectrum alone."""

import numpy as np

from eigenflow.errors import InputError, suggest
from eigenflow.pca.spectrum import Spectrum

RULES = ("kaiser", "elbow", "parallel")

_ROUNDING = 1e-12
_NULL_CELLS = 60_000
"""The size of one random table in parallel analysis."""


def choose(spectrum: Spectrum, rule: str, *, X: np.ndarray | None = None, seed: int = 0) -> int:
    """The k, from 1 to the rank, that `rule` keeps. `X` holds the rows behind the spectrum."""
    if not applies(spectrum, rule):
        spectrum.require_whole(f"components: the rule {rule}")
    match rule:
        case "kaiser":
            k = _kaiser(spectrum)
        case "elbow":
            k = _elbow(spectrum.eigenvalues)
        case "parallel":
            above = spectrum.eigenvalues > noise_eigenvalues(spectrum, X, seed)
            k = int(np.cumprod(above).sum())
        case _:
            raise InputError(f"There is no rule {rule!r}. {suggest(rule, RULES)}")
    return max(k, 1)


def applies(spectrum: Spectrum, rule: str) -> bool:
    """Of a partial spectrum, only Kaiser's rule can tell k, and only if it stops within it."""
    return not spectrum.is_partial or (rule == "kaiser" and _kaiser(spectrum) < spectrum.rank)


def reaches(spectrum: Spectrum, share: float) -> bool:
    """Whether the components at hand hold `share` of the variance."""
    return not spectrum.is_partial or spectrum.cumulative_variance[-1] >= share - _ROUNDING


def for_variance(spectrum: Spectrum, share: float) -> int:
    """The fewest components that hold at least `share` of the variance, or else all at hand."""
    if not 0 < share <= 1:
        raise InputError(f"A share of variance lies above 0 and at most at 1, but got {share}.")
    if share == 1:
        return spectrum.rank
    short = np.searchsorted(spectrum.cumulative_variance, share - _ROUNDING)
    return min(int(short) + 1, spectrum.rank)


def noise_eigenvalues(spectrum: Spectrum, X: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
    """Shape (r,): the 95th percentile of each eigenvalue, were the columns independent.

    A small `X` has its columns shuffled. Otherwise normal columns of the same variances stand in.
    """
    rng = np.random.default_rng(seed)
    if X is not None and X.shape[0] == spectrum.rows and np.prod(X.shape) <= _NULL_CELLS:
        Z = spectrum.standardise(X) / np.sqrt(spectrum.rows - 1)
        draws = [_squared_singular(rng.permuted(Z, axis=0)) for _ in range(_draws(Z.size))]
        return np.quantile(draws, 0.95, axis=0)[: spectrum.rank]

    variances = spectrum.column_variances[spectrum.varying]
    freedom, p = spectrum.rows - 1, len(variances)
    # The spread of noise eigenvalues depends on n / p (Marchenko and Pastur), so a smaller table
    # of the same proportions stands for a large one.
    shrink = min(1.0, np.sqrt(_NULL_CELLS / (min(freedom, p) * p)))
    small_freedom = max(round(freedom * shrink), min(freedom, 8))
    small_p = round(p * small_freedom / freedom)
    norms = np.sqrt(_resample(np.sort(variances), small_p))
    draws = []
    for _ in range(_draws(min(small_freedom, small_p) * small_p)):
        root = _wishart_root(small_freedom, small_p, rng)
        draws.append(_squared_singular(root * (norms / np.linalg.norm(root, axis=0))))
    curve = np.quantile(draws, 0.95, axis=0)
    return _resample(curve, max(min(freedom, p), spectrum.rank))[: spectrum.rank]


def _kaiser(spectrum: Spectrum) -> int:
    mean = spectrum.total_variance / spectrum.varying.sum()
    return int(np.count_nonzero(spectrum.eigenvalues > mean * (1 + _ROUNDING)))


def _elbow(values: np.ndarray) -> int:
    """Those before the point that lies furthest below the line from the first to the last."""
    depth = np.linspace(values[0], values[-1], len(values)) - values
    return int(np.argmax(depth > depth.max() - _ROUNDING * values[0]))


def _wishart_root(freedom: int, p: int, rng: np.random.Generator) -> np.ndarray:
    """At most p rows with the scatter of `freedom` normal rows (Bartlett's decomposition)."""
    m = min(freedom, p)
    root = np.triu(rng.standard_normal((m, p)))
    np.fill_diagonal(root, np.sqrt(rng.chisquare(freedom - np.arange(m))))
    return root


def _squared_singular(Z: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(Z.T @ Z if len(Z) > Z.shape[1] else Z @ Z.T)[::-1]


def _resample(curve: np.ndarray, points: int) -> np.ndarray:
    return np.interp(np.linspace(0, len(curve) - 1, points), np.arange(len(curve)), curve)


def _draws(cells: int) -> int:
    return int(np.clip(1_000_000 // cells, 20, 100))
