"""`eigenflow doctor`: what is wrong with the set-up, if anything."""

from dataclasses import asdict

import typer

from eigenflow.cli.options import AsJson

commands = typer.Typer()

_STYLES = {"ok": "", "warning": "yellow", "failed": "red", "skipped": "dim"}


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check servers, credentials, artifacts, workers and schedules. Exits 1 if one fails."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.team.doctor import examine

    checks = []
    for check in examine():
        checks.append(check)
        if not as_json:
            say(f"{check.status:8} {check.name:20} {check.detail}", _STYLES[check.status])
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        show_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    if not healthy:
        raise typer.Exit(1)
