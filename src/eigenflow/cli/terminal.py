"""What commands print: progress on stderr, answers on stdout, users' text as plain text."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eigenflow.runtime import progress
from eigenflow.runtime.progress_bar import progress_bar
from eigenflow.runtime.redaction import redact
from eigenflow.tracking.location import serving_command, tracking_uri

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(value: object, style: str = "") -> Text:
    """Neither rich's markup nor a terminal's escape codes take effect in the result."""
    return Text(_CONTROL.sub("\ufffd", str(value)), style)


def say(value: object = "", style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr).print(plain(value, style), soft_wrap=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], stderr: bool = False
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console(stderr=stderr)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def show_link(url: str | None, label: str = "MLflow  ") -> None:
    """A page of the store in use, and the command that serves it."""
    command = serving_command(tracking_uri())
    say(f"{label}{url}" + (f"  (served by `{command}`)" if command else ""))


def show_json(document: Any) -> None:
    """JSON has no infinity, such as the ends of an interval on too few rows, so that is null."""
    print(json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None), indent=2))


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal, else one line per step. Nothing reaches stdout meanwhile."""
    seen: set[str] = set()

    class Lines(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (stem := record.getMessage().partition(":")[0]) not in seen:
                seen.add(stem)
                say(redact(record.getMessage()), stderr=True)

    with ExitStack() as stack:
        if not sys.stderr.isatty():
            progress.logger.addHandler(lines := Lines())
            stack.callback(progress.logger.removeHandler, lines)
        with progress_bar(after=0), redirect_stdout(sys.stderr):
            yield
