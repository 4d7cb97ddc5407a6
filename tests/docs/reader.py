"""Follows a guide as its reader would, and holds what the guide quotes to what is printed.

In a `console` block, a line that starts with `$` is a command, and the lines below it are its
stdout. A `python` block's stdout is the `text` block right after it. In both, `...` stands for
anything that is left out.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOT_RUN = "# not run by the tests"
STAYS_UP = "Press Ctrl-C"
"""A command that prints this is left running, as in a second terminal."""
NUMBER = r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?"


@dataclass(frozen=True)
class Step:
    language: str
    code: str
    quoted: str


def steps(text):
    found, blocks = [], r"^```(console|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"
    for language, body, quoted in re.findall(blocks, text, re.M | re.S):
        if language == "python":
            found.append(Step(language, body, quoted))
        for entry in re.split(r"^\$ ", body, flags=re.M)[1:]:
            found.append(Step(language, *re.split(r"(?<!\\)\n", entry, maxsplit=1)))
    assert found
    return found


def fetch_tables(text, data, folder):
    """In place of the downloads that a guide asks for."""
    for table in data.iterdir():
        if table.name in text:
            shutil.copyfile(table, folder / table.name)


def agrees(quoted, printed):
    """The same words however they are wrapped, and about the same numbers.

    Other versions of the libraries move a score in its last digits, and k by a few.
    """
    quoted, printed = (" ".join(text.replace("─", "").split()) for text in (quoted, printed))
    pieces = re.split(f"({NUMBER})", re.sub(r" ?\.\.\. ?", "\0", quoted))
    pattern = f"({NUMBER})".join(re.escape(words).replace("\0", ".*?") for words in pieces[::2])
    found = re.fullmatch(pattern, printed)
    return bool(found) and all(map(_is_near, pieces[1::2], found.groups()))


def _is_near(quoted, printed):
    old, new = (float(number.replace(",", "").rstrip("%")) for number in (quoted, printed))
    if quoted.endswith("%"):
        return abs(new - old) <= 2
    return abs(new - old) <= (max(0.01, 0.02 * abs(old)) if "." in quoted else 0.1 * abs(old))


class Reader(ExitStack):
    """Has a shell and a Python session in `folder`."""

    def __init__(self, folder, environment):
        super().__init__()
        self.folder, self.sourced, self.names = folder, [], {}
        programs = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
        self.environment = environment | {"PATH": programs}

    def follow(self, steps):
        for step in steps:
            if NOT_RUN not in step.code:
                printed = getattr(self, step.language)(step.code)
                if not agrees(step.quoted, printed):
                    pytest.fail(f"{step.code}\nprints\n{printed}\nand not\n{step.quoted}", False)

    def python(self, code):
        with chdir(self.folder), redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def console(self, command):
        errors = self.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        process = subprocess.Popen(
            ["bash", "-ec", "\n".join([*self.sourced, command])],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.terminate)
        if command.startswith("source "):
            self.sourced.append(command)
        printed = ""
        for line in process.stdout:
            printed += line
            if line.startswith(STAYS_UP):
                return printed
        code = process.wait()
        errors.seek(0)
        assert code == 0, f"{command}\n{errors.read()}"
        return printed
