"""`eigenflow run`: the main job."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer

from eigenflow.cli.gate import gate
from eigenflow.cli.options import FORMAT, GATE, METHOD, ROLES, RUNNING, AsJson, Source, with_flags
from eigenflow.findings import Finding

if TYPE_CHECKING:
    import pandas as pd

    from eigenflow.study.final_check import FinalCheck
    from eigenflow.study.result import Result

commands = typer.Typer()


@commands.command()
@with_flags(ROLES, METHOD, RUNNING, GATE, FORMAT)
def run(source: Source, as_json: AsJson = False, **options: Any) -> None:
    """Compare models with and without PCA, and record the study in MLflow."""
    from eigenflow import api
    from eigenflow.cli.terminal import showing_progress
    from eigenflow.config.files import load_config

    config = load_config(source, **options)
    if config.matrix:
        from eigenflow.cli.matrix import run_matrix

        return run_matrix(config, as_json)
    with showing_progress():
        result = api.run(config)
    show_result(result, as_json)
    return gate(config.fail_on, [result.to_dict()])


def show_result(result: "Result", as_json: bool) -> None:
    from eigenflow.cli.terminal import say, show_json, show_link, show_table

    if as_json:
        return show_json(result.to_dict())
    columns = len(result.table.schema.columns)
    say(f"\n{result.table.name}: {result.spectrum.rows:,} rows, {columns:,} features", "bold")
    if comparison := result.comparison:
        say(f"{comparison.metric.name}, {comparison.splitting}", "dim")
        if comparison.positive is not None:
            say(f"The positive class is {comparison.positive!r}.", "dim")
        say(f"A constant predictor scores {comparison.baseline:z.3f}.\n", "dim")
        _show_tables(result.tables())
    elif result.neighbours:
        say(f"{result.neighbours.method}\n", "dim")
        _show_tables(result.tables())
    else:
        leading = result.pca.eigenvalues.head(10).itertuples()
        show_table(
            ["component", "eigenvalue", "variance", "cumulative"],
            [
                (name, f"{value:.4g}", f"{share:.1%}", f"{total:.1%}")
                for name, value, share, total in leading
            ],
        )
    say(f"\n{result.headline}", "bold")
    if comparison:
        say(" ".join(filter(None, [comparison.advice, result.tuning])))
    if result.neighbours:
        say(result.neighbours.advice)
    if result.test:
        say()
        show_test(result.test)
    show_findings(result.findings)
    if tracked := result.tracked:
        say(f"\nRun     {tracked.run_id}")
        say(f"Report  {tracked.report}")
        show_link(tracked.url)
        if tracked.registered:
            say(f"Model   {tracked.registered}")
        elif result.config.register_as:
            say("Model   not registered, as none is worth shipping")
    return None


def show_test(test: "FinalCheck") -> None:
    from eigenflow.cli.terminal import say

    say(test.headline, "bold")
    _show_tables(test.tables())


def _show_tables(tables: "Sequence[pd.DataFrame]") -> None:
    from eigenflow.cli.terminal import say, show_table

    for place, table in enumerate(table.reset_index() for table in tables):
        if place:
            say()
        show_table(list(table), table.to_numpy().tolist())


def show_findings(findings: Sequence[Finding]) -> None:
    from eigenflow.cli.terminal import say

    if findings:
        say()
    for finding in findings:
        label, style = ("Check", "yellow") if finding.attention else ("Note", "dim")
        say(f"{label}: {finding.message}", style)
