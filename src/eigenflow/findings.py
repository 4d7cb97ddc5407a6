"""Things that a study noticed or did, which its reader should know."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for scripts; `message` gives the fact, its consequence and the remedy.

    A finding with `attention` asks the user to check something; the others record what was
    handled. Messages reach MLflow, so they quote no identifier and no row.
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()
    attention: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "columns": list(self.columns),
            "message": self.message,
            "attention": self.attention,
        }


def attention_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: not finding.attention))


def flag(key: str, *values: str) -> str:
    r"""A setting as it is typed into a shell, once for each value.

    >>> print(flag("group_pattern", r"^(\w+)$"), flag("drop", "a b", "it's"))
    --group-pattern '^(\w+)$' --drop 'a b' --drop 'it'"'"'s'
    """
    quoted = (value.replace("'", "'\"'\"'") for value in values)
    return " ".join(f"--{key.replace('_', '-')} '{value}'" for value in quoted)
