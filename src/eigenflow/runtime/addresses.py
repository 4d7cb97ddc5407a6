"""Where the servers are. A home keeps its local ports, so that recorded links stay good."""

from typing import Literal

from eigenflow.runtime.home import folder, replacing

ServerName = Literal["prefect", "mlflow"]

HOST = "127.0.0.1"
TEAM_POOL = "eigenflow"
"""The work pool that docker-compose.yml's workers serve."""
_DEFAULT_PORTS = {"prefect": 4200, "mlflow": 5000}


def port_of(server: ServerName) -> int:
    path = folder("servers", server) / "port"
    return int(path.read_text()) if path.exists() else _DEFAULT_PORTS[server]


def remember_port(server: ServerName, port: int) -> None:
    with replacing(folder("servers", server) / "port") as draft:
        draft.write_text(str(port))


def url_of(server: ServerName) -> str:
    """Where `eigenflow ui` serves it."""
    return f"http://{HOST}:{port_of(server)}"
