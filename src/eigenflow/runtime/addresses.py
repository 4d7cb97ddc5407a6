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
    path = folder("servers", server) / "port"
    if path.exists():
        return int(path.read_text())
    # Browsers refuse some of the ports nearer to 5000.
    return _DEFAULT_PORTS.get(server) or 5100 + zlib.crc32(server.encode()) % 300


def linked_ports(server: ServerName) -> list[int]:
    """All that recorded links may name, the preferred one first."""
    state = folder("servers", server)
    known = (state / "ports").read_text().split() if (state / "ports").exists() else []
    # A study links to MLflow's pages even if they have never been served.
    linked = (state / "port").exists() or (server != "prefect" and (home() / "reports").exists())
    return list(dict.fromkeys([*map(int, known), port_of(server)])) if linked else []


def remember_ports(server: ServerName, current: int, linked: list[int]) -> None:
    for name, ports in (("ports", dict.fromkeys([*linked, current])), ("port", [current])):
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
    with suppress(psutil.Error):
        if process := process_of(server):
            sockets = process.net_connections("tcp4")
            return {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return set()


def is_own(url: str) -> bool:
    """Whether a server of this home listens there, and not another program that took its port."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname in LOOPBACK:
            started = home().glob("servers/*/process")
            return any(parts.port in open_ports(path.parent.name) for path in started)
    return False
