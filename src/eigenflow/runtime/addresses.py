"""Where the servers are. A home keeps its local ports, so that recorded links stay good."""

import zlib

from eigenflow.runtime.home import folder, replacing

ServerName = str
"""`prefect`, `mlflow` for the home's store, or `mlflow-DIGEST` for one of the user's."""

HOST = "127.0.0.1"
TEAM_POOL = "eigenflow"
"""The work pool that docker-compose.yml's workers serve."""
_DEFAULT_PORTS = {"prefect": 4200, "mlflow": 5000}


def port_of(server: ServerName) -> int:
    path = folder("servers", server) / "port"
    if path.exists():
        return int(path.read_text())
    # Browsers refuse some of the ports nearer to 5000.
    return _DEFAULT_PORTS.get(server) or 5100 + zlib.crc32(server.encode()) % 300


def remember_port(server: ServerName, port: int) -> None:
    with replacing(folder("servers", server) / "port") as draft:
        draft.write_text(str(port))


def url_of(server: ServerName) -> str:
    """Where `eigenflow ui` serves it."""
    return f"http://{HOST}:{port_of(server)}"
