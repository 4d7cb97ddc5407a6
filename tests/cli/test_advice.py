"""Advice is taken out of what the commands print, put through a shell, and followed."""

import ast
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from shipped import QUICK, fitted, invoke

import eigenflow
from eigenflow.cli.app import app
from eigenflow.errors import InputError

COMMANDS = typer.main.get_command(app).commands
TAKES_VALUE = {
    name: not option.is_flag
    for option in COMMANDS["run"].params
    for name in (*option.opts, *option.secondary_opts)
    if name.startswith("--")
}
VALUE = r"""(?:'[^']*'|"[^"]*")+|-?\d[\d,.e+-]*(?<![.,])|[,.](?= for)|[a-z,]+[a-z]"""
PROSE = {"or", "and", "for", "to", "if"}

N, RNG = 60, np.random.default_rng(0)
ROW = np.arange(N)
A, B, C, NOISE = RNG.normal(20, 3, (4, N)).round(2)
DAYS = pd.date_range("2024-01-01", periods=N, freq="5D")
NAME = """Bob's  "$HOME" `x` \\ and a name so long that a line would break inside it, twice"""


def table(odd, **columns):
    """Two measurements, a target, and a column whose name is hard to type."""
    return pd.DataFrame({"a": A, "b": B, NAME: odd, "y": A + NOISE / 9} | columns)


def among(values, **changes):
    cells = pd.Series(values, dtype=object)
    for value, rows in changes.values():
        cells[rows] = value
    return cells


@dataclass
class Case:
    cause: str
    """A finding's code, or some words of an error."""
    content: pd.DataFrame | str
    flags: str = "--target y"
    blanks: dict[str, str] = field(default_factory=dict)
    """Values that only the user knows, of the flags that are named without one."""


DATES = "--target y --steps dates"
PIXELS = [" ".join(map(str, row)) for row in RNG.integers(0, 256, (N, 9))]
CASES = [
    Case("identifier", table(ROW + 1)),
    Case("constant-column", table(1)),
    Case("target-leak", table(2 * (A + NOISE / 9))),
    Case("date-column", table(DAYS.strftime("%d/%m/%Y"))),
    Case("date-column", table(DAYS.strftime("%Y-%m-%d")), "--target y --steps log --stream"),
    Case("possible-time", table(DAYS)),
    Case("possible-group", table([f"S{i // 3}_{i % 3}" for i in ROW])),
    Case("target-sum", table(C, y=A + C)),
    Case("target-spelled", table(ROW % 2, c=ROW % 3, y=ROW % 6)),
    Case("task-inferred", table(C, y=ROW % 5)),
    Case("stray-words", table(among(C, one=("oops", [4]))), blanks={"--missing": "oops"}),
    Case("mixed-column", table([f"w{i}" if i % 3 == 0 else C[i] for i in ROW])),
    Case("merged-spellings", table(["Yes", "yes", "no"] * 20)),
    Case("dominant-rows", table(among(C, one=(9000, [6])))),
    Case("possible-missing-code", table(among(C, some=(-99.9, [6, 8, 30])))),
    Case("dominant-dummies", table([f"k{i % 10}" for i in ROW])),
    Case("left-out-content", table([f"{i} " + "word " * 12 for i in ROW])),
    Case("left-out-content", table(PIXELS)),
    Case("free-text", table(PIXELS), "--target y --stream"),
    Case("No column is left", table(PIXELS)[[NAME, "y"]], blanks={"--separator": ""}),
    Case("ragged-lists", table([str([1] * (8 + i % 3)) for i in ROW])),
    Case("no list of numbers", table(among([f"[{cell}]" for cell in PIXELS], one=("x", [3])))),
    Case("too large to compute", table(among(C, one=(-1.797e308, [6])))),
    Case("varies by only", table(C * 1e-20), "--target y --scaler minmax"),
    Case("holds dates", table(C, y=DAYS[ROW % 3])),
    Case("needs numbers", table(C, y=["1", "2", "3", "x"] * 15), "--target y --threshold 2"),
    Case("too many to be", table(C), "--target y --task classification", {"--threshold": "22"}),
    Case("No column is left", table(DAYS)[[NAME, "y"]], blanks={"--separator": ""}),
    Case("day or the month", table(["01/02/2024", "03/04/2024"] * 30), DATES),
    Case("decimals or thousands", "a;y\n" + "".join(f"1,{100 + 7 * i};{i % 7}\n" for i in ROW)),
    Case("no-header", "".join(f"{a},{b}\n" for a, b in zip(A, B, strict=True)), ""),
    Case("there is no column", table(C).to_csv(index=False), "--target 3"),
    Case("skipped-lines", "a,,\nb,c,y\n" + "1,2,3\n4,6,5\n7,9,9\n" * 9, "", {"--skip-rows": "0"}),
    Case("detection-limits", table(among(C, low=("<0.5", [2, 9]))), blanks={"--missing": "'<0.5'"}),
    Case("stray-words", table(among(DAYS.date, one=("soon", [4]))), DATES, {"--missing": "soon"}),
    Case("has no header", table(C).to_csv(index=False, header=False), f"--target {A[0]}"),
    Case("dominant-rows", table(among(C, one=(9000, [6]))), "--target y --stream --drop-rows 3"),
]


