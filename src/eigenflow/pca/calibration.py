"""How far chance alone moves the measures of drift."""

from contextlib import suppress

import numpy as np
from scipy.special import betaln

from eigenflow.pca.decompose import NoVarianceError, decompose
from eigenflow.pca.limits import distances
from eigenflow.pca.sampling import sample_rows
from eigenflow.pca.spectrum import Spectrum

_FALSE_ALARMS = 0.005
"""How often chance may push one share past its threshold."""
_FOLDS = 5
_SPLITS = 20
_RIGHT_ANGLE = 90.0


def principal_angles(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """In degrees, smallest first: one angle per row of the shorter of two orthonormal row bases.

    >>> principal_angles(np.array([[1.0, 0.0]]), np.array([[0.6, 0.8]])).round(1)
    array([53.1])
    """
    A, B = (A, B) if len(A) <= len(B) else (B, A)
    overlap = A @ B.T
    # Cosines alone would lose half the digits of small angles.
    cosines = np.linalg.svd(overlap, compute_uv=False)
    sines = np.linalg.svd(A - overlap @ B, compute_uv=False)[::-1]
    return np.degrees(np.arctan2(sines, cosines))


def leading_basis(Z: np.ndarray, k: int) -> np.ndarray:
    """The first k components. Rows that do not vary get a zero row, at right angles to all."""
    with suppress(NoVarianceError):
        return decompose(Z, k=k).components
    return np.zeros((1, Z.shape[1]))


def chance_angle(
    spectrum: Spectrum, X: np.ndarray, basis: np.ndarray, rng: np.random.Generator
) -> float:
    """The widest angle between random halves of `X`, whose own components are `basis`.

    Halves differ more than two whole samples would, and near-tied eigenvalues or a few extreme
    rows turn their subspaces just as they turn the whole's.
    """
    k = spectrum.rank
    if k == X.shape[1]:
        return 0.0
    Z = spectrum.standardise(sample_rows(X, rng, cells=200_000, work=30_000_000))
    if len(Z) // 2 <= k + 1:
        return _RIGHT_ANGLE
    angles = []
    for _ in range(_SPLITS):
        one, other = (leading_basis(half, k) for half in np.array_split(rng.permutation(Z), 2))
        # `basis` may be turned by an extreme row that the sample missed.
        angles += [principal_angles(one, B)[-1] for B in (other, basis)]
    widest = float(max(angles))
    # Near a right angle the subspace is not determined, and any angle can come about by chance.
    return _RIGHT_ANGLE if widest > 75 else widest


def fair_distances(spectrum: Spectrum, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shape (2, n), each ascending: T2 and Q as fresh rows like those of `X` would have them.

    Rows lie closer to components that were fitted on them, so each is measured while held out.
    """
    k, Z = spectrum.rank, spectrum.standardise(X)
    own = np.array(distances(spectrum, X, k))
    found, spread = own.copy(), Z.std(axis=0)
    for test in np.array_split(rng.permutation(len(Z)), min(_FOLDS, len(Z))):
        train = np.delete(Z, test, axis=0)
        # The scaling was fitted on the held-out rows too, so it is fitted again without them.
        without = train.std(axis=0)
        factor = np.divide(spread, without, out=np.ones_like(spread), where=without > 1e-6 * spread)
        with suppress(NoVarianceError):
            fitted = decompose(train * factor, k=k)
            found[:, test] = distances(fitted, Z[test] * factor, fitted.rank)
    # Equal rows, as dummies make them, cross a limit together. Staying just above their own
    # distances leaves such a group on the same side of it in both tables.
    return np.sort([own, found]).max(axis=0) * (1 + 1e-6)


def rows_beyond(tail: float, rows: int) -> int:
    """Which place, counted from the largest distance, serves as the limit for a share `tail`."""
    return max(round(tail * rows), 1)


def chance_share(tail: float, reference_rows: int, n: int) -> float:
    """The largest share of n fresh rows beyond a limit that chance explains.

    A limit is the a-th largest of the reference's distances. Whatever their distribution, the
    number of fresh rows beyond it is then beta-binomial.
    """
    a = rows_beyond(tail, reference_rows)
    b, counts = reference_rows + 1 - a, np.arange(n + 1)
    ways = -np.log(n + 1) - betaln(counts + 1, n - counts + 1)
    chances = np.exp(ways + betaln(counts + a, n - counts + b) - betaln(a, b))
    return min(int(np.searchsorted(np.cumsum(chances), 1 - _FALSE_ALARMS)), n) / n
