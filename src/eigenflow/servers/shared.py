"""One server process per home, alive exactly as long as some command has a claim on it.

The first command starts it and the last one stops it. If that one is killed, the server notices
by itself (see `host`), so no way of ending leaves a process behind.
"""

import errno
import json
import os
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
from filelock import FileLock

from eigenflow.errors import EigenflowError, InputError
from eigenflow.runtime.addresses import (
    HOST,
    ServerName,
    linked_ports,
    open_ports,
    port_of,
    process_of,
    remember_ports,
)
from eigenflow.runtime.claims import any_live, claim
from eigenflow.runtime.guest import NO_TELEMETRY
from eigenflow.runtime.home import folder, replacing
from eigenflow.runtime.secret import write_secret

_START_SECONDS = 180
_STOP_SECONDS = 10


@dataclass(frozen=True)
class Server:
    name: ServerName
    port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def link(self) -> str:
        """Signs a browser in, so it is for the owner's eyes alone. It ends with the server."""
        return f"{self.url}/?token={token_file(self.name).read_text()}"

    @property
    def taken_ports(self) -> list[int]:
        """Those that recorded links name, and that another program held as this one started."""
        return sorted(set(linked_ports(self.name)) - open_ports(self.name))

    def require_running(self) -> None:
        if not process_of(self.name):
            raise self._failure()

    def wait(self) -> None:
        """Block until it answers. Its socket listens from the start, so one request is enough."""
        connection = HTTPConnection(HOST, self.port, timeout=_START_SECONDS)
        try:
            connection.request("GET", "/api/health" if self.name == "prefect" else "/health")
            connection.getresponse().read()
        except (OSError, HTTPException):
            raise self._failure() from None
        finally:
            connection.close()

    def _failure(self) -> EigenflowError:
        log = folder("servers", self.name) / "log"
        lines = log.read_text(errors="replace").strip().splitlines() or ["no answer"]
        return EigenflowError(
            f"The local {self.name} server stopped: {lines[-1]}\n"
            f"Check that the disk is not full. The whole log is {log}."
        )


def guard(name: ServerName) -> FileLock:
    """Held while the server's fate is decided, so that nobody joins one that is stopping."""
    return FileLock(folder("servers", name) / "lock")


def token_file(name: ServerName) -> Path:
    return folder("servers", name) / "token"


def users(name: ServerName) -> Path:
    return folder("servers", name, "users")


@contextmanager
def shared(name: ServerName, port: int | None = None, store: str = "") -> Iterator[Server]:
    """Use the home's server, starting it if need be. Returns at once; call `wait` before use.

    `store` is the URI of the store that an MLflow server shows.
    """
    try:
        with ExitStack() as held:
            with guard(name):
                held.enter_context(claim(users(name), uuid.uuid4().hex))
                if not process_of(name):
                    _start(name, port, store)
                server = Server(name, port_of(name))
            if port not in (None, server.port):
                raise InputError(f"The {name} server of this home already runs at {server.url}.")
            yield server
    finally:
        with guard(name):
            if not any_live(users(name)) and (process := process_of(name)):
                _stop(process)


def _start(name: ServerName, port: int | None, store: str) -> None:
    state = folder("servers", name)
    with ExitStack() as held, (state / "log").open("w") as log:
        sockets = [listener.fileno() for listener in _listen(name, port, held)]
        write_secret(token_file(name))
        child = subprocess.Popen(
            [sys.executable, "-m", "eigenflow.servers.host", name, *map(str, sockets)],
            pass_fds=sockets,
            cwd=state,
            env=_environment() | {"MLFLOW_TRACKING_URI": store},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C is for the command; it closes its runs first.
        )
    child.returncode = 0  # It may outlive this process, so `Popen` need not warn of that.
    with replacing(state / "process") as draft:
        draft.write_text(json.dumps([child.pid, psutil.Process(child.pid).create_time()]))


def _environment() -> dict[str, str]:
    """Ours, without the settings that point at other servers."""
    foreign = ("PREFECT_", "MLFLOW_")
    for_stores = ("MLFLOW_ALLOW_FILE_STORE", "MLFLOW_S3_")
    own = {
        key: value
        for key, value in os.environ.items()
        if key.startswith(for_stores) or not key.startswith(foreign)
    }
    return own | NO_TELEMETRY | {"EIGENFLOW_HOME": str(folder())}


def _listen(name: ServerName, chosen: int | None, held: ExitStack) -> list[socket.socket]:
    """On each port that a recorded link names, if it is free. New links name the first."""

    linked = list(dict.fromkeys([chosen, *linked_ports(name)] if chosen else linked_ports(name)))
    listeners = []
    for port in linked or [port_of(name)]:
        try:
            listeners += _bound(port, held)
        except OSError as error:
            if port == chosen:
                raise InputError(f"Cannot serve {name} on port {port}: {error.strerror}.") from None
    listeners = listeners or _bound(0, held)
    opened = dict.fromkeys(listener.getsockname()[1] for listener in listeners)
    remember_ports(name, list(opened), linked)
    return listeners


def _bound(port: int, held: ExitStack) -> list[socket.socket]:
    """On both of `localhost`'s addresses, or another user could take one and be sent the secret."""
    with ExitStack() as both:
        listeners = [both.enter_context(socket.create_server((HOST, port), backlog=256))]
        try:
            twin = ("::1", listeners[0].getsockname()[1])
            listeners.append(both.enter_context(socket.create_server(twin, family=socket.AF_INET6)))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:  # Any other means that the machine has no IPv6.
                raise
        held.push(both.pop_all())
    return listeners


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)  # Collects it, if it is our child.
