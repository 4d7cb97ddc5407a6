"""`eigenflow runs` and `report`: find a study and open it."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from eigenflow.cli.options import AsJson, Flags, with_flags

if TYPE_CHECKING:
    from eigenflow.tracking.listing import Listed

commands = typer.Typer()

_RUN = "A study's name, its run id, the start of that, or latest."
RunId = Annotated[str, typer.Argument(metavar="RUN", help=_RUN)]
RunIds = Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN)]

_SHOWN = 20
_FILTERS: Flags = {
    "experiment": (str, "NAME", "Only this MLflow experiment."),
    "name": (str, "TEXT", "Only studies whose name holds this text."),
    "verdict": (str, "VERDICT", "helps, hurts, equivalent, no-gain or inconclusive."),
    "model": (str, "MODEL", "Only studies that tried this model."),
    "author": (str, "USER", "Only this user's studies."),
    "since": (str, "WHEN", "A date such as 2026-03-01, or an age such as 12h or 7d."),
    "tag": (list[str], "KEY=VALUE", "Only studies with this tag. Repeatable."),
}


@commands.command()
@with_flags(_FILTERS)
def runs(
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            "-n",
            min=0,
            metavar="N",
            help=f"0 for all. Default: {_SHOWN}, or all as JSON.",
        ),
    ] = None,
    sort: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="started, name, verdict, k, or best first: score, gain."),
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="In the opposite order.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="List the deleted ones.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """List the recorded studies, newest first."""
    from eigenflow.cli.terminal import say, show_json
    from eigenflow.tracking.labelling import parse_tags
    from eigenflow.tracking.listing import Filters, list_studies, parse_since, ranked
    from eigenflow.tracking.store import connect

    if options["since"] is not None:
        options["since"] = parse_since(options["since"])
    if limit is None:
        limit = 0 if as_json else _SHOWN
    options |= {"tags": parse_tags(options.pop("tag") or []), "deleted": deleted}
    reordered = bool(sort or reverse)
    with connect() as store:
        found = list_studies(
            store, Filters(**options), None if reordered or not limit else limit + 1
        )
    if reordered:
        found = ranked(found, sort or "started", reverse)
    shown = found[: limit or None]
    if as_json:
        show_json([study.to_dict() for study in shown])
    elif shown:
        _show(shown)
    elif any(options.values()):
        say("No study matches.", stderr=True)
    else:
        say("No studies yet. Start with: eigenflow run breast-cancer", stderr=True)
    if len(found) > len(shown):
        say(
            f"There are {'more' if reordered else 'older ones'}: --limit 0 lists all.",
            "dim",
            stderr=True,
        )


@commands.command()
def report(
    run: RunId,
    launch: Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")] = True,
) -> None:
    """Print the path of a study's HTML report, and open it."""
    import webbrowser

    from eigenflow.cli.terminal import say
    from eigenflow.tracking.recall import report_page
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    with connect() as store:
        page = report_page(store, find_study(store, run))
    say(page)
    if launch and not webbrowser.open(page.as_uri()):
        say("No browser here. The file is self-contained: copy it anywhere.", "dim", stderr=True)


def tags_text(tags: dict[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in tags.items())


def _show(studies: list["Listed"]) -> None:
    from eigenflow.cli.terminal import show_table

    lines = [_line(study) for study in studies]
    # A store of one's own has one author and often one experiment.
    alike = [key for key in ("experiment", "author") if len({line[key] for line in lines}) == 1]
    alike += [] if any(study.tags for study in studies) else ["tags"]
    header = [key for key in lines[0] if key not in alike]
    show_table(header, [[line[key] for key in header] for line in lines])


def _line(study: "Listed") -> dict[str, object]:
    from eigenflow.arms.arm import arm_title
    from eigenflow.study.outcome import digits_for

    verdict = str(study.compression or study.verdict or "PCA alone")
    if study.status != "finished":
        verdict = f"{verdict} (incomplete)" if study.status == "incomplete" else f"({study.status})"
    if study.drift == "alarm":
        verdict += ", drifted"
    model, _, arm = (study.recommended or "").rpartition("/")
    best = f"{model} {arm_title(arm)}" if arm else ""
    score, metric = study.score, study.metric
    if study.neighbours_kept is not None:
        score, metric = study.neighbours_kept, "neighbours kept"
    digits = digits_for(metric, [score or 0])
    return {
        "run": study.run_id[:8],
        "started": f"{study.started:%Y-%m-%d %H:%M}",
        "name": study.label,
        "verdict": verdict,
        "gain": "" if study.gain is None else digits(study.gain, "+"),
        "k": study.components or "",
        "ship": "nothing" if study.worth_shipping is False else best,
        "score": "" if score is None else f"{digits(score)} {metric}",
        "experiment": study.experiment,
        "author": study.author or "",
        "tags": tags_text(study.tags),
    }
