"""The `eigenflow` command: its subcommands, and how failures become exit codes."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from eigenflow import __version__
from eigenflow.errors import EigenflowError, InputError, explain
from eigenflow.runtime.guest import NO_TELEMETRY
from eigenflow.runtime.imports import own_process
from eigenflow.runtime.redaction import redact

# Each module's `commands` is a Typer. They are listed in the order of `--help`.
_MODULES = (
    "run",
    "inspect",
    "ui",
    "schedule",
    "runs",
    "show",
    "diff",
    "curate",
    "predict",
    "archives",
    "team",
    "doctor",
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in _MODULES:
    app.add_typer(import_module(f"eigenflow.cli.{_name}").commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Does PCA help my model on my table, with how many components, and can I ship it?

    Start with: eigenflow run breast-cancer
    """


def main() -> None:
    own_process()
    os.environ.update(NO_TELEMETRY | dict(os.environ))
    with suppress(OSError):  # The working folder may be gone.
        sys.path.append(str(Path.cwd()))  # Last, so that a user's file hides no library.
    for stop in (signal.SIGINT, signal.SIGTERM):  # A script's background job would ignore SIGINT.
        signal.signal(stop, signal.default_int_handler)
    try:
        app()
    except Exception as error:
        if os.environ.get("EIGENFLOW_DEBUG"):
            raise
        message = str(error)
        if isinstance(error, OSError):
            message = explain(error)
        elif not isinstance(error, EigenflowError):
            message = f"{type(error).__name__}: {error}\nSet EIGENFLOW_DEBUG=1 for the traceback."
        typer.echo(f"Error: {redact(message)}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # Spares the second that Python spends collecting the libraries as it exits.
