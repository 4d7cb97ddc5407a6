"""`--fail-on`: the exit code that lets CI gate on a study."""

from collections.abc import Iterable, Sequence
from typing import Any

import typer

from eigenflow.findings import NOT_WORTH_SHIPPING

EXIT_CODE = 3


def gate(fail_on: Sequence[str], studies: Iterable[dict[str, Any]]) -> None:
    """Exit if any of these JSON documents has a verdict or a finding that `fail_on` names."""
    from eigenflow.cli.terminal import say

    failed = False
    for study in studies:
        facts = {study.get("verdict"), *(finding["code"] for finding in study["findings"])}
        if study.get("worth_shipping") is False:
            facts.add(NOT_WORTH_SHIPPING)
        if met := [name for name in fail_on if name in facts]:
            say(f"{study['name']} fails on: {', '.join(met)}", "bold red", stderr=True)
            failed = True
    if failed:
        raise typer.Exit(EXIT_CODE)
