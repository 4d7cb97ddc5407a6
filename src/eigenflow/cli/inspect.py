"""`eigenflow inspect`: how a table is read."""

import json
from typing import Any

import typer

from eigenflow.cli.options import FORMAT, ROLES, AsJson, Source, with_flags

commands = typer.Typer()


@commands.command()
@with_flags(ROLES, FORMAT)
def inspect(source: Source, as_json: AsJson = False, **options: Any) -> None:
    """Show how a table is read, and why."""
    from eigenflow.config_files import load_config

    typer.echo(json.dumps(load_config(source, **options).to_dict()))
