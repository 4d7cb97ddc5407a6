"""Users' names: cut to fit so that they can still be told apart, and kept out of other text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from unicodedata import east_asian_width

from markupsafe import Markup

from eigenflow.report.formats import shorten

# The scripts that run from right to left, and the controls that make any text do so.
_LEFTWARD = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202b\u202e\u2067]"


@dataclass
class Names:
    """All that a page or a chart may show.

    >>> names = Names(["sales in the northern region, 2024", "sales in the southern region, 2024"])
    >>> [names.short(name, 20) for name in names.known]
    ['sale…he northern re…', 'sale…he southern re…']
    """

    known: Iterable[object]
    _by_limit: dict[int, dict[str, str]] = field(default_factory=dict)

    def short(self, name: object, limit: int) -> str:
        if limit not in self._by_limit:
            alike = defaultdict(list)
            for text in dict.fromkeys(text for text in map(str, self.known) if len(text) > limit):
                alike[shorten(text, limit)].append(text)
            groups = (_apart(group, limit) for group in alike.values() if len(group) > 1)
            cuts = {text: cut for cut, (text, *_) in alike.items()}
            cuts |= {text: cut for group in groups for text, cut in group.items()}
            self._by_limit[limit] = dict(zip(cuts, _numbered(cuts.values()), strict=True))
        return self._by_limit[limit].get(str(name)) or shorten(name, limit)

    def label(self, name: str) -> str:
        """Short enough to stand beside a point."""
        return self.short(name, 24 if letters(name) < 1.5 * len(name) else 14)

    def isolate(self, sentence: str) -> Markup:
        """As HTML in which a right-to-left name leaves the words and numbers around it in order.

        >>> print(Names(["دخل 2023"]).isolate("'دخل 2023' < 5"))
        &#39;<bdi>دخل 2023</bdi>&#39; &lt; 5
        """
        parts = enumerate(self._leftward.split(sentence))
        return Markup().join(Markup("<bdi>%s</bdi>") % part if n % 2 else part for n, part in parts)

    @cached_property
    def _leftward(self) -> re.Pattern[str]:
        names = {text for text in map(str, self.known) if re.search(_LEFTWARD, text)}
        # A dummy is its column and its level, which are set apart each.
        names -= {text for text in names if "=" in text and text.partition("=")[0] in names}
        longest_first = map(re.escape, sorted(names, key=len, reverse=True))
        return re.compile(f"({'|'.join([*longest_first, f'{_LEFTWARD}+(?: {_LEFTWARD}+)*'])})")


def letters(name: str) -> float:
    """About how wide a name is, in small Latin letters."""
    return sum(1 + (east_asian_width(one) in "WF") + 0.2 * one.isupper() for one in name)


def _apart(names: list[str], limit: int) -> dict[str, str]:
    """Show where they start to differ."""
    head = limit // 5
    same = takewhile(lambda column: len(set(column)) == 1, zip(*names, strict=False))
    start = max(head, len(list(same)) - 3)
    end = start + limit - head - 2
    return {name: f"{name[:head]}…{name[start:end]}{'…' * (len(name) > end)}" for name in names}


def _numbered(texts: Iterable[str]) -> Iterable[str]:
    """
    >>> list(_numbered("aba"))
    ['a', 'b', 'a (2)']
    """
    seen: dict[str, int] = defaultdict(int)
    for text in texts:
        seen[text] += 1
        yield text if seen[text] == 1 else f"{text} ({seen[text]})"
