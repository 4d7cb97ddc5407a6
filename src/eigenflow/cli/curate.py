"""`eigenflow tag`, `register`, `delete` and `restore`: keep a store in order."""

from typing import Annotated

import typer

from eigenflow.cli.options import AsJson
from eigenflow.cli.runs import RunId, RunIds, tags_text
from eigenflow.errors import InputError

commands = typer.Typer()


@commands.command()
def tag(
    run: RunId,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Take this tag off. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Set tags on a study, and print all that it has. `runs --tag` finds them."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.tracking.labelling import change_tags, own_tags, parse_tags
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    added = parse_tags(pairs or [])
    with connect() as store:
        study = change_tags(store, find_study(store, run), added, remove or [])
    if as_json:
        return show_json({"run_id": study.info.run_id, "tags": own_tags(study)})
    return say(f"{study.info.run_id[:8]}  {tags_text(own_tags(study)) or 'no tags'}")


@commands.command()
def register(
    run: RunId,
    name: Annotated[str, typer.Argument(metavar="NAME", help="In MLflow's model registry.")],
    model: Annotated[
        str | None, typer.Option(metavar="M", help="Default: the recommended, or the arm's best.")
    ] = None,
    arm: Annotated[
        str | None,
        typer.Option(metavar="A", help="One that `show` lists, or pca for the components alone."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Register one of a study's pipelines: by default, the recommended one."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.config import Config
    from eigenflow.tracking import registry, tags
    from eigenflow.tracking.arms import choose_pipeline
    from eigenflow.tracking.listing import worth_shipping
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_run, find_study, require_finished

    Config.parse({"register": name, "target": "any"})  # One rule for names, wherever they come in.
    with connect() as store:
        named = find_run(store, run)
        require_finished(study := find_study(store, named.info.run_id))
        if named.data.tags[tags.KIND] == "arm":
            own_model, _, own_arm = named.data.tags[tags.PART].rpartition("/")
            model, arm = model or own_model, arm or own_arm
        if (model, arm, worth_shipping(study)) == (None, None, False):
            raise InputError(
                "This study has nothing that is worth shipping, as `eigenflow show` explains. To "
                "register a pipeline all the same, name it with --model or --arm."
            )
        part, uri = choose_pipeline(store, study, model, arm)
        version = registry.register(store, name, uri)
        champion = registry.champion_of(store, name)
    registered = registry.uri_of(version)
    if as_json:
        done = {"registered": registered, "pipeline": part, "model_uri": uri}
        return show_json({"run_id": study.info.run_id} | done)
    say(f"Registered {part} of {study.info.run_id[:8]} as {registered}")
    if champion and str(champion.version) != str(version.version):
        say(f"The name alone still means its champion, version {champion.version}.", "dim")
    return None


@commands.command()
def delete(
    runs: RunIds,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it holds a champion or another alias.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Delete studies with their child runs and models. `restore` brings them back."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.tracking import deleting
    from eigenflow.tracking.naming import label_of
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    with connect() as store:
        studies = {(study := find_study(store, run)).info.run_id: study for run in runs}
        deletions = [deleting.plan_deletion(store, study, force) for study in studies.values()]
        for run_id, deletion in zip(studies, deletions, strict=True):
            deleting.delete(store, deletion)
            undo = store.command("restore", run_id)
            say(f"Deleted {label_of(deletion.study)}. To undo: {undo}", stderr=as_json)
            for uri in deletion.kept:
                say(f"{uri} is registered, so its model stays.", "dim", stderr=as_json)
    if as_json:
        show_json({"deleted": list(studies), "kept": [uri for d in deletions for uri in d.kept]})


@commands.command()
def restore(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="See `runs --deleted`.")
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Restore this whole experiment instead.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring back deleted studies with their child runs and models, or a deleted experiment."""
    if bool(runs) == bool(experiment):
        raise InputError("Give either a RUN (`eigenflow runs --deleted`) or --experiment NAME.")

    from eigenflow.cli.terminal import say, show_json
    from eigenflow.tracking import deleting
    from eigenflow.tracking.naming import label_of
    from eigenflow.tracking.store import connect

    with connect() as store:
        studies = [deleting.find_deleted(store, run) for run in runs or []]
        for study in studies:
            deleting.restore(store, study)
            say(f"Restored {study.info.run_id[:8]}  {label_of(study)}", stderr=as_json)
        if experiment:
            deleting.restore_experiment(store, experiment)
            say(f"Restored the experiment {experiment}", stderr=as_json)
    if as_json:
        show_json({"restored": [study.info.run_id for study in studies], "experiment": experiment})
