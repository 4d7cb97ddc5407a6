"""Failures that users meet. Their messages name the cause and the remedy."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class EigenflowError(Exception):
    """A failure that its message explains in full: exit code 1, no traceback, no retry."""


class InputError(EigenflowError, ValueError):
    """The user's table, config or arguments are at fault: exit code 2."""


class TransientError(EigenflowError):
    """A failure that may pass by itself, so tasks retry it.

    `retry_after` is the wait in seconds that the other side asked for, if any.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def explain(error: OSError) -> str:
    """What the system refused, with the remedy where the disk is at fault."""
    where = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return (
            f"The disk is full{where}. Earlier studies are intact: free some space and run again."
        )
    if error.errno in (errno.EROFS, errno.EACCES, errno.ENOTDIR):
        return (
            f"{error.strerror}{where}. If that is in Eigenflow's home, make it writable or set "
            "EIGENFLOW_HOME to a folder that is."
        )
    return str(error)


def brief(error: BaseException) -> str:
    """Another library's error on one line.

    >>> brief(KeyError("city"))
    "KeyError: 'city'"
    """
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest of `choices`, or lists them if none is close.

    >>> suggest("qualty", ["alcohol", "quality"])
    "Did you mean 'quality'?"
    """
    spellings = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), spellings, n=1):
        return f"Did you mean {spellings[close[0]]!r}?"
    names = [repr(choice) for choice in spellings.values()]
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
