"""Everything around a flow run: a Prefect server to talk to, quiet libraries, nothing left over."""

import logging
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from eigenflow.errors import InputError
from eigenflow.runtime.disk import disk_fault
from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.home import folder
from eigenflow.runtime.imports import importing
from eigenflow.runtime.progress import announce
from eigenflow.runtime.secret import secret_for
from eigenflow.servers.shared import Server, shared

if TYPE_CHECKING:
    from eigenflow.config import Config


@contextmanager
def session(
    *configs: "Config", meanwhile: Callable[[], object] | None = None
) -> Iterator[Server | None]:
    """Point Prefect at the user's server, or else at the home's, which is then yielded.

    The local server takes seconds to start, so it starts first. Meanwhile `configs` are checked,
    the libraries imported and `meanwhile` called, which should import the flow.
    """
    with as_guest(), ExitStack() as stack:
        local = stack.enter_context(ExitStack())
        server = (
            None if os.environ.get("PREFECT_API_URL") else local.enter_context(shared("prefect"))
        )
        stack.enter_context(_naming_the_disk(server))
        starting = stack.enter_context(ExitStack())
        if "prefect" not in sys.modules:
            starting.enter_context(importing())
        for config in configs:
            _preflight(config)

        announce("Starting Prefect")
        from prefect import tags
        from prefect.settings import (
            PREFECT_LOCAL_STORAGE_PATH,
            get_current_settings,
            temporary_settings,
        )

        from eigenflow.servers import prefect_runs

        if server and get_current_settings().api.url not in (None, f"{server.url}/api"):
            local.close()  # A Prefect profile names another server.
            server = None
        stack.enter_context(_quiet())
        if configs:
            _open_store(configs)
        if meanwhile:
            meanwhile()
        starting.close()
        # Prefect stores a failed run's error there, by default outside our home.
        stack.enter_context(
            temporary_settings({PREFECT_LOCAL_STORAGE_PATH: folder("prefect", "storage")})
        )
        if server:
            server.wait()
            stack.enter_context(prefect_runs.pointed_at(server))
        stack.enter_context(signed_in())
        tag = f"command-{uuid.uuid4().hex[:12]}"
        stack.enter_context(prefect_runs.supervised(tag))
        with tags(tag):
            yield server


def signed_in() -> AbstractContextManager[object]:
    """If Prefect's clients point at the home's server, give them its secret."""
    from prefect.settings import PREFECT_API_AUTH_STRING, get_current_settings, temporary_settings

    secret = secret_for(get_current_settings().api.url)
    return temporary_settings({PREFECT_API_AUTH_STRING: secret}) if secret else nullcontext()


@contextmanager
def _naming_the_disk(server: Server | None) -> Iterator[None]:
    """A server that cannot write answers only "500", and says why in its log if it still can."""
    log = folder("servers", "prefect") / "log"
    known = log.stat().st_size if server else 0
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        logged = log.read_bytes()[known:].decode(errors="replace") if server else ""
        if fault := disk_fault(f"{error}\n{logged}"):
            raise fault from error
        raise


def _preflight(config: "Config") -> None:
    """Raise at once what the flow would raise later, where that is cheap to find out."""
    from eigenflow.study.checks import preflight

    announce("Checking the table")
    preflight(config)
    if config.dask:
        from eigenflow.servers.cluster import connected

        announce("Checking the cluster")
        with connected(config.dask):
            pass


def _open_store(configs: tuple["Config", ...]) -> None:
    from eigenflow.tracking.store import connect

    announce("Opening MLflow")
    with connect() as store:
        for name in {config.experiment for config in configs}:
            store.experiment_id(name)


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep Prefect's logs off the terminal. They still reach its UI."""

    def ours_only(record: logging.LogRecord) -> bool:
        return bool(os.environ.get("EIGENFLOW_DEBUG")) or not record.name.startswith("prefect")

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith("prefect")]
    handlers = {
        handler
        for name in ("", *names)
        for handler in logging.getLogger(name).handlers
        if isinstance(handler, logging.StreamHandler)
        and type(handler).__module__.startswith("prefect")
    }
    for handler in handlers:
        handler.addFilter(ours_only)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(ours_only)
