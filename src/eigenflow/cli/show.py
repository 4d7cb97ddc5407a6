"""`eigenflow show`: a recorded study's answer, once more."""

import json
from dataclasses import asdict
from math import inf
from typing import TYPE_CHECKING, Any

import typer

from eigenflow.cli.gate import gate
from eigenflow.cli.options import GATE, AsJson, with_flags
from eigenflow.cli.runs import RunId, tags_text
from eigenflow.findings import Finding

if TYPE_CHECKING:
    from eigenflow.evaluation.digits import Digits
    from eigenflow.tracking.arms import RecordedArm

commands = typer.Typer()


@commands.command()
@with_flags(GATE)
def show(run: RunId, as_json: AsJson = False, **options: Any) -> None:
    """Print a recorded study: its scores, verdict, findings, tags and registered models."""
    from eigenflow.arms.arm import is_rival, reducer_of
    from eigenflow.cli.terminal import show_json
    from eigenflow.config import Config
    from eigenflow.tracking import tags
    from eigenflow.tracking.arms import arms_of, model_uri
    from eigenflow.tracking.listing import listed
    from eigenflow.tracking.recall import stored_settings
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study, read_file, require_finished

    fail_on = Config.parse(options).fail_on
    with connect() as store:
        require_finished(study := find_study(store, run))
        stored = json.loads(read_file(store, study, "study.json"))
        line = listed(study, store.client.get_experiment(study.info.experiment_id).name).to_dict()
        arms = arms_of(store, study)
        document = line | stored | {
            "name": line["name"],
            "run_id": study.info.run_id,
            "url": store.run_url(study),
            "flow_run_url": study.data.tags.get(tags.FLOW_RUN_URL),
            "pca_uri": model_uri(store, study),
            "arms": [asdict(arm) for arm in arms],
            "config": stored_settings(store, study),
        }  # fmt: skip
    for arm in arms:  # As `run --json` has them.
        entry = document["models"][arm.model]
        if key := {"with_pca": "model_uri", "without_pca": "without_pca_uri"}.get(arm.arm):
            entry[key] = arm.model_uri
        elif is_rival(arm.arm):
            entry["reducers"][reducer_of(arm.arm)]["model_uri"] = arm.model_uri
    if as_json:
        show_json(document)
    else:
        _show(document, arms)
    gate(fail_on, [document])


def _show(study: dict[str, Any], arms: list["RecordedArm"]) -> None:
    from eigenflow.cli.run import show_findings
    from eigenflow.cli.terminal import say, show_link, show_table
    from eigenflow.study.outcome import digits_for

    data, started = study["data"], study["started"][:16].replace("T", " ")
    features = len(data["numeric"]) + len(data["categorical"])
    say(f"{study['label']}: {data['rows']:,} rows, {features:,} features", "bold")
    say(f"Started {started} by {study['author']}, in the experiment {study['experiment']}", "dim")
    if arms:
        without = {name: scores["without_pca"] for name, scores in study["models"].items()}
        digits = digits_for(study["metric"], without.values(), study["config"].get("margin") or 0)
        say(f"{study['metric']}, {study['splitting']}", "dim")
        say(f"A constant predictor scores {digits(study['baseline'])}.\n", "dim")
        header = ["model", "arm", "score", "k", "gain", "95 % interval", "verdict", "run"]
        show_table(header, [_line(arm, without[arm.model], digits) for arm in arms])
    say(f"\n{study['headline']}", "bold")
    for remark in filter(None, [study.get("advice"), (study.get("test") or {}).get("headline")]):
        say(remark)
    if study["drift"] == "alarm":
        say("The table had drifted from its schedule's reference.", "yellow")
    show_findings([Finding(**finding) for finding in study["findings"]])
    say(f"\nRun     {study['run_id']}\nTable   {study['config']['data']}")
    if study["tags"]:
        say(f"Tags    {tags_text(study['tags'])}")
    for arm in arms:
        for uri in arm.registered:
            say(f"Model   {uri}  ({arm.model}/{arm.arm})")
    show_link(study["url"])


def _line(arm: "RecordedArm", without: float, digits: "Digits") -> list[object]:
    from eigenflow.evaluation.records import Gain

    score, compared = arm.score or 0.0, ["", "", ""]
    if arm.gain is not None and arm.verdict:
        low, high = arm.interval or (-inf, inf)
        gain = digits.gain(Gain(arm.gain, (low, high), arm.verdict), without, score)
        compared = [digits(gain.mean, "+"), digits.interval(gain), gain.verdict]
    return [arm.model, arm.arm, digits(score), arm.components or "", *compared, arm.run_id[:8]]
