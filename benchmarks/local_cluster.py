"""A real Dask scheduler with workers, on loopback, for benchmarks and tests."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from distributed import Client


@contextmanager
def local_cluster(
    folder: Path, workers: int, cores: Sequence[int] = ()
) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """Yield the scheduler's address and the workers' processes, each held to one of `cores`."""
    scheduler_file = folder / "scheduler.json"
    scheduler_file.unlink(missing_ok=True)
    with ExitStack() as stack:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(scheduler_file))
        while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
            assert scheduler.poll() is None, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(scheduler_file.read_text())["address"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
        processes = [start("worker", address, *options) for _ in range(workers)]
        for process, core in zip(processes, cores, strict=False):
            psutil.Process(process.pid).cpu_affinity([core])

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes
