"""Where the servers are. A home keeps its local ports, so that recorded links stay good."""

import json
import zlib
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from eigenflow.runtime.home import folder, home, replacing

ServerName = str
"""`prefect`, `mlflow` for the home's store, or `mlflow-DIGEST` for one of the user's."""

HOST = "127.0.0.1"
LOOPBACK = (HOST, "localhost")
TEAM_POOL = "eigenflow"
"""The work pool that docker-compose.yml's workers serve."""
_DEFAULT_PORTS = {"prefect": 4200, "mlflow": 5000}


def port_of(server: ServerName) -> int:
    """The one that new links name."""
    # Browsers refuse some of the ports nearer to 5000.
    default = _DEFAULT_PORTS.get(server) or 5100 + zlib.crc32(server.encode()) % 300
    return next(iter(_read(server, "port")), default)


def linked_ports(server: ServerName) -> list[int]:
    """All that recorded links may name, the preferred one first."""
    # A study links to MLflow's pages even if they have never been served.
    unserved = server != "prefect" and (home() / "reports").exists()
    if not (unserved or _read(server, "port")):
        return []
    return list(dict.fromkeys([*_read(server, "linked"), port_of(server)]))


def remember_ports(server: ServerName, opened: list[int], linked: list[int]) -> None:
    kept = {"linked": dict.fromkeys([*linked, opened[0]]), "opened": opened, "port": opened[:1]}
    for name, ports in kept.items():
        with replacing(folder("servers", server) / name) as draft:
            draft.write_text(" ".join(map(str, ports)))


def url_of(server: ServerName) -> str:
    """Where `eigenflow ui` serves it."""
    return f"http://{HOST}:{port_of(server)}"


def process_of(server: ServerName) -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.Error):
        pid, created = json.loads((home() / "servers" / server / "process").read_text())
        process = psutil.Process(pid)
        # Process ids are reused; start times are not.
        if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def open_ports(server: ServerName) -> set[int]:
    """Those on which it listens now."""
    return set(_read(server, "opened") if process_of(server) else ())


def is_own(url: str) -> bool:
    """Whether a server of this home listens there, and not another program that took its port."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname in LOOPBACK:
            started = home().glob("servers/*/process")
            return any(parts.port in open_ports(path.parent.name) for path in started)
    return False


def _read(server: ServerName, name: str) -> list[int]:
    path = home() / "servers" / server / name
    return [int(port) for port in path.read_text().split()] if path.exists() else []
