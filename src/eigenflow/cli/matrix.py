"""`eigenflow run` on a config that holds a matrix."""

from eigenflow import api
from eigenflow.cli.gate import gate
from eigenflow.cli.terminal import say, show_json, show_link, show_table, showing_progress
from eigenflow.config import Config
from eigenflow.errors import EigenflowError, InputError


def run_matrix(config: Config, as_json: bool) -> None:
    with showing_progress():
        summary = api.run_matrix(config)
    if as_json:
        show_json(summary.to_dict())
    else:
        say(f"\n{summary.name}, {summary.headline}\n", "bold")
        table = summary.overview()
        table["study"] = table["study"].str.removeprefix(f"{summary.name} / ")
        show_table(list(table), table.to_numpy().tolist())
        say()
        show_link(summary.url)
    if failed := summary.failed:
        kind = InputError if all(cell.bad_input for cell in failed) else EigenflowError
        reasons = "".join(f"\n{cell.name}: {cell.error}" for cell in failed)
        raise kind(f"{len(failed)} of {len(summary.cells)} studies failed.{reasons}")
    gate(config.fail_on, [cell.study.to_dict() for cell in summary.cells if cell.study])
