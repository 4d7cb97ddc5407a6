"""`eigenflow schedule`, `schedules` and `rollback`: studies that run by themselves."""

import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from eigenflow.cli.options import FORMAT, METHOD, ROLES, RUNNING, TRUST, AsJson, Source, with_flags
from eigenflow.errors import EigenflowError, InputError
from eigenflow.runtime.addresses import TEAM_POOL

if TYPE_CHECKING:
    from eigenflow.config import Config
    from eigenflow.servers.shared import Server


commands = typer.Typer()
schedules = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(schedules, name="schedules", help="List, pause, trigger and remove schedules.")

Name = Annotated[str, Argument(metavar="NAME", help="The schedule, as `schedules list` names it.")]


@commands.command()
@with_flags(ROLES, METHOD, RUNNING, FORMAT, TRUST)
def schedule(
    source: Source,
    cron: Annotated[str | None, Option(metavar="EXPR", help='Such as "0 6 * * *".')] = None,
    interval: Annotated[str | None, Option(metavar="TIME", help="Such as 30m, 6h or 1d.")] = None,
    timezone: Annotated[str, Option(metavar="TZ", help="Such as Europe/Paris.")] = "UTC",
    pool: Annotated[
        str | None, Option(metavar="NAME", help=f"The team's work pool. Default: {TEAM_POOL}.")
    ] = None,
    check: Annotated[bool, Option(help="First see that the table can be read.")] = True,
    **options: Any,
) -> None:
    """Run a study again and again, watching for drift and for a better model."""
    from eigenflow.cli.terminal import say, showing_progress
    from eigenflow.config.files import load_config

    config = load_config(source, **options)

    from eigenflow.schedules import deployments
    from eigenflow.schedules.notifications import notifier_id
    from eigenflow.schedules.timetable import in_words, timetable
    from eigenflow.servers import worker
    from eigenflow.servers.session import session

    when, name = timetable(cron, interval, timezone), deployments.name_of(config)
    _preflight(config, check)
    with ExitStack() as stack:
        with showing_progress():
            server = stack.enter_context(session())
            if server and pool:
                raise InputError("--pool is for a team's server. Set PREFECT_API_URL to use one.")
            if config.monitor.notify:
                notifier_id(config.monitor.notify)
            if config.monitor.reference:
                config = _with_reference_id(config)
            if server:
                worker.create_pool()
            pool = worker.POOL if server else pool or TEAM_POOL
            online = bool(server) or deployments.has_worker(pool)
            seen = _check(config, None if server else pool, online) if check else None
            replaced = deployments.schedule(_flow(), config, when, pool)
        say(f"{'Rescheduled' if replaced else 'Scheduled'} {name}: {in_words(when)}", "bold")
        if seen:
            say(f"Table    {seen}")
        if server:
            _serve(server)
        else:
            say(f"Pool     {pool}{'' if online else ', where no worker is online yet'}")


@schedules.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """Show each schedule with its next and its last run, and any failure or standing alarm."""
    from eigenflow.cli.terminal import say, show_json, show_table
    from eigenflow.servers.session import session

    with session() as server:
        from eigenflow.schedules import deployments
        from eigenflow.servers.worker import is_working

        found = deployments.schedules()
    if as_json:
        lines = [asdict(entry).items() for entry in found]
        show_json(
            [
                {k: v.isoformat() if isinstance(v, datetime) else v for k, v in line}
                for line in lines
            ]
        )
    elif not found:
        say("There is no schedule yet. Create one with `eigenflow schedule`.")
    else:
        rows = [
            (s.name, s.when, "paused" if s.paused else _clock(s.next_run), _clock(s.last_run),
             "Failing" if s.problem else s.last_state or "")
            for s in found
        ]  # fmt: skip
        show_table(["name", "when", "next run", "last run", "outcome"], rows)
        for entry in found:
            if entry.problem:
                say(f"\n{entry.name} has stopped producing studies. {entry.problem}", "red")
            for warning in entry.warnings:
                say(f"\n{warning}", "yellow")
        if server and not is_working():
            say("\nNothing runs them at the moment. Start `eigenflow schedules serve`.", "yellow")


@schedules.command()
def pause(name: Name) -> None:
    """Stop a schedule from firing until it is resumed."""
    _set_paused(name, True)


@schedules.command()
def resume(name: Name) -> None:
    """Let a paused schedule fire again."""
    _set_paused(name, False)


@schedules.command()
def trigger(
    name: Name, wait: Annotated[bool, Option(help="Wait for the run's outcome.")] = True
) -> None:
    """Run a schedule once, now."""
    from eigenflow.cli.terminal import say, showing_progress
    from eigenflow.runtime.progress import announce
    from eigenflow.servers.session import session

    with showing_progress(), session() as server:
        from eigenflow.schedules import deployments
        from eigenflow.servers.worker import is_working

        run, state = deployments.trigger(name), None
        online = is_working() if server else deployments.has_worker(str(run.work_pool_name))
        if wait and (online or server):
            announce(f"Waiting for the flow run {run.name}")
            if not online:
                deployments.run_here(_flow(), run)
            state = deployments.final_state(run.id)
    if state is None:
        say(f"Queued the flow run {run.name}{'' if online else '; no worker is online yet'}.")
    elif state.is_completed():
        say(state.message)
    else:
        raise EigenflowError(f"The flow run {run.name} {str(state.name).lower()}. {state.message}")


