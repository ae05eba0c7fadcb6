"""Whether a row names the columns below it. Names are published, so a row of data must never be taken for them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from rowmint.errors import RowmintError

Role = Literal["name", "value"]

MIN_ROWS = 10  # a shorter table is never learnt, so a doubt about its header can publish nothing
RARE = 0.01  # something new stands out in a column where at most this share of the cells are one of a kind
MIN_SERIES = 4  # so many evenly spaced numbers in one row are no accident
# A cell's shape is the first of these that it fits.
SHAPES = re.compile(
    r"(?P<year>(?:19|20)\d\d$)"
    r"|(?P<number>[-+−(]?[$€£]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[%€)]?$)"
    r"|(?P<digits>[\W\d]*\d[\W\d]*$)"
    r"|(?P<address>\S+(?:@|://)\S+$)"
    r"|(?P<code>\S*\d\S*$)"
    r"|(?P<counted>.*\d)",
    re.DOTALL,
)
NUMERIC = [{"number"}, {"year"}, {"number", "year"}]
NO_VALUE = re.compile(r"(?i)\W*(?:n\W?a\W?|nan|n|null|none|nil|missing|unknown)?")


def check_header(row: Sequence[str], body: Sequence[Sequence[str]], line: int) -> None:
    """Refuse a row unless more of its cells stand out from their columns, as names do, than blend in."""
    names = [cell.strip() for cell in row]
    rows = [cells for other in body if (cells := [cell.strip() for cell in other]) != names]
    if len(rows) > MIN_ROWS and _is_subheading(rows[0], rows[1:]):
        raise RowmintError(f"the row under line {line} looks like units or a second header. Delete it.")
    series, repeated = _is_series(names), len(rows) < len(body)
    roles = Counter(
        "name" if series and name.isdecimal() else _role(name, [cell for cell in below if cell], repeated)
        for name, *below in zip(names, *rows)
        if name
    )
    if roles["name"] > roles["value"] or (not roles["value"] and len(body) < MIN_ROWS):
        return
    verdict = "looks like data, not column names" if roles["value"] else "could be data as well as column names"
    raise RowmintError(
        f"line {line} {verdict}. Add a header row, or say that it is one with --header (header=True in Python)."
    )


def _role(cell: str, below: list[str], repeated: bool) -> Role | None:
    """What a cell is to its column, or None if that does not show. `repeated` says that its whole row recurs."""
    counts = Counter(below)
    if cell in counts:
        return "value" if len(counts) > 1 else None  # a tick box may hold its own name
    shape, shapes = _shape(cell), Counter[str]()
    for value, count in counts.items():
        shapes[_shape(value)] += count
    is_word = shape not in SHAPES.groupindex
    if is_word and shapes and shapes.keys() <= SHAPES.groupindex.keys():
        return "name"  # a word over numbers, dates or addresses
    is_usual = shape in shapes or (shape == "number" and "year" in shapes)
    is_new_category = any(map(str.isalpha, cell)) and _is_closed(counts)
    if is_new_category or (not is_usual and _is_closed(shapes)):
        return None if repeated else "name"  # joined files repeat their header, but rows of data repeat too
    return "value" if is_usual and not is_word else None


def _is_subheading(row: list[str], body: list[list[str]]) -> bool:
    """Whether a row has units over most columns of numbers, or has nothing but units and dashes."""
    numeric = [cell for cell, *below in zip(row, *body) if {_shape(each) for each in below if each} in NUMERIC]
    units = [cell for cell in numeric if _shape(cell) not in ("number", "year") and not NO_VALUE.fullmatch(cell)]
    if len(units) > max(1, len(numeric) / 2):
        return True
    is_bare = not any(character.isalnum() for cell in row if cell not in units for character in cell)
    return is_bare and any(row) and not all(row) and row not in body


def _shape(cell: str) -> str:
    if match := SHAPES.match(cell):
        return str(match.lastgroup)
    case = "lower" if cell.islower() else "upper" if cell.isupper() else "mixed"
    return f"{case} {'words' if ' ' in cell else 'identifier' if '_' in cell else 'word'}"


def _is_closed(counts: Counter[str]) -> bool:
    """Whether one more cell would hardly be a new one. Its chance is the share seen only once (Good-Turing)."""
    return bool(counts) and sum(count == 1 for count in counts.values()) <= RARE * counts.total()


def _is_series(cells: list[str]) -> bool:
    """Whether the numbers in a row count the columns, as 0, 1, 2 or 10, 20, 30, 40 do."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(steps) != 1 or steps == {0}:
        return False
    return len(numbers) >= MIN_SERIES or numbers == list(range(sum(map(bool, cells))))
