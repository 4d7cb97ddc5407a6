"""Folds on every core: threads for light studies, and a pool of processes where that pays."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from multiprocessing import current_process
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from eigenflow.arms.quiet import Shared
from eigenflow.config import Config
from eigenflow.errors import TransientError
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.scoring import FoldScores, score_fold
from eigenflow.tables.records import Table

T = TypeVar("T")

POOL_SECONDS, WARM_POOL_SECONDS = 4.0, 1.0
"""The CPU time from which it pays to start processes, and to use ones that are running."""
THREAD_CELLS = 500_000
"""The size from which NumPy's calls, which release the GIL, are long enough for threads to pay."""
IDLE_SECONDS = 300

_blas = Shared()
_one_at_a_time, _pool_lock = threading.Lock(), threading.Lock()
_pools: dict[int, ProcessPoolExecutor] = {}


def count(config: Config) -> int:
    """How many folds to run at once.

    Five folds on two cores leave one idle for the last round. Three at a time, then two, do not.
    """
    cores, folds = _cores(config), config.folds * (config.repeats or 1)
    if cores == _machine_cores():
        for size in range(cores, min(2 * cores, folds + 1)):
            if folds % size == 0 or folds % size >= cores:
                return size
    return min(cores, folds)


def limited(config: Config) -> AbstractContextManager[None]:
    """Limit BLAS to each fold's share of the cores."""
    return _blas.hold(lambda: _controller().limit(limits=_threads(config), user_api="blas"))


def on_worker(plan: Plan, function: Callable[..., T], *args: Any) -> T:
    """Call `function` and wait: in another process if the plan's cost makes that pay, else here."""
    size = count(plan.config)
    pays = size > 1 and plan.seconds >= (WARM_POOL_SECONDS if size in _pools else POOL_SECONDS)
    # A daemon, such as a Dask worker, may not start processes.
    if not pays or current_process().daemon:
        with _one_at_a_time if plan.cells < THREAD_CELLS else nullcontext():
            return _call(plan.config, function, *args)
    pool = _pool(size)
    try:
        return pool.submit(_call, plan.config, function, *args).result()
    except BrokenProcessPool as error:
        _discard(pool)
        raise TransientError(
            "A worker process died, most likely for lack of memory. Lower workers or sample_rows."
        ) from error


def score_folds(table: Table, plan: Plan) -> list[FoldScores]:
    """Score all outer folds."""
    threads = ThreadPoolExecutor(count(plan.config))
    try:
        with limited(plan.config):
            indices = range(len(plan.splits))
            return list(threads.map(lambda i: on_worker(plan, score_fold, table, plan, i), indices))
    except KeyboardInterrupt:
        stop()
        raise
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def stop() -> None:
    """End the worker processes now, whatever they are doing. The next call starts new ones."""
    for pool in list(_pools.values()):
        _discard(pool)


def _call(config: Config, function: Callable[..., T], *args: Any) -> T:
    # OpenMP's limit belongs to the calling thread, unlike that of BLAS.
    openmp = _controller().select(user_api="openmp")
    with limited(config), openmp.limit(limits=_threads(config)):
        return function(*args)


def _pool(size: int) -> ProcessPoolExecutor:
    """A pool of our own: joblib's shared one is restarted whenever its settings differ."""
    with _pool_lock:
        if size not in _pools:
            _pools[size] = ProcessPoolExecutor(
                size, timeout=IDLE_SECONDS, initializer=_follow, initargs=(os.getpid(),)
            )
        return _pools[size]


def _discard(pool: ProcessPoolExecutor) -> None:
    with _pool_lock:
        for size in [size for size, known in _pools.items() if known is pool]:
            _pools.pop(size).shutdown(wait=False, kill_workers=True)


def _follow(parent: int) -> None:
    """End this worker when `parent` is gone, even if that was killed without warning."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _cores(config: Config) -> int:
    return min(config.workers or _machine_cores(), _machine_cores())


def _threads(config: Config) -> int:
    return max(1, _cores(config) // count(config))


_machine_cores = cache(cpu_count)
_controller = cache(ThreadpoolController)