@schedules.command()
def accept(name: Name) -> None:
    """Accept a change: make the latest study the reference for drift, and end the alarm."""
    from eigenflow.cli.terminal import say
    from eigenflow.servers.session import session

    with session():
        from eigenflow.schedules import deployments
        from eigenflow.tracking import history
        from eigenflow.tracking.store import connect

        with connect() as store:
            study = history.accept(store, deployments.settings_of(name))
        deployments.clear_alarm(name)
    say(f"Study {study.info.run_id[:8]} is now the reference of {name}.")


@schedules.command()
def remove(name: Name) -> None:
    """Delete a schedule. Its studies stay in MLflow."""
    from eigenflow.cli.terminal import say
    from eigenflow.servers.session import session

    with session():
        from eigenflow.schedules import deployments

        deployments.remove(name)
    say(f"Removed {name}. Its studies stay in MLflow.")


@schedules.command()
def serve() -> None:
    """Run the saved local schedules, until Ctrl-C."""
    from eigenflow.servers.session import session

    with session() as server:
        if not server:
            raise InputError(
                "A team's schedules are run by its workers. To serve local ones, unset "
                "PREFECT_API_URL."
            )
        _serve(server)


@commands.command()
def rollback(
    name: Annotated[str, Argument(metavar="NAME", help="The registered model.")],
    to: Annotated[
        int | None, Option(min=1, metavar="VERSION", help="Default: the champion before this one.")
    ] = None,
) -> None:
    """Give the alias `champion` back to the version that held it before."""
    from eigenflow.cli.terminal import say
    from eigenflow.tracking.registry import roll_back
    from eigenflow.tracking.store import connect

    with connect() as store:
        old, new = roll_back(store, name, to)
    say(f"{name}@champion is now version {new}, in place of version {old}.")


def _flow() -> Any:
    from eigenflow.flows.scheduled import scheduled_study

    return scheduled_study


def _preflight(config: "Config", check: bool) -> None:
    """Refuse mistakes before a server starts. A team's worker has its own disk and modules."""
    from prefect.settings import get_current_settings

    from eigenflow.study.checks import check_names, preflight

    if check and not get_current_settings().api.url:
        preflight(config)
    else:
        check_names(config)


def _with_reference_id(config: "Config") -> "Config":
    from eigenflow.tracking.history import with_reference_id
    from eigenflow.tracking.store import connect

    with connect() as store:
        return with_reference_id(store, config)


def _check(config: "Config", pool: str | None, online: bool) -> str:
    from eigenflow.flows.probe import probe
    from eigenflow.runtime.progress import announce
    from eigenflow.schedules.probing import check, check_on_worker

    if pool is None:
        announce("Checking the table")
        return check(config)
    if not online:
        raise EigenflowError(
            f"No worker of the pool {pool!r} is online to say whether it can read the table, so "
            "nothing is scheduled. Start one, or pass --no-check."
        )
    announce("Asking a worker to read the table")
    return f"{check_on_worker(probe, config, pool)}, as the worker reads it"


def _set_paused(name: str, paused: bool) -> None:
    from eigenflow.cli.terminal import say
    from eigenflow.servers.session import session

    with session():
        from eigenflow.schedules import deployments

        deployments.set_paused(name, paused)
    say(f"{'Paused' if paused else 'Resumed'} {name}.")


def _serve(engine: "Server") -> None:
    """Keep both servers and the worker up, and print each run's outcome."""
    from eigenflow.cli.terminal import say
    from eigenflow.cli.ui import mlflow_pages, show_pages
    from eigenflow.schedules import deployments
    from eigenflow.servers import worker

    since, told = datetime.now(UTC), set()
    with suppress(KeyboardInterrupt), mlflow_pages() as mlflow, worker.working(engine) as alive:
        active = ", ".join(entry.name for entry in deployments.schedules() if not entry.paused)
        say(f"Serving  {active or 'no schedule yet'}")
        # A service's output goes to a log, where no link that signs in belongs.
        show_pages(mlflow, engine, signing_in=sys.stdout.isatty())
        say("Press Ctrl-C to stop; `eigenflow schedules serve` carries on from there.", "dim")
        while True:
            for require_running in (alive, engine.require_running, mlflow.require_running):
                require_running()
            for name, run in deployments.ended_since(since, worker.POOL):
                if run.id not in told and run.state and run.end_time:
                    told.add(run.id)
                    since = run.end_time
                    say(f"\n{_clock(since)}  {name}: {run.state.name}", "bold")
                    say(run.state.message)
            time.sleep(2)


def _clock(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z") if moment else ""
