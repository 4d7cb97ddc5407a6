"""Find what separates the fields of a text table, and split its lines by that."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import islice
from types import ModuleType

from eigenflow.errors import InputError
from eigenflow.tables.cells import is_figure
from eigenflow.tables.records import Known

SPACES = "spaces"
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", " ": SPACES}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_SPACED_FIELD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_LEFTOVER = re.compile(r"[;\t|]|,(?! [^\W\d])")
_SPACED_VALUE = re.compile(r"-?\d{1,3}(\s\d{3})+([.,]\d+)?|.*\d[-/:]\d.*|.*[A-Za-z]{3},? \d.*")


def _own_csv() -> ModuleType:
    """The parser behind `csv`, loaded afresh, as its limit on a field's size is process-wide."""
    spec = find_spec("_csv")
    assert spec
    assert spec.loader
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(2**31 - 1)
    return parser


_csv = _own_csv()


@dataclass(frozen=True)
class _Fit:
    separator: str
    width: int
    regular: float
    """The share of rows that have the usual width."""
    clean: float
    """The share of cells in which no other separator is left over."""


def split_lines(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's fields, with the count of lines above it. A quoted field may span lines."""
    if separator == SPACES:
        for above, line in enumerate(lines):
            if '"' in line:
                fields = _SPACED_FIELD.findall(line)
                yield above, [bare or quoted.replace('""', '"') for quoted, bare in fields]
            else:
                yield above, line.split()
        return
    reader = _csv.reader(lines, delimiter=separator, skipinitialspace=True)
    above = 0
    for row in reader:
        yield above, row
        above = reader.line_num


def declared_separator(line: str) -> str | None:
    """The separator that a first line such as `sep=;` tells Excel."""
    match = _SEP_LINE.fullmatch(line.strip("\r\n "))
    return match[1] if match else None


def parse_separator(setting: str) -> str:
    separator = _NAMED.get(setting.lower(), setting)
    if separator != SPACES and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator: give one ASCII character, tab or spaces, not {setting!r}.")
    return separator


def find_separator(lines: Sequence[str], known: Known) -> str:
    """The separator that cuts these lines into the most regular rows of the cleanest cells."""
    lines = [line for line in lines if line.strip() and not line.startswith(("# ", "```"))]
    if known.model and known.reading.separator:
        usual = _fit(lines, parse_separator(known.reading.separator))
        if (
            usual
            and usual.regular == 1
            and usual.width in range(len(known.model.columns), len(known.model.layout) + 2)
        ):
            return usual.separator
    if _is_one_column(lines):
        return ";"
    fits = [fit for separator in "\t;|," if (fit := _fit(lines, separator))]
    best = max(fits, key=lambda fit: fit.regular + fit.clean, default=None)
    if best and best.regular == best.clean == 1:
        return best.separator
    spaced = _fit(lines, SPACES)
    if spaced is None:
        return best.separator if best else ","
    if best is None:
        return SPACES if spaced.regular > 0.6 else ","
    aligned = best.separator == "\t" and (spaced.width == best.width or spaced.clean > best.clean)
    if aligned and spaced.regular > best.regular:
        return SPACES
    tidier = spaced.regular >= best.regular and spaced.clean > best.clean + 0.25
    return SPACES if tidier else best.separator


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether these are one name above numbers, whose commas then are decimal marks."""
    named = len(lines) > 1 and re.fullmatch(r"[^\W\d]\w*", lines[0].strip()) is not None
    return named and all(re.fullmatch(r"-?\d+(,\d+)?", line.strip()) for line in lines[1:])


def _fit(lines: Sequence[str], separator: str) -> _Fit | None:
    if separator != SPACES and 2 * sum(separator in line for line in lines) < min(len(lines), 8):
        return None
    rows = [row for _, row in split_lines(lines, separator)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or 2 * widths.total() < len(rows):
        return None
    width, count = widths.most_common(1)[0]
    usual = (row for row in reversed(rows) if len(row) == width)
    cells = [cell.strip() for row in islice(usual, 10) for cell in row[:50]]
    return _Fit(separator, width, count / len(rows), sum(map(_is_clean, cells)) / len(cells))


def _is_clean(cell: str) -> bool:
    tokens = cell.split()
    if sum(map(is_figure, tokens)) >= max(2, len(tokens) / 2) and not _SPACED_VALUE.fullmatch(cell):
        return False
    if is_figure(cell) and "\t" not in cell:
        return not re.search(r",$|, |\.\d+,\d+[.,]|,\d{1,2},", cell)
    return not _LEFTOVER.search(cell)
