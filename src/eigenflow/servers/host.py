"""The server process: `python -m eigenflow.servers.host NAME SOCKET...`. See `shared`."""

import asyncio
import os
import socket
import sys
import threading
import time
from collections.abc import Callable

from starlette.types import ASGIApp

from eigenflow.runtime.addresses import HOST, LOOPBACK, ServerName
from eigenflow.runtime.claims import any_live
from eigenflow.runtime.home import folder
from eigenflow.runtime.imports import importing, own_process
from eigenflow.runtime.secret import home_secret
from eigenflow.servers.gate import Gate
from eigenflow.servers.patience import Patient
from eigenflow.servers.shared import guard, token_file, users
from eigenflow.tracking.location import sqlite_uri

Site = tuple[ASGIApp, Callable[[], str]]
"""An app, and what gives the page with which it opens."""


def serve(name: ServerName, listeners: list[socket.socket]) -> None:
    threading.Thread(target=_leave_when_unused, args=[name], daemon=True).start()
    own_process()
    with importing():
        import uvicorn

        port = listeners[0].getsockname()[1]
        app, landing = _prefect_app(port) if name == "prefect" else _mlflow_app()
    gate = Gate(app, home_secret(), token_file(name).read_text(), landing)
    config = uvicorn.Config(gate, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run(listeners)


def _leave_when_unused(name: ServerName) -> None:
    """End this process once its users were all killed. Both databases are safe against that."""
    claims, lock = users(name), guard(name)
    while claims.exists():
        with lock:
            if not any_live(claims):
                os._exit(0)
        time.sleep(0.25)
    os._exit(0)


def _prefect_app(port: int) -> Site:
    state = folder("prefect")
    created = state / "created"
    if not created.exists():  # A database whose creation was cut short cannot be migrated.
        for path in state.glob("prefect.db*"):
            path.unlink()
    os.environ.update(
        PREFECT_HOME=str(state),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=sqlite_uri(
            state / "prefect.db", "sqlite+aiosqlite:///"
        ),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(state / "ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        # By default any web page may call the API, and so create runs on this machine.
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=f"http://{HOST}:{port},http://localhost:{port}",
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
    )
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    if not created.exists():
        asyncio.run(provide_database_interface().create_db())
        created.touch()
    # Around the app, not in it: Prefect's own services call the app under another host name.
    app = TrustedHostMiddleware(Patient(create_app(final=True)), allowed_hosts=LOOPBACK)
    return app, lambda: "/runs"


def _mlflow_app() -> Site:
    from eigenflow.tracking.artifact_roots import browser_root
    from eigenflow.tracking.landing import studies_page
    from eigenflow.tracking.local_store import web_app
    from eigenflow.tracking.store import connect

    with connect() as store:  # Creates or upgrades the store, and closes abandoned runs.
        store.update_views()
        artifacts = browser_root(store.uri, store.client)
    return web_app(store.uri, artifacts), studies_page


if __name__ == "__main__":
    serve(sys.argv[1], [socket.socket(fileno=int(number)) for number in sys.argv[2:]])
