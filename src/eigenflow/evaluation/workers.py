"""Folds on every core: threads for light studies, and a pool of processes where that pays."""

import os
import pickle
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from multiprocessing import current_process
from typing import Any, Self, TypeVar

import cloudpickle
from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from eigenflow.errors import TransientError
from eigenflow.evaluation.plan import Plan
from eigenflow.runtime.holding import Shared

T = TypeVar("T")

POOL_SECONDS, WARM_POOL_SECONDS = 4.0, 1.0
"""The CPU time from which it pays to start processes, and to use ones that are running."""
THREAD_CELLS = 500_000
"""The size from which NumPy's calls, which release the GIL, are long enough for threads to pay."""
CROWDING_CELLS = 10_000_000
"""The size from which more folds than cores would cost too much memory."""
IDLE_SECONDS = 300
WAKE_SECONDS = 0.25
"""Once polars is imported, Ctrl-C does not end a wait, and is noticed only after it."""

_blas = Shared()
_one_at_a_time, _pool_lock = threading.Lock(), threading.Lock()
_pools: dict[tuple[int, str], ProcessPoolExecutor] = {}


@dataclass(frozen=True)
class Workers:
    """How one study's folds use this machine."""

    count: int
    """Folds at once."""
    threads: int
    """Of BLAS and OpenMP, in each fold."""
    parallel_threads: bool
    """Whether folds in this process gain from running side by side."""
    pool: str | None = None
    """Names the processes that do the work. `None` keeps it in this one."""

    @classmethod
    def here(cls, plan: Plan, cores: int | None) -> Self:
        """Five folds on two cores leave one idle in the last round. Three, then two, do not."""
        cores, folds = min(cores or _machine_cores(), _machine_cores()), len(plan.folds.splits)
        may_crowd = cores == _machine_cores() and plan.cells < CROWDING_CELLS
        sizes = range(cores, min(2 * cores, folds + 1)) if may_crowd else ()
        even = (size for size in sizes if folds % size == 0 or folds % size >= cores)
        count = next(even, min(cores, folds))
        return cls(count, max(1, cores // count), plan.cells >= THREAD_CELLS)

    def with_processes(self, plan: Plan, reusable: bool) -> Self:
        """In other processes, if that pays and the plan can be sent there.

        Unless the study's code is `reusable`, they are new: old ones hold the code as it was.
        """
        moved = replace(self, pool="shared" if reusable else uuid.uuid4().hex)
        least = WARM_POOL_SECONDS if (self.count, moved.pool) in _pools else POOL_SECONDS
        # A daemon, such as a Dask worker, may not start processes.
        if self.count == 1 or plan.seconds < least or current_process().daemon:
            return self
        try:
            if not plan.is_stock:
                moved.call(can_load, cloudpickle.dumps((plan.models, plan.arms, plan.metric)))
        except Exception:
            return self
        return moved

    def limited(self) -> AbstractContextManager[None]:
        return _blas.hold(lambda: _controller().limit(limits=self.threads, user_api="blas"))

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Call `function` where the work is done, and wait."""
        if self.pool is None:
            with nullcontext() if self.parallel_threads else _one_at_a_time:
                return self._limited_call(function, *args)
        pool = _pool(self.count, self.pool)
        try:
            return pool.submit(self._limited_call, function, *args).result()
        except BrokenProcessPool as error:
            _discard(pool)
            raise TransientError(
                "A worker process died, most likely for lack of memory. "
                "Lower workers or sample_rows."
            ) from error

    def map(self, work: Callable[[int], T], count: int) -> Iterator[T]:
        """`work(0)` to `work(count - 1)`, in order, on `self.count` threads."""
        threads = ThreadPoolExecutor(self.count)
        try:
            for future in [threads.submit(work, index) for index in range(count)]:
                while not future.done():
                    wait([future], WAKE_SECONDS)
                yield future.result()
        except KeyboardInterrupt:
            stop()
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _limited_call(self, function: Callable[..., T], *args: Any) -> T:
        # OpenMP's limit belongs to the calling thread, unlike that of BLAS.
        openmp = _controller().select(user_api="openmp")
        with self.limited(), openmp.limit(limits=self.threads):
            return function(*args)


def can_load(pickled: bytes) -> None:
    """Raise if this process lacks some of the code that these objects need."""
    pickle.loads(pickled)


def stop() -> None:
    """End the worker processes now, whatever they are doing. The next call starts new ones."""
    for pool in list(_pools.values()):
        _discard(pool)


def _pool(size: int, name: str) -> ProcessPoolExecutor:
    """A pool of our own: joblib's shared one is restarted whenever its settings differ."""
    with _pool_lock:
        if (size, name) not in _pools:
            while _pools:
                _pools.popitem()[1].shutdown(wait=False)
            _pools[size, name] = ProcessPoolExecutor(
                size, timeout=IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),)
            )
        return _pools[size, name]


def _discard(pool: ProcessPoolExecutor) -> None:
    with _pool_lock:
        for key in [key for key, known in _pools.items() if known is pool]:
            _pools.pop(key).shutdown(wait=False, kill_workers=True)


def _start_worker(parent: int) -> None:
    """End this worker when `parent` is gone, even if that was killed without warning."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    os.dup2(2, 1)  # What a model prints must not end up in the parent's JSON.


_machine_cores = cache(cpu_count)


def _controller() -> ThreadpoolController:
    """Of the libraries that are loaded now: a model's may have come since the last study."""
    return _controller_of(len(sys.modules))


_controller_of = lru_cache(1)(lambda modules: ThreadpoolController())
