"""The whole `eigenflow run`, with its report and models, beside the same study built by hand.

Both choose k alone.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measure import measure, show, table
from benchmarks.processes import Home

_seeds = count()  # A new seed for each run, so that none reuses another's folds.


def main(quick: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        home, rows, repeats = Home(folder / "home"), 1000 if quick else 20_000, 1 if quick else 3
        table(rows, 100).to_csv(large := folder / "large.csv", index=False)
        table(1200, 45).to_csv(megabyte := folder / "megabyte.csv", index=False)
        table(1599, 11).to_csv(stand_in := folder / "small.csv", index=False)
        name, small = "1,599 x 11", (stand_in, ",", "y", 1)
        if tables := os.environ.get("EIGENFLOW_TEST_DATA"):
            name, small = (
                "red wine",
                (Path(tables, "winequality-red.csv").resolve(), ";", "quality", 6),
            )

        pandas = measure(partial(_python, "-c", "import pandas"), 5)
        show("--help", measure(partial(home.run, "--help"), 5), pandas, "1x")
        show("inspect, 1 MB", measure(partial(home.run, "inspect", megabyte), 5), pandas, "0.5x")

        ours, peer = partial(by_eigenflow, home), partial(by_hand, folder)
        show(
            f"run, {name}, empty home",
            measure(partial(ours, small, 11)),
            measure(partial(peer, small)),
        )
        theirs = measure(partial(peer, small))
        show(f"run, {name}", measure(partial(ours, small, 11), repeats), theirs, "2x")
        with home.ui():
            ours(small, 11)
            show(f"run, {name}, ui up", measure(partial(ours, small, 11), repeats), theirs, "3.5x")
        source = (large, ",", "y", 1)
        show(
            f"run, {rows:,} x 100",
            measure(partial(ours, source, 100)),
            measure(partial(peer, source)),
            "6x",
        )


def by_eigenflow(home: Home, source: tuple, columns: int) -> None:
    path, _, target, threshold = source
    done = home.run(
        *("run", path, "--target", target, "--threshold", threshold, "--models", "linear"),
        *("--components", f"1-{columns}", "--repeats", 2, "--seed", next(_seeds), "--no-tune"),
    )
    if done.returncode:
        raise SystemExit(done.stderr)


def by_hand(folder: Path, source: tuple) -> None:
    settings = {
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/peer.db",
        "PREFECT_HOME": str(folder / "peer-prefect"),
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    }
    _python(
        Path(__file__).with_name("peer_flow.py"), *source, cwd=folder, env=os.environ | settings
    )


def _python(*arguments: object, **options: object) -> None:
    # -P keeps this folder, whose modules have common names, off the import path.
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise SystemExit(done.stderr)
