"""`eigenflow team`: the secrets and the members of the stack in docker-compose.yml."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenflow.cli.options import AsJson
from eigenflow.errors import InputError

if TYPE_CHECKING:
    from eigenflow.team.settings import Settings
    from eigenflow.tracking.members import Members

commands = typer.Typer()
team = typer.Typer(no_args_is_help=True)
commands.add_typer(team, name="team", help="Set up a team's servers, beside docker-compose.yml.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The member's name in MLflow.")]


@team.command()
def init(
    host: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The name by which teammates reach this machine. Opens the ports; '' closes them.",
        ),
    ] = None,
    tls: Annotated[
        bool | None,
        typer.Option(
            "--tls/--plain-http",
            help="TLS, by default with an authority of the stack's own; or passwords in clear.",
            show_default=False,
        ),
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The host's own, with its chain, in PEM.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    authority: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its issuer, if that is not a public one.")
    ] = None,
) -> None:
    """Generate the stack's secrets into .env. Those already there are kept."""
    from eigenflow.cli.terminal import say
    from eigenflow.team.certificates import from_files
    from eigenflow.team.settings import AUTHORITY_FILE, initialise, read_settings

    given = from_files(certificate, key, authority) if certificate and key else None
    if not given and (certificate or key or authority):
        raise InputError("A certificate of your own needs both --certificate and --key.")
    trusted = Path(AUTHORITY_FILE).read_bytes() if Path(AUTHORITY_FILE).exists() else None
    added = initialise(Path.cwd(), host, tls, given)
    settings = read_settings(Path.cwd())
    say(f"Secrets added to .env: {len(added)}." if added else "Kept the secrets in .env.")
    say(f"MLflow   {settings.mlflow_url}\nPrefect  {settings.prefect_url}")
    if not settings.host:
        say("Only this machine can reach them. To let teammates in, add --host NAME.")
    elif settings.in_clear:
        say("Without TLS, passwords cross the network in clear. --tls ends that.", "yellow")
    elif settings.authority not in (b"", trusted):
        say(
            f"Clients must trust the new {AUTHORITY_FILE}. `add-member` hands it over; for those "
            "who are members already, add --reset.",
            "yellow",
        )
    say("Next: docker compose up -d --wait, then eigenflow team add-member NAME")


@team.command()
def add_member(
    name: Name,
    reset: Annotated[bool, typer.Option("--reset", help="Replace a member's password.")] = False,
    as_json: AsJson = False,
) -> None:
    """Create an account, and print the shell lines that point its owner at the team."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.runtime.secret import new_secret
    from eigenflow.team.handover import as_script, as_variables

    settings, members = _administer(name)
    if members.exists(name) and not reset:
        raise InputError(f"{name!r} is a member already. For a new password, add --reset.")
    members.set_password(name, password := new_secret())
    say(f"Send these to {name} privately. The MLflow password is shown only now.", stderr=True)
    if as_json:
        show_json(as_variables(settings, name, password, Path.cwd()))
    else:
        print(as_script(settings, name, password))


@team.command()
def remove_member(name: Name) -> None:
    """Delete an account. Its studies stay."""
    from eigenflow.cli.terminal import say

    _, members = _administer(name)
    members.remove(name)
    say(f"Removed {name} from MLflow. They still know Prefect's password: docs/team.md changes it.")


def _administer(name: str) -> tuple["Settings", "Members"]:
    from eigenflow.team.settings import ADMIN, WORKER, read_settings
    from eigenflow.tracking.members import Members

    if name.lower() in (ADMIN, WORKER):
        raise InputError(f"{name!r} is one of the stack's own accounts. Choose another name.")
    settings = read_settings(Path.cwd())
    return settings, Members(settings.own_mlflow_url, settings.admin)
