"""What a scheduled study has found so far."""

from dataclasses import dataclass
from datetime import datetime

from eigenflow.evaluation.records import Verdict


@dataclass(frozen=True)
class Point:
    """One run. `gain`, `interval` and `verdict` are `None` for PCA alone."""

    time: datetime
    run_id: str
    components: int
    gain: float | None
    interval: tuple[float, float] | None
    verdict: Verdict | None
    drift_angle: float | None = None
    """Degrees between this run's subspace and the reference study's."""
    drift_alarm: bool = False


@dataclass(frozen=True)
class History:
    """A schedule's runs, oldest first."""

    points: tuple[Point, ...]
    notes: tuple[str, ...] = ()
    """Sentences on drift and on the champion."""
