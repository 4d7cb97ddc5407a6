"""Time and peak memory of a piece of work, and seeded tables to work on."""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """Peak resident memory of this process and its descendants, above the level at the start."""
    value: Any


def measure(work: Callable[[], Any], repeats: int = 1) -> Cost:
    """The median run of `repeats`, by time."""
    return sorted((_once(work) for _ in range(repeats)), key=lambda c: c.seconds)[repeats // 2]


def show(work: str, ours: Cost, peer: Cost | None = None, target: str = "") -> None:
    line = f"{work:<46} {ours.seconds:7.2f} s {ours.megabytes:6.0f} MB"
    if peer:
        line += f" | peer {peer.seconds:7.2f} s {peer.megabytes:6.0f} MB"
        line += f" | {peer.seconds / ours.seconds:5.1f}x"
    print(line + (f" (target {target})" if target else ""), flush=True)


def table(rows: int, columns: int, classes: int | None = 2, seed: int = 0) -> pd.DataFrame:
    """Correlated columns on mixed scales, and a noisy target `y`: a number if `classes` is None."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((rows, min(20, columns)))
    X = factors @ rng.standard_normal((factors.shape[1], columns))
    X += 2 * rng.standard_normal(X.shape)
    X *= 10 ** rng.uniform(-1, 2, columns)
    signal = factors @ rng.standard_normal((factors.shape[1], classes or 1))
    signal += 2 * rng.standard_normal(signal.shape)
    frame = pd.DataFrame(X, columns=[f"x{i}" for i in range(columns)], copy=False)
    return frame.assign(y=signal.argmax(axis=1) if classes else signal[:, 0])


def save_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """With four decimals, and far sooner than pandas would."""
    csv.write_csv(pa.table(frame.round(4)), path)


def _once(work: Callable[[], Any]) -> Cost:
    levels, done = [_resident()], threading.Event()

    def watch() -> None:
        pause = 0.01
        while not done.wait(pause):
            levels.append(_resident())
            pause = min(1.2 * pause, 0.2)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        value = work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return Cost(seconds, (max(levels) - levels[0]) / 1e6, value)


def _resident() -> int:
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total
