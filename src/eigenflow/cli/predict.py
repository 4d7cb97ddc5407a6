"""`eigenflow predict`, `transform` and `score`: new rows through a shipped pipeline."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eigenflow.cli.options import FORMAT, METHOD, TRUST, AsJson, with_flags

if TYPE_CHECKING:
    from eigenflow.api import Job

commands = typer.Typer()

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A run id, latest, a model URI or folder, NAME, NAME/3 or NAME@alias."
    ),
]
Rows = Annotated[str, typer.Argument(metavar="TABLE", help="The new rows: a path or a URL.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file. Default: stdout."
    ),
]


@commands.command()
@with_flags(FORMAT, TRUST)
def predict(model: Model, table: Rows, output: Output = None, **options: Any) -> None:
    """Predict each row of a table. A study's id stands for its recommended pipeline."""
    _apply("predict", model, table, output, options)


@commands.command()
@with_flags(FORMAT, TRUST)
def transform(
    model: Model,
    table: Rows,
    output: Output = None,
    reconstruct: Annotated[
        bool, typer.Option("--reconstruct", help="Map the components back to the original units.")
    ] = False,
    vector: Annotated[
        bool | None,
        typer.Option(
            help="One column of float32 vectors, in place of PC1 onwards. Default: if the study "
            "compressed or searched vectors."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Project each row of a table onto a study's components."""
    _apply("reconstruct" if reconstruct else "transform", model, table, output, options, vector)


@commands.command()
@with_flags({key: METHOD[key] for key in ("metric", "positive")}, FORMAT, TRUST)
def score(model: Model, table: Rows, as_json: AsJson = False, **options: Any) -> None:
    """Score a shipped pipeline, and its other arm, on rows that have the target."""
    from eigenflow import api
    from eigenflow.cli.run import show_findings, show_test
    from eigenflow.cli.terminal import say, show_json

    test = api.score(model, table, **options)
    if as_json:
        return show_json(test.to_dict())
    show_test(test)
    say(", ".join(f"{name} {value:z.3f}" for name, value in test.scores.items()), "dim")
    return show_findings(test.findings)


def _apply(
    job: "Job",
    model: str,
    table: str,
    output: Path | None,
    options: dict[str, Any],
    vector: bool | None = None,
) -> None:
    from eigenflow.api import fitted
    from eigenflow.cli.terminal import say
    from eigenflow.config import Config
    from eigenflow.config.files import load_config
    from eigenflow.shipping.applying import answers
    from eigenflow.shipping.output import check_destination, write

    config = load_config(Config(), data=table, **options)
    output = None if output is None or str(output) == "-" else output.expanduser()
    for source in (config.data, config.labels):
        if output and source:
            check_destination(output, source)
    rows = write(answers(job, *fitted(job, model, config.trust), config, vector), output)
    if output:
        say(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {output}", stderr=True)
