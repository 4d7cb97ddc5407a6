"""Read the table: a streamed one as a task per piece."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from prefect import get_run_logger
from threadpoolctl import threadpool_limits

from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError, TransientError
from eigenflow.runtime.progress import counted
from eigenflow.sources.addresses import address, is_url
from eigenflow.sources.database import is_database
from eigenflow.sources.parts import UnreadableError
from eigenflow.streaming.intake import load_table
from eigenflow.streaming.pieces import READERS, Piece
from eigenflow.tables.records import Table
from eigenflow.tasks.policy import step
from eigenflow.tasks.runners import numbered_step, on_cluster, on_threads

R = TypeVar("R")

read_piece = numbered_step("read", "piece")


@step("ingest", "Reading the table")
def ingest(config: Config) -> Table:
    table = load_table(config, partial(as_tasks, config))
    features = len(table.schema.columns)
    get_run_logger().info(
        "%d rows, %d features, SHA-256 %s", table.total_rows, features, table.digest
    )
    return table


def as_tasks(
    config: Config, doing: str, work: Callable[[Piece], R], pieces: Sequence[Piece]
) -> Iterator[R]:
    """One task per piece of a streamed table. A download lies on this machine, so is read here."""
    each, count = partial(_work_on, work, pieces), len(pieces)
    if config.dask and not (is_url(data := address(config)) or is_database(data)):
        results = on_cluster(read_piece, each, count, config.dask)
    else:
        results = on_threads(read_piece, each, count, config.workers or READERS)
    try:
        with threadpool_limits(1, "blas"):
            yield from counted(doing, results, count)
    except TransientError as error:  # The piece has had its retries.
        raise EigenflowError(str(error)) from None
    except UnreadableError as error:
        if config.dask:
            raise InputError(f"{error} Each Dask worker needs the table at this address.") from None
        raise


def _work_on(work: Callable[[Piece], R], pieces: Sequence[Piece], index: int) -> R:
    return work(pieces[index])
