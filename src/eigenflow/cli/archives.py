"""`eigenflow export` and `import`: move studies between stores as one file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from eigenflow.cli.options import AsJson
from eigenflow.errors import InputError

commands = typer.Typer()


@commands.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The archive.")],
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The study's run.")] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export this whole experiment instead.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a study or an experiment, with its files and models, to one file."""
    if bool(run) == bool(experiment):
        raise InputError("Give either a RUN (`eigenflow runs` lists them) or --experiment NAME.")

    from eigenflow.cli.terminal import say, show_json, showing_progress
    from eigenflow.tracking.archive.exporting import export_experiment, export_study
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    output = output.expanduser()
    with showing_progress(), connect() as store:
        if run:
            done = export_study(store, find_study(store, run), output)
        else:
            done = export_experiment(store, str(experiment), output)
    if as_json:
        return show_json({"file": str(output)} | asdict(done))
    say(f"Wrote {output}. Studies: {done.studies}, runs: {done.runs}, models: {done.models}.")
    if done.unfinished:
        say(f"Runs left out because they are still being written: {done.unfinished}.", "yellow")
    return None


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `eigenflow export` wrote.")],
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one that it came from.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Load an exported file into the current store. Doing it twice changes nothing."""
    from eigenflow.cli.terminal import say, show_json, showing_progress
    from eigenflow.tracking.archive.file import open_archive
    from eigenflow.tracking.archive.importing import import_archive
    from eigenflow.tracking.store import connect

    with showing_progress(), open_archive(file.expanduser()) as archive, connect() as store:
        done = import_archive(store, archive, experiment)
    if as_json:
        return show_json({"tracking_uri": store.address} | asdict(done))
    for study in done.studies:
        say(f"{'Imported' if study.new else 'Present '}  {study.run_id}  {study.name}")
    say(f"Runs added to {store.address}: {done.added}. Already there: {done.present}.")
    return None
