"""The docs' links lead somewhere, and they name all that a user can type or match on."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from eigenflow.cli.app import app
from eigenflow.config import Config
from eigenflow.findings import CODES

ROOT = Path(__file__).parents[2]
REFERENCE = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *REFERENCE, *sorted(ROOT.glob("docs/guides/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def typed(command):
    """The names of a command's subcommands and flags, at any depth."""
    for parameter in command.params:
        yield from (name for name in parameter.opts if name.startswith("--"))
    for name, child in getattr(command, "commands", {}).items():
        yield name
        yield from typed(child)


def test_the_reference_names_every_setting_command_flag_and_finding():
    code = re.findall(r"```.*?```|`[^`]+`", "".join(map(Path.read_text, REFERENCE)), re.S)
    named = set(re.findall(r"[\w-]+", " ".join(code).replace("--no-", "--")))
    keys = {field.alias or name for name, field in Config.model_fields.items()}
    flags_of_keys = {f"--{key.replace('_', '-')}" for key in keys}
    missing = {*keys, *typed(get_command(app)), *CODES} - flags_of_keys - named
    assert sorted(missing) == []