def in_a_shell(text):
    script = f"for word in {text}; do printf '%s\\0' \"$word\"; done"
    said = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    return said.stdout.split("\0")[:-1]


def advice_in(message, blanks):
    """Each run of flags on one line, with its values: one way to follow the message."""
    ways, end = [], None
    for found in re.finditer(rf"(--[a-z][a-z-]*)(?: ({VALUE}))?", message):
        name, value = found.groups()
        if not TAKES_VALUE[name]:
            typed = name
        elif value and value not in PROSE:
            typed = found[0]
        else:
            typed = blanks[name] and f"{name} {blanks[name]}"
        ways += [f"{ways.pop()} {typed}" if found.start() - 1 == end else typed]
        end = found.start() + len(typed)
    return [in_a_shell(way) for way in ways if way]


def printed(path, flags, cause):
    """The finding or the error, as `inspect` shows it."""
    try:
        output = invoke("inspect", path, *flags).stdout
    except InputError as error:
        return str(error) if cause in str(error) else ""
    return next(item for item in output.split("\n- ") if f"[{cause}]" in item)


def study(path, flags):
    given = COMMANDS["run"].make_context("run", [str(path), *flags]).params
    options = {key: value for key, value in given.items() if value not in (None, ())}
    del options["source"], options["as_json"]
    return eigenflow.compare(path, **QUICK | {"models": "linear", "components": 1} | options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.cause)
def test_advice_works_as_it_is_printed(save, case):
    content, flags = case.content, case.flags.split()
    path = save(content if isinstance(content, str) else content.to_csv(index=False))
    ways = advice_in(printed(path, flags, case.cause), case.blanks)
    assert ways
    for way in ways:
        result = study(path, [*flags, *way])
        assert case.cause not in [finding.code for finding in result.findings], way
        if way[0] in ("--keep", "--numeric") and way[1] == NAME and case.cause != "constant-column":
            own = [origin.startswith(NAME) for origin in result.design.origins]
            assert result.design.matrix[:, own].std(axis=0).max() > 0


def test_the_advised_sheet_is_read(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        table(C).to_excel(book, sheet_name="first", index=False)
        table(C).head(40).to_excel(book, sheet_name='Bob\'s "$HOME"', index=False)
    (way,) = advice_in(printed(path, [], "other-sheets"), {})
    assert study(path, way).table.rows == 40


def test_new_rows_get_no_advice_that_only_a_study_can_follow(caplog):
    result, _ = fitted(table(C), target="y", models="linear")
    eigenflow.predict(result, table(among(C, one=("oops", [4]))))
    offered = {name for option in COMMANDS["predict"].params for name in option.opts}
    assert {"--missing"} == set(re.findall("--[a-z-]+", caplog.text)) <= offered


@pytest.mark.parametrize(
    ("cause", "frame", "options", "mended"),
    [
        ("dominant-column", table(C * 1000), {"scaler": "none"}, {"scaler": "standard"}),
        (
            "pooled-categories",
            table(["p", "q", "r"] * 19 + ["s"] * 3),
            {},
            {"min_category_rows": 3},
        ),
        ("few-test-rows", table(C).head(30), {"folds": 6}, {"folds": 2}),
    ],
)
def test_settings_that_a_study_names(cause, frame, options, mended):
    def found(**more):
        result = eigenflow.compare(frame, target="y", models="linear", **QUICK | options | more)
        return [finding.message for finding in result.findings if finding.code == cause]

    (message,) = found()
    assert all(key in message for key in mended)
    assert not found(**mended)


@pytest.mark.parametrize("setting", ["keep", "numeric"])
@pytest.mark.parametrize("days", [DAYS, DAYS.strftime("%d.%m.%Y")], ids=["typed", "text"])
def test_a_date_that_is_asked_for_predicts_a_trend(setting, days):
    frame = pd.DataFrame({"a": A, "day": days, "y": ROW + NOISE / 9})
    result, _ = fitted(frame, target="y", models="linear", **{setting: "day"})
    assert np.corrcoef(eigenflow.predict(result, frame)["prediction"], ROW)[0, 1] > 0.9


def test_every_flag_that_a_message_names_exists():
    def options(command):
        for option in command.params:
            yield from (*option.opts, *option.secondary_opts)
        for child in getattr(command, "commands", {}).values():
            yield from options(child)

    named = set()
    for path in Path(eigenflow.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and "serve-artifacts" not in str(node.value):
                named |= set(
                    re.findall(r"(?:[Pp]ass|with|or|set|check|add) (--[a-z-]+)", str(node.value))
                )
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "flag":
                named |= {f"--{getattr(node.args[0], 'value', 'keep')}".replace("_", "-")}
    assert len(named) > 20
    assert named <= set(options(typer.main.get_command(app)))
