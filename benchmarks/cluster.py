"""One Dask worker against two, each held to a core of its own."""

import os
from functools import partial
from importlib import import_module
from unittest.mock import patch

import psutil
from distributed import Client

import eigenflow
from benchmarks.local_cluster import local_cluster
from benchmarks.measure import measure, show
from benchmarks.streaming import PART_ROWS, repeated, scratch
from eigenflow.servers.session import session


def main(quick: bool = False) -> None:
    cores = psutil.Process().cpu_affinity()
    with (
        scratch(5_000 if quick else PART_ROWS) as part,
        patch.dict(os.environ, EIGENFLOW_HOME=str(part.with_name("home"))),
        session(),
    ):
        folder = repeated(part, 2 if quick else 8)
        options = {"target": "y", "models": ["linear"], "folds": 4, "repeats": 1, "stream": True}
        study = partial(eigenflow.run, folder, **options)
        local = study()  # It also warms this process, and caches the final pipelines for both.
        costs = []
        for workers in (1, 2):
            with local_cluster(part.parent, workers, cores) as (address, _):
                warm_up(address)
                costs.append(measure(partial(study, dask=address)))
    assert all(cost.value.overview().equals(local.overview()) for cost in costs)
    show(f"{local.spectrum.rows:,} rows: two workers beside one", costs[1], costs[0])


def warm_up(address: str) -> None:
    """Let every process import the libraries, as a standing cluster has."""

    def load_libraries() -> None:
        import_module("eigenflow.flows.study")

    with Client(address, set_as_default=False) as client:
        client.run(load_libraries)
        client.run_on_scheduler(load_libraries)
