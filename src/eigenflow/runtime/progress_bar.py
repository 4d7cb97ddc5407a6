"""Progress as one line that is redrawn, in a terminal or a notebook, and gone at the end."""

import logging
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from eigenflow.runtime.progress import Count, logger
from eigenflow.runtime.redaction import redact

Draw = Callable[[str], None]

_WIDTH, _TICK_SECONDS = 20, 0.25


def line(step: str, count: Count | None, now: float) -> str:
    """
    >>> line("Scoring", Count(3, 15, ends=200), now=50)
    'Scoring ████░░░░░░░░░░░░░░░░ 3 of 15, about 2 min 30 s left'
    >>> line("Scoring", Count(3, 15, ends=40), now=50)
    'Scoring ████░░░░░░░░░░░░░░░░ 3 of 15'
    """
    if not count:
        return step
    bar = ("█" * (_WIDTH * count.done // max(1, count.total))).ljust(_WIDTH, "░")
    minutes, seconds = divmod(round((count.ends or now) - now), 60)
    left = f"{minutes} min " * (minutes > 0) + f"{seconds} s"
    is_ahead = minutes > 0 or (minutes == 0 and seconds > 0)
    return f"{step} {bar} {count.done} of {count.total}" + f", about {left} left" * is_ahead


class _Latest(logging.Handler):
    state: tuple[str, Count | None] = ("Starting", None)

    def emit(self, record: logging.LogRecord) -> None:
        self.state = redact(record.getMessage()), getattr(record, "count", None)


@contextmanager
def progress_bar(after: float = 2.0) -> Iterator[None]:
    """Shown once the work has taken so many seconds, if someone is watching and nothing else is."""
    display = None if logger.handlers else _display()
    if display is None:
        yield
        return
    latest, done = _Latest(), threading.Event()

    def redraw(draw: Draw) -> None:
        pause = after
        while not done.wait(pause):
            draw(line(*latest.state, time.monotonic()))
            pause = _TICK_SECONDS

    with display as draw:
        logger.addHandler(latest)
        (thread := threading.Thread(target=redraw, args=(draw,), daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            logger.removeHandler(latest)
            thread.join()


def _display() -> AbstractContextManager[Draw] | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _in_notebook(shell)
    return _in_terminal() if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def _in_notebook(shell: Any) -> Iterator[Draw]:
    place = {"display_id": uuid.uuid4().hex}

    def draw(text: str, update: bool = True) -> None:
        shell.display_pub.publish({"text/plain": text}, transient=place, update=update)

    draw("", update=False)  # Only this thread knows its cell.
    try:
        yield draw
    finally:
        draw("")


@contextmanager
def _in_terminal() -> Iterator[Draw]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    live = Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False)

    def draw(text: str) -> None:
        spinner.update(text=Text("".join(filter(str.isprintable, text))))
        live.start()

    try:
        yield draw
    finally:
        live.stop()
