"""What a scheduled run has found beyond its study."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from eigenflow.errors import InputError

FORMAT = 1


def require_known(version: int, newest: int) -> None:
    if version > newest:
        raise InputError("A later Eigenflow recorded this schedule's studies. Upgrade Eigenflow.")


@dataclass(frozen=True)
class Review:
    """It is recorded with the study, so that the next run can act on it if this one is killed."""

    notes: dict[str, str]
    """Sentences on `drift`, a changed `verdict`, `failed` models and the `champion`, if any."""
    drift: Literal["reference", "none", "alarm"]
    measures: dict[str, Any] = field(default_factory=dict)
    """`Drift.to_dict()`, if drift could be measured."""
    register: str | None = None
    promote: bool = False
    against: str | None = None
    """The version that was the champion."""

    @property
    def metrics(self) -> dict[str, float]:
        names = {"largest_angle": "angle", "t2_share": "t2_share", "q_share": "q_share"}
        measured = {f"drift_{names[key]}": v for key, v in self.measures.items() if key in names}
        return measured | {"drift_alarm": float(self.drift == "alarm")}

    @property
    def news(self) -> list[str]:
        """What may be notified, as `monitor.notify_on` names it."""
        happened = {"drift": self.drift == "alarm", "verdict": "verdict" in self.notes}
        return [kind for kind, it_did in happened.items() if it_did]

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        stored = json.loads(content)
        require_known(stored.pop("format"), FORMAT)
        return cls(**stored)
