"""`eigenflow diff` and `rerun`: what changed between two studies."""

from typing import TYPE_CHECKING, Any

import typer

from eigenflow.cli.gate import gate
from eigenflow.cli.options import FORMAT, GATE, METHOD, ROLES, RUNNING, TRUST, AsJson, with_flags
from eigenflow.cli.runs import RunId

if TYPE_CHECKING:
    from eigenflow.study.difference import Changes, Difference

commands = typer.Typer()

_LISTED_COLUMNS = 10
_TABLES = {key: (ROLES | FORMAT)[key] for key in ("data", "query", "labels")}
_UNSTORED = {key: METHOD[key] for key in ("metric", "cv")}
_PLACES = {key: RUNNING[key] for key in ("name", "experiment", "register", "workers", "dask")}


@commands.command()
def diff(first: RunId, second: RunId, as_json: AsJson = False) -> None:
    """Say what changed between two studies: data, config, versions, components and verdicts."""
    from eigenflow.cli.terminal import say, show_json, show_link
    from eigenflow.study.difference import difference
    from eigenflow.tracking.recall import recall
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    with connect() as store:
        studies = [find_study(store, run) for run in (first, second)]
        a, b = (recall(store, study) for study in studies)
        url = store.charts_url(studies)
    if as_json:
        show_json(difference(a, b).to_dict() | {"url": url})
        return
    for study in (a, b):
        say(f"{study.run_id[:8]}  {study.outcome.name}: {study.outcome.headline}")
    _show(difference(a, b))
    if url:
        say()
        show_link(url, "Curves    ")


@commands.command()
@with_flags(_TABLES, _UNSTORED, _PLACES, GATE, TRUST)
def rerun(run: RunId, as_json: AsJson = False, **options: Any) -> None:
    """Compute a study afresh from its stored config, and say whether the result is the same."""
    from eigenflow import api
    from eigenflow.cli.run import show_result
    from eigenflow.cli.terminal import say, show_json, showing_progress
    from eigenflow.study.reproduction import in_words

    with showing_progress():
        result, changed = api.rerun(run, **options)
    if as_json:
        outcome = {
            "rerun_of": changed.runs[0],
            "data_changed": not changed.same_data,
            "reproduced": changed.same_result,
            "difference": changed.to_dict(),
        }
        show_json(result.to_dict() | outcome)
    else:
        show_result(result, as_json=False)
        if not (changed.same_data and changed.same_result):
            _show(changed)
    style = "bold" if changed.same_result else "bold yellow"
    say(f"\n{in_words(changed)}", style, stderr=as_json)
    gate(result.config.fail_on, [result.to_dict()])


def _show(changed: "Difference") -> None:
    from eigenflow.cli.terminal import say

    data = _lines(changed.data)
    for verb, names in (("removed", changed.columns_removed), ("added", changed.columns_added)):
        if names:
            more = len(names) - _LISTED_COLUMNS
            rest = f" and {more:,} more" if more > 0 else ""
            data.append(f"features {verb}: {', '.join(names[:_LISTED_COLUMNS])}{rest}")
    verdicts = _lines(changed.verdicts)
    for name, changes in changed.models.items():
        if None in changes.get("verdict", ()):
            verdicts.append(f"{name}: only in the {'first' if changes['verdict'][0] else 'second'}")
        else:
            verdicts += [f"{name} {line}" for line in _lines(changes)]
    sections = {
        "Data": data,
        "Config": _lines(changed.config),
        "Versions": _lines(changed.versions),
        "Subspace": _angles(changed),
        "Verdicts": verdicts,
    }
    say()
    for title, lines in sections.items():
        for position, line in enumerate(lines or ["the same"]):
            say(f"{'' if position else title:<10}{line}", "" if lines else "dim")


def _angles(changed: "Difference") -> list[str]:
    if not (turn := changed.subspace):
        return ["no angle: the studies share fewer than two columns"]
    lines = [
        f"angle of PC1: {turn.first_angle:.1f} degrees, on {turn.shared_columns:,} shared columns"
    ]
    if turn.components > 1:
        lines.append(f"largest angle of PC1 to PC{turn.components}: {turn.angle:.1f} degrees")
    return lines


def _lines(changes: "Changes") -> list[str]:
    lines = []
    for key, values in changes.items():
        before, after = (_brief(key, value) for value in values)
        if before == after:  # They differ in a later digit.
            before, after = values
        lines.append(f"{'missing values' if key == 'gaps' else key}: {before} -> {after}")
    return lines


def _brief(key: str, value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, list):
        whole = all(isinstance(item, int) for item in value)
        if whole and len(value) > 2 and value == list(range(value[0], value[-1] + 1)):
            return f"{value[0]}-{value[-1]}"
        return ",".join(map(str, value))
    if key in ("digest", "sha256"):
        return str(value)[:12]
    return f"{value:.4g}" if isinstance(value, float) else str(value)
