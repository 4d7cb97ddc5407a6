"""`eigenflow ui` and `secret`: both web UIs, and the way into them."""

import time
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from eigenflow.servers.shared import Server

commands = typer.Typer()

Port = Annotated[
    int | None,
    typer.Option(min=1, max=65535, metavar="N", help="Default: the last one used, if it is free."),
]


@commands.command()
def ui(mlflow_port: Port = None, prefect_port: Port = None) -> None:
    """Serve MLflow's and Prefect's web UIs, until Ctrl-C.

    MLflow's shows the database or folder in MLFLOW_TRACKING_URI, or else the local store.
    """
    from eigenflow.cli.terminal import say, showing_progress
    from eigenflow.runtime.guest import as_guest
    from eigenflow.servers.session import signed_in
    from eigenflow.servers.shared import shared

    with as_guest(), shared("prefect", prefect_port) as engine, mlflow_pages(mlflow_port) as mlflow:
        with showing_progress():
            from prefect import get_client

            from eigenflow.servers.prefect_runs import close_abandoned, pointed_at

            engine.wait()
            mlflow.wait()
            with pointed_at(engine), signed_in(), get_client(sync_client=True) as client:
                close_abandoned(client)
        show_pages(mlflow, engine)
        say("Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            while True:
                engine.require_running()
                mlflow.require_running()
                time.sleep(1)


@commands.command()
def secret() -> None:
    """Print the secret that the local servers demand of your own MLflow and Prefect clients."""
    from eigenflow.runtime.secret import home_secret

    print(home_secret())


def show_pages(mlflow: "Server", engine: "Server", signing_in: bool = True) -> None:
    from eigenflow.cli.terminal import say

    for label, server in (("MLflow ", mlflow), ("Prefect", engine)):
        say(f"{label}  {server.link if signing_in else server.url}")
    for port in (*mlflow.taken_ports, *engine.taken_ports):
        say(f"Port {port} was taken. Links that name it open again after a restart.", "yellow")
    if signing_in:
        say("Either link signs your browser in to both, so keep them to yourself.", "dim")
    else:
        say("`eigenflow ui` prints links that sign your browser in.", "dim")


def mlflow_pages(port: int | None = None) -> AbstractContextManager["Server"]:
    """The local server on the store in use, or on the home's if that is a server itself."""
    from eigenflow.servers.shared import shared
    from eigenflow.tracking.location import is_server, local_uri, server_name, tracking_uri

    store = local_uri() if is_server(tracking_uri()) else tracking_uri()
    return shared(server_name(store), port, store)
