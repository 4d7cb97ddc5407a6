"""`eigenflow diff` and `rerun`: what differs between studies."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import typer

from eigenflow.cli.gate import gate
from eigenflow.cli.options import FORMAT, GATE, METHOD, ROLES, RUNNING, TRUST, AsJson, with_flags
from eigenflow.cli.runs import RunId, RunIds
from eigenflow.errors import InputError

if TYPE_CHECKING:
    from eigenflow.study.difference import Changes, Difference, Recorded

commands = typer.Typer()

_LISTED_COLUMNS = 10
_TITLES = {"gaps": "missing values", "neighbours_kept": "neighbours kept"}
_TABLES = {key: (ROLES | FORMAT)[key] for key in ("data", "query", "labels")}
_UNSTORED = {key: METHOD[key] for key in ("metric", "cv")}
_PLACES = {key: RUNNING[key] for key in ("name", "experiment", "register", "workers", "dask")}


@commands.command()
def diff(runs: RunIds, as_json: AsJson = False) -> None:
    """Say what differs between studies: data, config, versions, components and verdicts."""
    if len(runs) < 2:
        raise InputError("Give two studies or more. `eigenflow show` prints one.")

    from eigenflow.cli.terminal import say, show_json, show_link
    from eigenflow.study.difference import difference, share_a_metric
    from eigenflow.tracking.naming import label_of
    from eigenflow.tracking.recall import recall
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    with connect() as store:
        found = [find_study(store, run) for run in runs]
        studies = [recall(store, study) for study in found]
        url = store.charts_url(found)
    changes = [difference(studies[0], other) for other in studies[1:]]
    if as_json:
        each = [changed.to_dict() for changed in changes]
        several = {"runs": [study.run_id for study in studies], "differences": each}
        show_json((each[0] if len(each) == 1 else several) | {"url": url})
        return
    for run, study in zip(found, studies, strict=True):
        say(f"{study.run_id[:8]}  {label_of(run)}: {study.outcome.headline}")
    if len(changes) == 1:
        _show(changes[0])
    else:
        _show_side_by_side(studies, changes)
    if not share_a_metric(studies):
        say("\nThe metrics differ, so scores and gains are not compared across them.", "yellow")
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


def _show_side_by_side(studies: list["Recorded"], changes: list["Difference"]) -> None:
    """A column for each study, and a row for each thing on which they do not all agree."""
    from eigenflow.cli.terminal import say, show_table
    from eigenflow.study import difference as d

    sections = {
        "Data": d.differing([d.data_facts(study) for study in studies]),
        "Config": d.differing([d.setting_facts(study.settings) for study in studies]),
        "Versions": d.differing([study.versions for study in studies]),
        "Subspace": {},
        "Verdicts": d.differing([_by_metric(study, d.verdict_facts) for study in studies]),
    }
    angles = [changed.subspace and round(changed.subspace.angle, 1) for changed in changes]
    if any(angle != 0 for angle in angles):  # `None` where they share too few columns.
        known = ["no angle" if angle is None else angle for angle in angles]
        sections["Subspace"] = {"degrees from the first": (0.0, *known)}
    for name in dict.fromkeys(name for study in studies for name in study.outcome.models):
        read = partial(d.model_facts, name=name)
        facts = d.differing([_by_metric(study, read) for study in studies])
        sections["Verdicts"] |= {f"{name} {key}": row for key, row in facts.items()}
    rows = []
    for title, facts in sections.items():
        blank = "" if title in ("Subspace", "Verdicts") else "none"
        for position, (key, row) in enumerate(facts.items()):
            cells = [blank if value is None else d.brief(key, value) for value in row]
            rows.append(["" if position else title, _TITLES.get(key, key), *cells])
        if not facts:
            rows.append([title, "the same"])
    say()
    show_table(["", "", *(study.run_id[:8] for study in studies)], rows)


def _by_metric(study: "Recorded", facts: Callable[..., dict[str, Any]]) -> dict[str, Any]:
    """Each metric's figures get rows of their own."""
    common = facts(study, scored=False)
    return {
        key if key in common else f"{key} ({study.scale})": value
        for key, value in facts(study, scored=True).items()
    }


def _lines(changes: "Changes") -> list[str]:
    from eigenflow.study.difference import brief

    lines = []
    for key, (first, second) in changes.items():
        before, after = brief(key, first), brief(key, second)
        if before == after:
            figures = isinstance(first, float) and isinstance(second, float)
            after += f" ({second - first:+.1g})" if figures else " (in a later digit)"
        lines.append(f"{_TITLES.get(key, key)}: {before} -> {after}")
    return lines
