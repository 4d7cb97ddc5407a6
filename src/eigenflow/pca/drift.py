"""Whether new rows still look like those of a reference study."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import betaln

from eigenflow.errors import InputError
from eigenflow.pca.decompose import NoVarianceError, decompose
from eigenflow.pca.limits import distances
from eigenflow.pca.sampling import sample_rows
from eigenflow.pca.spectrum import Spectrum

FORMAT = 1

_TAIL = 0.05
"""The share of reference rows that lies beyond each limit."""
_FALSE_ALARMS = 0.01
"""How often chance alone may push the share beyond a limit past its threshold."""
_FOLDS = 5
_SPLITS = 20
_MIN_ANGLE = 2.0
_RIGHT_ANGLE = 90.0


@dataclass(frozen=True)
class Reference:
    """All that is kept of a reference study's table. It holds no row."""

    spectrum: Spectrum
    """Only the components that are watched."""
    t2_limit: float
    q_limit: float
    limit_rows: int
    """How many rows the limits were read from."""
    chance_angle: float
    """In degrees: how far the subspaces of two halves of the reference lie apart."""

    @classmethod
    def of(cls, spectrum: Spectrum, X: np.ndarray, k: int, seed: int = 0) -> "Reference":
        """Watch the first k components; `X` holds the rows behind `spectrum`, or a sample."""
        if k < 1:
            raise InputError(f"Drift is measured on at least 1 component, but got {k}.")
        rng = np.random.default_rng(seed)
        rows = sample_rows(X, rng, cells=2_000_000, work=500_000_000)
        spectrum = spectrum.first(min(k, max(len(rows) // 2, 1)))
        own = np.array(distances(spectrum, rows, spectrum.rank))
        held_out = _held_out_distances(spectrum.standardise(rows), spectrum.rank, own, rng)
        # Equal rows, as dummies make them, cross a limit together. Keeping it above the rows' own
        # distances leaves such a group on the same side in both tables.
        place = len(rows) - _tail_rows(len(rows))
        t2, q = np.sort([own, held_out])[..., place].max(axis=0) * (1 + 1e-6)
        chance = _chance_angle(spectrum, X, spectrum.components, rng)
        return cls(spectrum, float(t2), float(q), len(rows), chance)

    @property
    def k(self) -> int:
        return self.spectrum.rank

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        spectrum = {name: np.asarray(v).tolist() for name, v in vars(self.spectrum).items()}
        return {"format": FORMAT, **vars(self), "spectrum": spectrum}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Reference":
        fields = dict(stored)
        if (found := fields.pop("format", None)) != FORMAT:
            raise InputError(
                f"This drift reference has format {found}, but this Eigenflow reads {FORMAT}. "
                "Upgrade Eigenflow, or run the reference study again."
            )
        parts: dict[str, Any] = {
            name: np.array(value) if isinstance(value, list) else value
            for name, value in fields.pop("spectrum").items()
        }
        return cls(Spectrum(**parts), **fields)


@dataclass(frozen=True)
class Drift:
    """Three measures, each beside the threshold above which it raises the alarm."""

    angles: tuple[float, ...]
    """The principal angles between the two subspaces, in degrees, smallest first."""
    angle_threshold: float
    t2_share: float
    t2_threshold: float
    q_share: float
    q_threshold: float
    rows: int

    @property
    def largest_angle(self) -> float:
        return self.angles[-1]

    @property
    def alarm(self) -> bool:
        return bool(self.reasons)

    @property
    def reasons(self) -> tuple[str, ...]:
        found = []
        if self.largest_angle > self.angle_threshold:
            found.append(
                f"The leading components have turned by {self.largest_angle:.0f} degrees; "
                f"chance explains up to {self.angle_threshold:.0f}."
            )
        for share, threshold, how in [
            (self.t2_share, self.t2_threshold, "lie unusually far along the components (T2)"),
            (self.q_share, self.q_threshold, "do not follow the usual pattern of columns (Q)"),
        ]:
            if share > threshold:
                found.append(
                    f"{100 * share:.1f} % of the new rows {how}; "
                    f"chance explains up to {100 * threshold:.1f} %."
                )
        return tuple(found)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        derived = {"largest_angle": self.largest_angle, "alarm": self.alarm}
        return asdict(self) | derived | {"reasons": list(self.reasons)}


def measure_drift(reference: Reference, X_new: np.ndarray, seed: int = 0) -> Drift:
    """Compare rows that went through the reference's fitted preprocessing with the reference."""
    spectrum, k = reference.spectrum, reference.k
    n, p = X_new.shape
    if n == 0 or p != len(spectrum.mean):
        raise InputError(
            f"Drift needs at least 1 row of the reference's {len(spectrum.mean)} columns, but "
            f"got {n} of {p}. Prepare the new table with the reference's preprocessing."
        )
    t2, q = distances(spectrum, X_new, k)
    basis = _basis(spectrum.standardise(X_new), k)
    chance = _chance_angle(spectrum, X_new, basis, np.random.default_rng(seed))
    threshold = _chance_share(reference.limit_rows, n)
    return Drift(
        angles=tuple(principal_angles(spectrum.components, basis).tolist()),
        angle_threshold=max(reference.chance_angle, chance, _MIN_ANGLE),
        t2_share=float(np.mean(t2 > reference.t2_limit)),
        t2_threshold=threshold,
        q_share=float(np.mean(q > reference.q_limit)),
        q_threshold=threshold,
        rows=n,
    )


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


def _basis(Z: np.ndarray, k: int) -> np.ndarray:
    """The first k components. Rows that do not vary get a zero row, at right angles to all."""
    with suppress(NoVarianceError):
        return decompose(Z, k=k).components
    return np.zeros((1, Z.shape[1]))


def _chance_angle(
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
        one, other = (_basis(half, k) for half in np.array_split(rng.permutation(Z), 2))
        # `basis` may be turned by an extreme row that the sample missed.
        angles += [principal_angles(one, B)[-1] for B in (other, basis)]
    widest = float(max(angles))
    # Near a right angle the subspace is not determined, and any angle can come about by chance.
    return _RIGHT_ANGLE if widest > 75 else widest


def _held_out_distances(
    Z: np.ndarray, k: int, own: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Shape (2, n): each row's T2 and Q on components that were fitted without it."""
    found, spread = own.copy(), Z.std(axis=0)
    for test in np.array_split(rng.permutation(len(Z)), min(_FOLDS, len(Z))):
        train = np.delete(Z, test, axis=0)
        # The scaling was fitted on the held-out rows too, so it is fitted again without them.
        without = train.std(axis=0)
        factor = np.divide(spread, without, out=np.ones_like(spread), where=without > 1e-6 * spread)
        with suppress(NoVarianceError):
            fitted = decompose(train * factor, k=k)
            found[:, test] = distances(fitted, Z[test] * factor, fitted.rank)
    return found


def _tail_rows(rows: int) -> int:
    return max(round(_TAIL * rows), 1)


def _chance_share(reference_rows: int, n: int) -> float:
    """The largest share of n fresh rows beyond a limit that chance explains.

    A limit is the a-th largest of the reference's distances. Whatever their distribution, the
    number of fresh rows beyond it is then beta-binomial.
    """
    a = _tail_rows(reference_rows)
    b, counts = reference_rows + 1 - a, np.arange(n + 1)
    ways = -np.log(n + 1) - betaln(counts + 1, n - counts + 1)
    chances = np.exp(ways + betaln(counts + a, n - counts + b) - betaln(a, b))
    return min(int(np.searchsorted(np.cumsum(chances), 1 - _FALSE_ALARMS)), n) / n
