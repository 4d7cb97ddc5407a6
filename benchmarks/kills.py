"""`kill -9` at seeded random moments: nothing may be lost, doubled, left open or left running."""

import random
import tempfile
import time
from pathlib import Path

from benchmarks.processes import Home

STUDY = ("run", "sklearn:iris", "--target", "target", "--models", "linear,tree", "--repeats", "1")
# Start-up is most of a small run, so the moments are drawn evenly over these steps instead.
STEPS = {"Checking": 4.0, "Opening MLflow": 2.0, "Reading": 1.0, "Scoring": 1.0, "Recording": 1.5}


def main(quick: bool = False) -> None:
    kills, rng = 3 if quick else 50, random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home"))
        landed, finished, problems = 0, 0, []
        while landed < kills:
            step = rng.choice([*STEPS, "Recording"])
            with home.start(*STUDY, "--seed", landed // 3) as process:
                assert process.stderr
                next((line for line in process.stderr if line.startswith(step)), None)
                time.sleep(rng.uniform(0, STEPS[step]))
                process.kill()
            landed += process.returncode == -9
            problems += [f"exit code {process.returncode}"] * (process.returncode > 0)
            problems += home.lingering(10)
            if (home.path / "mlflow.db").exists():
                before, finished = finished, home.studies()["FINISHED"]
                problems += ["a study was lost or doubled"] * (finished - before not in (0, 1))
        last = home.run(*STUDY)
        problems += [last.stderr] * bool(last.returncode) + home.faults() + home.lingering()
        print(f"{landed} kills; studies: {dict(home.studies())}; problems: {problems or 'none'}")
    if problems:
        raise SystemExit(1)
