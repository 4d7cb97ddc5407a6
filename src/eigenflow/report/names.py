"""Users' names, cut to fit so that they can still be told apart."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from unicodedata import east_asian_width

from eigenflow.report.formats import shorten


@dataclass
class Names:
    """All that a page may show.

    >>> names = Names(["sales in the northern region, 2024", "sales in the southern region, 2024"])
    >>> [names.short(name, 20) for name in names.known]
    ['sale…he northern re…', 'sale…he southern re…']
    """

    known: Iterable[object]
    _by_limit: dict[int, dict[str, str]] = field(default_factory=dict)

    def short(self, name: object, limit: int) -> str:
        if limit not in self._by_limit:
            alike = defaultdict(list)
            for text in {text for text in map(str, self.known) if len(text) > limit}:
                alike[shorten(text, limit)].append(text)
            groups = (_apart(group, limit) for group in alike.values() if len(group) > 1)
            self._by_limit[limit] = {text: cut for group in groups for text, cut in group.items()}
        return self._by_limit[limit].get(str(name)) or shorten(name, limit)


def letters(name: str) -> int:
    """How wide a name is, in Latin letters."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in name)


def _apart(names: list[str], limit: int) -> dict[str, str]:
    """Show where they start to differ, and as much from there as it takes."""
    head = limit // 5
    same = takewhile(lambda column: len(set(column)) == 1, zip(*names, strict=False))
    start = max(head, len(list(same)) - 3)
    for size in (limit - head - 2, 2 * limit, 6 * limit):
        cut = {
            n: f"{n[:head]}…{n[start : start + size]}{'…' * (len(n) > start + size)}" for n in names
        }
        if len(set(cut.values())) == len(names):
            break
    return cut
