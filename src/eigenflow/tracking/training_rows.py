"""Fingerprints of each study's training rows. They stay on this machine, and never reach MLflow."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from eigenflow.runtime.home import folder, replacing
from eigenflow.tables.fingerprints import Fingerprints

FORMAT = 1


def keep(run_id: str, rows: Fingerprints) -> None:
    with replacing(_path(run_id)) as draft:
        np.savez(draft, format=FORMAT, **asdict(rows))


def recall(run_id: str) -> Fingerprints | None:
    if not (path := _path(run_id)).exists():
        return None
    with np.load(path) as kept:
        if kept["format"] > FORMAT:
            return None
        columns = tuple(kept["columns"].tolist())
        return Fingerprints(kept["salt"].item(), columns, kept["hashes"], kept["groups"])


def _path(run_id: str) -> Path:
    return folder("training-rows") / f"{run_id}.npz"
