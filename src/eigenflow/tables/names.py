"""Column names: made unique, matched as people type them, and split into words."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import count, takewhile
from typing import Any

from eigenflow.config import Config
from eigenflow.config.sections import ColumnSettings
from eigenflow.errors import InputError, suggest
from eigenflow.findings import Finding
from eigenflow.tables.records import Roles

UNNAMED = "Unnamed: "
_WORD = re.compile(r"[^\W_]+|#")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_SINGLE = ("target", "group", "time", "weights")
_LISTS = ("drop", "keep", "numeric", "categorical", "bypass")
_CONFLICTS = (
    ("target", "group"), ("target", "time"), ("target", "drop"), ("target", "keep"),
    ("target", "bypass"), ("drop", "keep"), ("drop", "bypass"), ("numeric", "categorical"),
    ("numeric", "ordinal"), ("target", "weights"), ("weights", "keep"), ("weights", "bypass"),
    ("weights", "categorical"), ("weights", "ordinal"),
)  # fmt: skip


def fold(text: str) -> str:
    """What is left of a name or a label without letter case and extra spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def squeeze(name: str) -> str:
    return re.sub(r"[ _.-]", "", fold(name)) if name[:1].isalpha() else fold(name)


@lru_cache(maxsize=16)
def words(name: str) -> tuple[str, ...]:
    """
    >>> words("customerID"), words("Sample code_number")
    (('customer', 'id'), ('sample', 'code', 'number'))
    """
    return tuple(_WORD.findall(_HUMP.sub(" ", name).lower()))


def listing(names: Sequence[str], most: int = 6) -> str:
    """
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def dimension(vector: str, position: int) -> str:
    return f"{vector}[{position}]"


def dimensions_in(vector: str, names: Container[str]) -> list[str]:
    """
    >>> dimensions_in("e", {"e[1]", "x", "e[0]"})
    ['e[0]', 'e[1]']
    """
    return list(takewhile(names.__contains__, (dimension(vector, j) for j in count())))


def unique_names(header: Iterable[str]) -> tuple[list[str], list[Finding]]:
    """Tidy names, with blank and repeated ones named as pandas names them."""
    tidy = [
        unicodedata.normalize("NFC", re.sub(r"[\r\n\t\xa0\ufeff]+", " ", name)).strip()
        or f"{UNNAMED}{position}"
        for position, name in enumerate(header)
    ]
    taken, renamed = set(tidy), []
    repeats: dict[str, int] = {}
    for position, name in enumerate(tidy):
        if name not in repeats:
            repeats[name] = 0
            continue
        while tidy[position] in taken:
            repeats[name] += 1
            tidy[position] = f"{name}.{repeats[name]}"
        taken.add(tidy[position])
        renamed.append(tidy[position])
    message = f"Repeated column names were numbered: {listing(renamed)}."
    return tidy, [Finding("repeated-names", message, tuple(renamed), True)] if renamed else []


class Spellings:
    """Finds a name among a table's own: exactly, or else apart from case and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def candidates(self, name: str) -> list[str]:
        if name.strip() in self._names:
            return [name.strip()]
        loose = self._squeezed.get(squeeze(name.strip()), [])
        return [other for other in loose if fold(other) == fold(name)] or loose

    def matching(self, given: str) -> list[str]:
        """All that an entry in a list of columns means: by name, as a vector, or as a pattern.

        >>> Spellings(["x_1", "X_2", "y", "e[0]", "e[1]"]).matching("x_*,e")
        ['x_1', 'X_2', 'e[0]', 'e[1]']
        """
        if found := self.candidates(given):
            return found
        if firsts := self.candidates(dimension(given.strip(), 0)):
            return [name for first in firsts for name in dimensions_in(first[:-3], self._names)]
        if "," in given:
            return [name for one in given.split(",") for name in self.matching(one)]
        if "*" in given or "?" in given:
            pattern = fold(given).replace("[", "[[]")
            return [name for name in self._names if fnmatchcase(fold(name), pattern)]
        return []

    @cached_property
    def _squeezed(self) -> dict[str, list[str]]:
        squeezed: dict[str, list[str]] = {}
        for name in self._names:
            squeezed.setdefault(squeeze(name), []).append(name)
        return squeezed


def mentioned(config: ColumnSettings | Roles) -> list[str]:
    """Every column that the config names."""
    return [name for key in (*_SINGLE, *_LISTS, "ordinal") for name in _named(config, key)]


def resolve(config: Config, names: Sequence[str], header: bool, hint: str = "") -> Roles:
    """What the config says of columns, spelled as in the table. Errors end with the `hint`."""
    spellings = Spellings(names)

    def find(key: str, name: str) -> str:
        found = spellings.candidates(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{key}: {name!r} could be {listing(found)}. Spell it exactly.")
        if spellings.matching(name):
            raise InputError(f"{key}: {name!r} stands for several columns. Name one.")
        if "*" in name:
            raise InputError(f"{key}: no column matches {name!r}. {suggest(name, names)}{hint}")
        advice = _advice(name, names, header)
        raise InputError(f"{key}: there is no column {name!r}. {advice}{hint}")

    def entries(key: str) -> list[str]:
        given = _named(config, key)
        whole = {n for n in given if any(map(spellings.candidates, (n, dimension(n, 0))))}
        return [one for n in given for one in ([n] if n in whole else n.split(","))]

    def meant(key: str, name: str) -> list[str]:
        """A pattern leaves out what is named in full for a purpose that would clash."""
        if spellings.candidates(name) or not (found := spellings.matching(name)):
            return [find(key, name)]
        rivals = [
            one if other == key else other for one, other in _CONFLICTS if key in (one, other)
        ]
        taken = {n for rival in rivals for one in entries(rival) for n in spellings.candidates(one)}
        return [column for column in found if column not in taken]

    update: dict[str, Any] = {key: getattr(config, key) for key in ColumnSettings.model_fields}
    update |= {key: find(key, name) for key in _SINGLE for name in _named(config, key)}
    for key in _LISTS:
        update[key] = list(dict.fromkeys(n for name in entries(key) for n in meant(key, name)))
    update["ordinal"] = {
        column: ranks for name, ranks in config.ordinal.items() for column in meant("ordinal", name)
    }
    dates = any(isinstance(step, str) and step == "dates" for step in config.steps)
    resolved = Roles(**update, dates=dates)
    for one, other in _CONFLICTS:
        if both := sorted(set(_named(resolved, one)) & set(_named(resolved, other))):
            raise InputError(f"{listing(both)} is under both {one} and {other}. Choose one.")
    return resolved


def _named(config: ColumnSettings | Roles, key: str) -> list[str]:
    value = getattr(config, key)
    return [value] if isinstance(value, str) else list(value or ())


def _advice(name: str, names: Sequence[str], header: bool) -> str:
    if not header:
        return (
            f"The table has no header, so give a position from 0 to {names[-1]}. "
            "If its first row does hold the names, pass --header."
        )
    if re.fullmatch(r"-?\d{1,9}", name.strip()) and -len(names) <= int(name) < len(names):
        return (
            f"The table has a header, so give the name: {names[int(name)]!r}. "
            "If its first row holds data, pass --no-header."
        )
    return suggest(name, names)
