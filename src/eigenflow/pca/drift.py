"""Whether new rows still look like those of a reference study."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from eigenflow.errors import InputError
from eigenflow.pca.calibration import (
    chance_angle,
    chance_share,
    fair_distances,
    leading_basis,
    principal_angles,
    rows_beyond,
)
from eigenflow.pca.limits import distances
from eigenflow.pca.sampling import sample_rows
from eigenflow.pca.spectrum import Spectrum

__all__ = ["Drift", "Reference", "measure_drift", "principal_angles"]

FORMAT = 1

_TAIL = 0.05
"""The share of reference rows that lies beyond each limit."""
_MIN_ANGLE = 2.0
_MIN_RISE = 1.1
"""On enough rows any change is beyond chance, so one must also be large enough to matter."""


@dataclass(frozen=True)
class Reference:
    """All that is kept of a reference study's table. It holds no row."""

    spectrum: Spectrum
    """Only the components that are watched."""
    t2_limit: float
    q_limit: float
    q_median: float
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
        rows = sample_rows(X, rng, cells=1_000_000, work=500_000_000)
        spectrum = spectrum.first(min(k, max(len(rows) // 2, 1)))
        t2, q = fair_distances(spectrum, rows, rng)
        limit, median = (-rows_beyond(tail, len(rows)) for tail in (_TAIL, 0.5))
        return cls(
            spectrum,
            t2_limit=float(t2[limit]),
            q_limit=float(q[limit]),
            q_median=float(q[median]),
            limit_rows=len(rows),
            chance_angle=chance_angle(spectrum, X, spectrum.components, rng),
        )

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
    """Four measures, each beside the threshold above which it raises the alarm."""

    angles: tuple[float, ...]
    """The principal angles between the two subspaces, in degrees, smallest first."""
    angle_threshold: float
    t2_share: float
    t2_threshold: float
    q_share: float
    q_threshold: float
    bulk_share: float
    """Rows above the reference's median Q: it moves even where a few extreme rows set the limit."""
    bulk_threshold: float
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
            (self.bulk_share, self.bulk_threshold, "fit worse than a typical reference row"),
        ]:
            if share > threshold:
                found.append(
                    f"Of the new rows, {100 * share:.1f} % {how}; "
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
    basis = leading_basis(spectrum.standardise(X_new), k)
    chance = chance_angle(spectrum, X_new, basis, np.random.default_rng(seed))
    threshold, bulk_threshold = (
        max(chance_share(tail, reference.limit_rows, n), _MIN_RISE * tail) for tail in (_TAIL, 0.5)
    )
    return Drift(
        angles=tuple(principal_angles(spectrum.components, basis).tolist()),
        angle_threshold=max(reference.chance_angle, chance, _MIN_ANGLE),
        t2_share=float(np.mean(t2 > reference.t2_limit)),
        t2_threshold=threshold,
        q_share=float(np.mean(q > reference.q_limit)),
        q_threshold=threshold,
        bulk_share=float(np.mean(q > reference.q_median)),
        bulk_threshold=bulk_threshold,
        rows=n,
    )
