"""Finding the primary key of a table that declares none."""

from collections.abc import Collection
from itertools import combinations

from rowmint.database.cells import TableCells
from rowmint.database.names import Words, column_words, is_key_name, names_table, stem
from rowmint.sources.cells import TEXT

MAX_PARTS = 4
MAX_NAMED = 6  # columns called like keys whose combinations are tried
CODE = r"\S{0,40}[A-Za-z]\S{0,40}"


def find_key(table: TableCells, names_elsewhere: Collection[Words]) -> list[str]:
    """Many columns are unique by chance, so a key must also be called like one, or come first and look like one."""
    words = column_words(list(table.columns))
    unique = [name for name, cells in table.columns.items() if cells.is_key]
    named = [name for name in words if is_key_name(words[name])]
    for name in named:
        if name in unique and (not stem(words[name]) or names_table(words[name], table.name)):
            return [name]
    first = next(iter(words), "")
    if not table.rows:
        return named if named == [first] else []
    if first in unique and (first in named or words[first] in names_elsewhere or _holds_codes(table, first)):
        return [first]
    for name in named:
        if name in unique and not _is_chance(table, name):
            return [name]
    return _composite_key(table, named[:MAX_NAMED])


def _holds_codes(table: TableCells, name: str) -> bool:
    """Numbers that nearly count the rows, or short words."""
    if span := table.columns[name].span:
        return span[1] - span[0] < 2 * table.rows
    return bool(table.sample[name].astype(TEXT).str.fullmatch(CODE, na=False).mean() > 0.9)


def _is_chance(table: TableCells, name: str) -> bool:
    """A link to a large table seldom repeats in a small one."""
    span = table.columns[name].span
    return span is not None and span[1] - span[0] > table.rows**2


def _composite_key(table: TableCells, named: list[str]) -> list[str]:
    """The fewest columns that are called like keys, or else the fewest leading ones."""
    names = list(table.columns)
    for size in range(2, MAX_PARTS + 1):
        for parts in [*map(list, combinations(named, size)), names[:size]]:
            is_possible = len(parts) == size and not any(table.columns[name].is_key for name in parts)
            if is_possible and set(parts) & set(named) and table.of(parts).is_key:
                return parts
    return []
